"""Fair shares, time limits, checkpoints and maintenance in `replay`, `what-if` and `accounting`."""

import csv
import json

import pytest

from support.cluster.objects import node, pod, queue, running, window

DAY = 86_400


@pytest.fixture
def replay(kerf, tmp_path):
    """Replays jobs of (name, submit, duration, gpus, tenant) on one node of 8 GPUs."""

    def run(jobs, objects, *flags):
        (tmp_path / "nodes.csv").write_text(
            "sn,cpu_milli,memory_mib,gpu,model\nn,96000,786432,8,V100\n"
        )
        rows = "".join(",".join(map(str, job)) + "\n" for job in jobs)
        (tmp_path / "jobs.csv").write_text("job,submit,duration,gpus,tenant\n" + rows)
        (tmp_path / "queues.json").write_text(json.dumps(objects))
        files = ["--nodes", "nodes.csv", "--jobs", "jobs.csv", "--queues", "queues.json"]
        result = kerf("replay", *files, "--placements", "out.csv", "-o", "json", *flags)
        starts = {}
        for row in csv.DictReader((tmp_path / "out.csv").open()):
            starts.setdefault(row["job"], []).append(row["start"] and float(row["start"]))
        return json.loads(result.stdout)["runs"][0], starts

    return run


def test_a_late_team_has_its_share_after_the_grace_and_nobody_is_evicted_twice(replay):
    jobs = [(f"a{i}", 0, 7 * DAY, 1, "a") for i in range(8)] + [
        (f"b{i}", DAY, 3 * DAY, 1, "b") for i in range(8)
    ]
    run, starts = replay(jobs, [queue("a"), queue("b")], "--preempt-for-fair-share")
    assert [starts[f"b{i}"] for i in range(4)] == [[DAY + 30]] * 4
    assert run["evictions"] == 4
    assert replay(jobs, [queue("a"), queue("b")])[1]["b0"] == [7 * DAY]


def test_a_job_ends_at_its_time_limit(replay):
    run, starts = replay(
        [("long", 0, DAY, 8, "a"), ("next", 1, 60, 8, "a")], [queue("a", maxRunTime="1h")]
    )
    assert (run["jobs_timed_out"], starts) == (1, {"long": [0], "next": [3630]})


def test_checkpoints_and_notice_each_save_work(replay):
    jobs = [("old", 0, DAY, 4, "a"), ("young", 1200, DAY, 4, "a"), ("owner", 3660, 60, 4, "b")]
    queues = [queue("a"), queue("b", guarantee={"nvidia.com/gpu": 4})]

    def seconds_lost(*flags):
        return round(
            replay(jobs, queues, "--checkpoint-every", "1h", *flags)[0]["gpu_hours_lost"]
            * 3600
            / 4,
            -1,
        )

    assert seconds_lost() == 2490
    assert seconds_lost("--tell-checkpoints") == 90
    assert seconds_lost("--eviction-notice", "2m") == 30


def test_a_window_and_the_trace_share_their_dates(replay):
    jobs = [
        ("long", "2027-01-05 06:00:00", 3 * 3600, 4, "a"),
        ("short", "2027-01-05 06:00:00", 3600, 4, "a"),
    ]
    tuesday = window("w", nodes=["n"], startTime="2027-01-05T08:00:00Z", duration="4h")
    assert replay(jobs, [tuesday], "--tell-durations")[1] == {"long": [6 * 3600], "short": [0]}


def test_what_if_shows_what_a_window_would_cost(ask):
    cluster = [node("n", ["T4"] * 4), running("service", "n", [0, 1]), pod("endless", gpus=1)]
    answer = ask(cluster, "what-if", "--drain", "n", "--at", "+2h", "--for", "3h")
    assert answer["gpu_hours_out_of_service"] == 12
    assert [(row["pod"], row["gpus"]) for row in answer["maintenance"]] == [("default/service", 2)]
    assert [row["pod"] for row in answer["delayed"]] == ["default/endless"]
    assert "no node" in ask(cluster, "what-if", "--drain", "x", "--for", "3h", status=2)
    assert "need --drain" in ask(cluster, "what-if", "--policy", "fgd", "--at", "+1h", status=2)


@pytest.mark.parametrize(
    "words, cause",
    [
        (["drain", "n", "--at", "Tuesday"], "not a time such as"),
        (["drain", "n", "--at", "2020-01-01"], "has passed"),
        (["drain", "n", "--for", "0s"], "at least a second"),
        (["drain", "n", "0", "--for", "1h"], "for whole nodes"),
        (["accounting"], "give --prometheus"),
        (["accounting", "--by", "colour"], "takes queue, namespace, workload, model"),
        (["accounting", "--from=+1h"], "in the past"),
    ],
)
def test_a_senseless_flag_is_refused_with_the_cause(kerf, words, cause):
    assert cause in kerf(*words, status=2).stderr


@pytest.mark.parametrize("action, start", [("Evict", 7200 + 390), ("PreemptFirst", DAY + 30)])
def test_an_idle_job_gives_its_gpus_back(kerf, tmp_path, action, start):
    (tmp_path / "nodes.csv").write_text("sn,cpu_milli,memory_mib,gpu,model\nn,8000,8192,1,T4\n")
    rows = f"notebook,0,{7 * DAY},1,a,1h\nnext,{DAY * (action != 'Evict')},60,1,a,\n"
    (tmp_path / "jobs.csv").write_text("job,submit,duration,gpus,tenant,idle_after\n" + rows)
    (tmp_path / "q.json").write_text(json.dumps(queue("a", idle={"after": "1h", "action": action})))
    files = ["--nodes", "nodes.csv", "--jobs", "jobs.csv", "--queues", "q.json"]
    run = json.loads(kerf("replay", *files, "--placements", "out.csv", "-o", "json").stdout)[
        "runs"
    ][0]
    assert run["jobs_ended_idle"] == 1
    last = list(csv.DictReader((tmp_path / "out.csv").open()))[-1]
    assert (last["job"], int(last["start"])) == ("next", pytest.approx(start, abs=60))
