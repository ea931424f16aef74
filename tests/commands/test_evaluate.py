"""`kerf evaluate`, and the policies that model kube-scheduler."""

import json

import pytest

from support.cluster.objects import node, pod, running

NODES = "sn,cpu_milli,memory_mib,gpu,model\n" + "".join(
    f"n{i},96000,786432,8,V100\n" for i in range(4)
)


def won(answer):
    return [answer[f"gpus_won_by_{gain}"] for gain in ("order", "packing", "sharing")]


def spread(nodes):
    """Each node has 4 GPUs, of which one is in use."""
    return [
        one for name in nodes for one in (node(name, ["T4"] * 4), running(f"on-{name}", name, [0]))
    ]


def test_packing_runs_what_waits_and_frees_nodes(ask):
    answer = ask([*spread("abcd"), pod("big", gpus=4)], "evaluate", "--price", "2.50")
    assert won(answer) == [0, 12, 0]
    assert answer["saving_per_month"] == 12 * 2.5 * 730
    assert [(row["workload"], row["thanks_to"]) for row in answer["would_run"]] == [
        ("default/big", "packing")
    ]
    today, _, packed, _ = answer["steps"]
    assert (today["stranded"], packed["work_running"], packed["on_idle_nodes"]) == (12, 8, 8)
    assert [(row["team"], row["would_run"]) for row in answer["teams"]] == [("default", 1)]


def test_what_fits_at_once_counts_toward_order_and_sharing_only_if_assumed(ask):
    cluster = [*spread("a"), *(pod(f"p{i}", gpus=1) for i in range(7))]
    assert won(ask(cluster, "evaluate")) == [3, 0, 0]
    answer = ask(cluster, "evaluate", "--half-gpu-percent", "100")
    assert won(answer) == [3, 0, 4] and answer["workloads_that_would_run"] == 7
    assert any("100% of the one-GPU" in row["assumption"] for row in answer["assumptions"])


def test_a_running_pod_that_would_find_no_place_again_keeps_its_node(ask):
    cluster = spread("abc")
    cluster[-1]["spec"]["nodeSelector"] = {"gone": "since"}
    answer = ask(cluster, "evaluate")
    assert won(answer) == [0, 4, 0]
    assert [row["work_running"] for row in answer["steps"]] == [3] * 4
    assert any("One is default/on-c" in row["assumption"] for row in answer["assumptions"])


@pytest.fixture
def evaluate(kerf, tmp_path):
    def run(jobs, *flags):
        (tmp_path / "nodes.csv").write_text(NODES)
        (tmp_path / "jobs.csv").write_text(jobs)
        words = ["evaluate", "--nodes", "nodes.csv", "--jobs", "jobs.csv", "-o", "json", *flags]
        return json.loads(kerf(*words).stdout)

    return run


def test_a_history_is_compared_with_the_waits_that_it_recorded(evaluate):
    answer = evaluate("submit,start,end,gpus,team\n0,0,600,8,a\n0,120,720,8,b\n")
    assert (answer["baseline"], answer["baseline_mean_wait_seconds"]) == ("recorded", 60)
    assert (won(answer), answer["gpus_spare_anyway"]) == ([0, 0, 0], 16)
    assert [(row["minutes_today"], row["minutes_under_kerf"]) for row in answer["teams"]] == [
        (0, 0),
        (2, 0),
    ]


def test_waits_that_were_recorded_at_another_rate_are_no_baseline(evaluate):
    answer = evaluate("submit,start,end,gpus\n0,0,600,8\n9,120,720,8\n", "--arrival-rate", "0.5")
    assert (answer["baseline"], answer["baseline_mean_wait_seconds"]) == ("kube-scheduler", 0)


def test_without_recorded_waits_the_baseline_is_kube_scheduler(evaluate):
    # It spreads the small jobs over all nodes, so the large ones have to wait for them.
    answer = evaluate("submit,duration,gpus,cpus\n" + "0,1000,1,8\n" * 4 + "10,1000,8,8\n" * 3)
    assert (answer["baseline"], answer["baseline_mean_wait_seconds"]) == ("kube-scheduler", 424)
    assert answer["mean_wait_seconds"] == 0
    assert (won(answer), answer["gpus_spare_anyway"]) == ([0, 8, 0], 8)


@pytest.mark.parametrize(
    "flags, words",
    [
        (["--price", "$2"], "such as 2.50"),
        (["--jobs", "jobs.csv"], "both --nodes and --jobs"),
        (["--jobs", "jobs.csv", "--snapshot", "s.json"], "either --snapshot"),
    ],
)
def test_senseless_flags_are_refused(kerf, flags, words):
    assert words in kerf("evaluate", *flags, status=2).stderr


@pytest.mark.parametrize("policy", ["kube-scheduler", "kube-most-allocated"])
def test_under_kube_scheduler_a_share_takes_a_whole_gpu(kerf, tmp_path, policy):
    (tmp_path / "nodes.csv").write_text(NODES)
    pods = "".join(f"p{i},100,100,1,250\n" for i in range(40))
    (tmp_path / "pods.csv").write_text("name,cpu_milli,memory_mib,num_gpu,gpu_milli\n" + pods)
    words = ["--nodes", "nodes.csv", "--pods", "pods.csv", "--policy", policy, "-o", "json"]
    (run,) = json.loads(kerf("simulate", *words).stdout)["runs"]
    assert run["end"]["allocated_percent"] == 25
    assert policy in kerf("scheduler", "--policy", policy, status=2).stderr


def test_a_pod_that_cannot_be_placed_again_stays_and_the_rest_still_gain(ask):
    cluster = spread("abcd")
    cluster[1]["spec"]["volumes"] = [{"name": "v", "persistentVolumeClaim": {"claimName": "gone"}}]
    answer = ask(cluster, "evaluate")
    assert won(answer) == [0, 12, 0]
    assert any("default/on-a" in row["assumption"] for row in answer["assumptions"])


def test_a_cordoned_node_is_not_won(ask):
    cluster = spread("ab")
    cluster[0]["spec"]["unschedulable"] = True
    assert won(ask(cluster, "evaluate")) == [0, 0, 0]
