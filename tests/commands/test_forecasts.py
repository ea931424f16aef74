"""Forecasts in `kerf jobs`, `explain`, `what-if` and `replay`."""

import csv
import json
import math
import random

import pytest

from support.cluster.objects import gang, job, node, pod, queue, running

GPU = "nvidia.com/gpu"
NOW = "2025-02-03T09:00:00Z"


def lasting(made, time=None):
    """It was created and bound just now."""
    made["metadata"]["creationTimestamp"] = NOW
    if time:
        made["metadata"]["annotations"]["kerf.dev/run-time"] = time
    return made


def busy(name, node_name, gpus, time=None, owner="Job"):
    made = lasting(running(name, node_name, gpus, owner=owner), time)
    made["status"]["startTime"] = NOW
    return made


def rows_of(answer):
    return {row["name"]: row for row in answer["jobs"]}


def test_declared_run_times_give_a_forecast_without_any_history(ask):
    cluster = [node("a", ["T4"] * 2), busy("x", "a", [0], "1h"), busy("y", "a", [1], "3h")]
    cluster += [lasting(pod("first", gpus=1), "30m"), lasting(pod("second", gpus=1), "1h")]
    rows = rows_of(ask(cluster, "jobs"))
    assert list(rows) == ["first", "second", "x", "y"]
    assert [row["start_p50_seconds"] for row in rows.values()] == [3600, 5400, None, None]
    first = rows["first"]
    assert first["start_p10_seconds"] < 3600 < first["start_p90_seconds"]
    assert (first["state"], first["position"], first["reason"]) == ("waiting", 1, "full")
    assert (rows["x"]["kind"], rows["x"]["state"], rows["x"]["nodes"]) == ("Job", "running", "a")
    explained = ask(cluster, "explain", "second")
    assert explained["start_p50_seconds"] == 5400
    assert "likely to start in about 1.5 h" in explained["summary"][-1]


def test_a_forecast_follows_the_engines_rules(ask):
    cluster = [node("a", ["T4"] * 2), node("b", ["A10"]), queue("default", limit={GPU: 2})]
    cluster += [busy("x", "a", [0], "2h"), busy("y", "b", [0], "1h")]
    cluster += [lasting(gang("pair", 2, f"pair-{i}")) for i in range(2)]
    pair = rows_of(ask(cluster, "jobs"))["pair"]
    assert (pair["kind"], pair["gpus"], pair["start_p50_seconds"]) == ("Gang", 2, 7200)


@pytest.mark.parametrize(
    "holder, words",
    [
        (busy("x", "a", [0]), "too little history"),
        (busy("x", "a", [0], owner="ReplicaSet"), "none in sight"),
    ],
)
def test_it_says_why_there_is_no_forecast(ask, holder, words):
    rows = rows_of(ask([node("a", ["T4"]), holder, pod("p", gpus=1), pod("big", gpus=9)], "jobs"))
    assert (rows["p"]["start"], rows["p"]["start_p50_seconds"]) == (words, None)
    assert (rows["big"]["start"], rows["big"]["reason"]) == (None, "never_fits")


def test_jobs_lists_one_namespace_unless_told_otherwise(ask):
    other = pod("p", gpus=1)
    other["metadata"]["namespace"] = "other"
    cluster = [node("a", ["T4"]), other]
    assert "-A lists all" in ask(cluster, "jobs")["summary"][-1]
    for flags in (["-A"], ["-n", "other"]):
        assert rows_of(ask(cluster, "jobs", *flags))["p"]["start"] == "now"


def test_what_if_says_what_would_start_sooner(ask):
    cluster = [node("a", ["T4"] * 4), node("b", ["A10"] * 4)]
    cluster += [busy("x", "a", [0, 1], "8h"), busy("y", "b", [0], "2h")]
    answer = ask(cluster, "what-if", "-f", job("train", 1, pod("", gpus=4, models="T4")))
    (own,) = answer["forecasts"]
    assert (own["workload"], own["start_p50_seconds"]) == ("default/train", 8 * 3600)
    assert {row["change"]: row["start_p50_seconds"] for row in answer["sooner"]} == {
        "Ask for 2 GPUs in each pod instead of 4": 0,
        "Ask for the model a10": 7200,
    }


def test_what_if_suggests_a_run_time_that_fits_a_gap(ask):
    head = lasting(pod("head", gpus=2), "5h")
    head["metadata"]["creationTimestamp"] = "2025-02-03T08:00:00Z"
    cluster = [node("a", ["T4"] * 2), busy("x", "a", [0], "2h"), head]
    answer = ask(cluster, "what-if", "-f", pod("p", gpus=1))
    assert answer["forecasts"][0]["start_p50_seconds"] == 7 * 3600
    assert [(row["change"], row["start"]) for row in answer["sooner"]] == [
        ("Declare kerf.dev/run-time: 1h", "now")
    ]


def test_a_pod_behind_the_first_in_line_is_not_told_that_it_can_start(ask):
    head, small = lasting(pod("head", gpus=2), "5h"), lasting(pod("small", gpus=1))
    head["metadata"]["creationTimestamp"] = "2025-02-03T08:00:00Z"
    small["metadata"]["creationTimestamp"] = "2025-02-03T08:30:00Z"
    cluster = [node("a", ["T4"] * 2), busy("x", "a", [0], "2h"), head, small]
    row = rows_of(ask(cluster, "jobs"))["small"]
    assert (row["reason"], row["start_p50_seconds"]) == ("full", 7 * 3600)


