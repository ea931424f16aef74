"""What the commands make of measured use."""

import json

import pytest

from support.cluster.objects import node, node_usage, queue, running

USAGE = "job,seconds,cpu_milli,memory_mib\n"


def load_of(name, cpu=0, **gpu):
    use = {"gpu": {"observedSeconds": 7200, "history": [0, 1000], **gpu}} if gpu else {}
    return {"uid": f"uid-{name}", "cpuMilli": cpu, "memoryBytes": 0, **use}


def test_top_suggests_the_share_that_would_do(ask):
    pods = [
        load_of("idle", peakMilli=50, peakMemoryMiB=4000),
        load_of("busy", peakMilli=900),
        load_of("full", peakMemoryMiB=15000),
        load_of("new", observedSeconds=15),
    ]
    cluster = [running(name, "a", [i]) for i, name in enumerate(("idle", "busy", "full", "new"))]
    cluster += [node("a", ["T4"] * 5), running("unmeasured", "a", [4]), node_usage("a", 0, pods)]
    cluster += [queue("default")]
    top = ask(cluster, "top")
    assert [(row["pod"], row["would_do"], row["history"]) for row in top["idle_pods"]] == [
        ("default/idle", 0.3, "▁█")
    ]
    assert top["idle_queues"] == [{"queue": "default", "held": 1, "would_do": 0.3}]


def test_a_hot_node_is_relieved_without_making_another_hot(ask):
    cluster = [node(name, ["T4"] * 2, cpu="10") for name in ("hot", "warm", "cool")]
    cluster += [running("x", "hot", [0], cpu=1), running("y", "hot", [1], cpu=1)]
    cluster += [running("z", "warm", [0]), node_usage("warm", 5000), node_usage("cool", 0)]
    cluster += [node_usage("hot", 8000, [load_of("x", 2000), load_of("y", 4000)])]
    assert ask(cluster, "defrag", "--goal=pods")["moves"] == []
    moves = ask(cluster, "defrag", "--goal=pods", "--relieve")["moves"]
    assert [(row["pod"], row["to"]) for row in moves] == [("default/y", "cool")]


@pytest.fixture
def study(kerf, tmp_path):
    """One job holds a whole node of 100 cores and 400 GiB for 100 minutes."""
    (tmp_path / "nodes.csv").write_text("sn,cpu_milli,memory_mib,gpu,model\na,100000,409600,1,T4\n")
    (tmp_path / "pods.csv").write_text(
        "name,cpu_milli,memory_mib,num_gpu,gpu_milli,creation_time,deletion_time\n"
        "j,100000,409600,1,1000,0,6000\n"
    )

    def run(series, status=0):
        (tmp_path / "usage.csv").write_text(USAGE + (series or ""))
        usage = "generated" if series is None else "usage.csv"
        words = f"replay --nodes nodes.csv --jobs pods.csv --usage {usage} --output json"
        result = kerf(*words.split(), status=status)
        return result.stderr if status else json.loads(result.stdout)["runs"][0]["tiers"]

    return run


def test_a_steady_job_leaves_a_gain_without_risk(study):
    tiers = study("j,0,17000,40960\n")
    assert (tiers["given_series"], tiers["generated_series"]) == (1, 0)
    assert tiers["cpu_used_percent"] == pytest.approx(20, abs=0.5)
    assert tiers["cpu_used_with_tiers_percent"] == pytest.approx(57.5, abs=1)
    assert tiers["cpu_overload_percent"] == tiers["evictions_per_node_day"] == 0


def test_a_job_that_leaps_overloads_its_node_once_and_evicts(study):
    tiers = study("j,3000,95000,360000\nj,0,17000,40960\n")
    assert 0 < tiers["cpu_overload_percent"] == tiers["memory_overload_percent"] < 3
    assert tiers["evictions_per_node_day"] > 0


def test_it_says_which_series_are_generated(study):
    assert "0 given, and 1 generated" in study(None)["summary"][0]


@pytest.mark.parametrize(
    "series, cause",
    [("", "has no usage"), ("j,0,-1,1\n", "usage.csv:2"), ("j,5,1,1\nj,5,2,2\n", "given twice")],
)
def test_a_bad_series_is_refused_with_its_place(study, series, cause):
    assert cause in study(series, status=2)