@pytest.fixture
def replay(kerf, tmp_path):
    """Gives the score, and by job the forecast and the true wait."""

    def run(jobs, *flags):
        nodes = "".join(f"n{i},96000,786432,8,V100\n" for i in range(4))
        (tmp_path / "nodes.csv").write_text("sn,cpu_milli,memory_mib,gpu,model\n" + nodes)
        rows = "".join(",".join(map(str, one)) + "\n" for one in jobs)
        (tmp_path / "jobs.csv").write_text("timestamp,duration,num_gpus,cluster,priority\n" + rows)
        files = "--nodes nodes.csv --jobs jobs.csv --forecasts f.csv --placements p.csv".split()
        score = json.loads(kerf("replay", *files, "-o", "json", *flags).stdout)["runs"][0]

        def table(name):
            return list(csv.DictReader((tmp_path / name).read_text().splitlines()))

        waits = {}
        for row in table("p.csv"):
            waits.setdefault(row["job"], float(row["start"]) - float(row["submit"]))
        ranges = {row.pop("job"): [int(one) for one in row.values()] for row in table("f.csv")}
        return score["forecasts"], ranges, waits

    return run


def bursts(count):
    """Two teams submit sweeps. One team's jobs are ten times as long as the other's."""
    dice, jobs, now = random.Random(1), [], 0
    while len(jobs) < count:
        team, median = dice.choice([("short", 200), ("long", 2000)])
        for _ in range(dice.randrange(20, 200)):
            now += dice.randrange(5)
            jobs.append((now, round(dice.lognormvariate(math.log(median), 0.7)), 1, team, 0))
        now += dice.randrange(1000, 12000)
    return jobs


def test_a_replay_forecasts_each_job_that_waits_and_beats_the_baseline(replay):
    score, ranges, waits = replay(bursts(3000))
    assert set(ranges) == {name for name, wait in waits.items() if wait > 0}
    losses = [
        (math.log1p(waits[name] / 60) - math.log1p(forecast / 60)) * (q - (waits[name] < forecast))
        for name, three in ranges.items()
        for q, forecast in zip((0.1, 0.5, 0.9), three)
    ]
    assert score["loss"] == pytest.approx(sum(losses) / len(losses), abs=0.001)
    assert score["loss"] < score["baseline_loss"] / 2
    assert 70 <= score["within_range_percent"] <= 95 and score["guesses"] > 0


def test_a_replays_forecasts_come_from_the_past_alone(replay):
    jobs = bursts(600)
    cut = jobs[400][0]
    _, before, waits = replay(jobs)
    changed = [
        (one[0], one[1] + 9999 * (one[0] + waits[str(i)] + one[1] > cut), *one[2:])
        for i, one in enumerate(jobs)
        if one[0] <= cut
    ]
    after = replay(changed)[1]
    assert len(after) > 200 and after == {name: before[name] for name in after}


def test_a_forecast_allows_for_later_arrivals_that_go_first(replay):
    # Urgent jobs keep half of the cluster busy, so a backlog drains at half its speed.
    urgent = [(time, 600, 1, "urgent", 1) for time in range(0, 40_000, 38)]
    backlog = [(20_000, 600, 1, "batch", 0)] * 300
    _, ranges, waits = replay(backlog + urgent, "--tell-durations", "--preempt=false")
    assert ranges["299"][1] == pytest.approx(waits["299"], rel=0.3)


def test_a_stored_history_of_version_1_is_read_and_a_damaged_one_is_refused(ask, kerf, tmp_path):
    def jobs_with(history, status=0):
        (tmp_path / "s.json").write_text(json.dumps(saved | {"forecast_history": history}))
        return kerf("jobs", "--snapshot", "s.json", "-o", "json", status=status)

    ask([node("a", ["T4"]), busy("x", "a", [0]), lasting(pod("p", gpus=1))], "jobs")
    kerf("snapshot", "saved.json", "--snapshot", "cluster.json")
    saved = json.loads((tmp_path / "saved.json").read_text())
    # A thousand jobs have all ended within the span of ages from 577 to 865 seconds.
    jobs = 1000 * 10**6
    table = {"reached": [jobs] * 11 + [0] * 25, "ended": [0] * 10 + [jobs] + [0] * 25}
    answer = json.loads(jobs_with({"jobs_ended": 1000, "all_run_times": table}).stdout)
    assert 577 < rows_of(answer)["p"]["start_p50_seconds"] < 865
    for damaged in (table | {"ended": [1]}, table | {"reached": [0] * 36}):
        assert "all_run_times" in jobs_with({"all_run_times": damaged}, status=2).stderr


def test_no_start_is_promised_that_an_undeclared_pod_could_bring_forward(ask):
    cluster = [
        node("a", ["T4"]),
        node("b", ["T4"]),
        busy("x", "a", [0], "720h"),
        busy("y", "b", [0]),
    ]
    row = rows_of(ask([*cluster, lasting(pod("next", gpus=1))], "jobs"))["next"]
    assert (row["start"], row["start_p50_seconds"]) == ("too little history", None)


def test_another_model_is_offered_to_a_pod_with_a_node_selector(ask):
    cluster = [node("a", ["A10"]), node("b", ["T4"]), busy("x", "a", [0], "9h")]
    picky = pod("new", gpus=1, nodeSelector={"nvidia.com/gpu.product": "A10"})
    (row,) = ask(cluster, "what-if", "-f", picky)["sooner"]
    assert row["change"].startswith("Ask for the model t4") and row["start"] == "now"
