"""`kerf replay` as a user runs it."""

import csv
import json
from collections import defaultdict

import pytest

from support.cluster.objects import pod
from support.project import ROOT, trace

NODES = "sn,cpu_milli,memory_mib,gpu,model\n"
PHILLY = "timestamp,duration,num_gpus,gpu_time,cluster\n"


@pytest.fixture
def replay(kerf, tmp_path):
    def run(jobs, *flags, nodes=2, gpus=4, status=0):
        rows = "".join(f"n{i},128000,1048576,{gpus},V100\n" for i in range(nodes))
        (tmp_path / "nodes.csv").write_text(NODES + rows)
        if isinstance(jobs, str):
            (tmp_path / "jobs").write_text(jobs)
            jobs = "jobs"
        words = ["replay", "--nodes", "nodes.csv", "--jobs", jobs, "--placements", "out.csv"]
        result = kerf(*words, "--output", "json", *flags, status=status)
        if status:
            return result.stderr
        result.rows = (tmp_path / "out.csv").read_text().splitlines()
        result.run = json.loads(result.stdout)["runs"][0]
        return result

    return run


def fault_event(day, kind):
    return {"node_id": "n0", "event_time": day, "event_type": f"fault_{kind}"}


@pytest.mark.parametrize(
    "faults",
    [
        "node,start,end\nn0,8640,17280\n",
        "\ufeffEnd;Start;Node\r\n17280;8640;n0\r\n",
        json.dumps([fault_event(0.1, "start"), fault_event(0.2, "end")]),
    ],
)
def test_a_fault_restarts_the_job_on_its_node(replay, tmp_path, faults):
    (tmp_path / "faults").write_text(faults)
    result = replay(f"{PHILLY}0,10000,4,0,a\n", "--faults", "faults", nodes=1)
    assert result.rows[1:] == ["0,n0,0|1|2|3,0,0,8640", "0,n0,0|1|2|3,8640,17280,27280"]
    figures = result.run["faults"]
    assert (figures["restarts"], figures["mean_recovery_seconds"]) == (1, 8640)


@pytest.mark.parametrize(
    "faults, words",
    [
        ("node,start,end\nn7,1,2\n", "faults:2: node"),
        ("node,start,end\nn0,2,1\n", "before the start"),
        (json.dumps([fault_event(1, "end")]), "has not started"),
        (json.dumps([fault_event(-1, "start")]), "number of days"),
    ],
)
def test_a_faulty_list_of_faults_is_refused_with_the_cause(replay, tmp_path, faults, words):
    (tmp_path / "faults").write_text(faults)
    assert words in replay(f"{PHILLY}0,1,4,0,a\n", "--faults", "faults", status=2)


def test_philly_rows_need_no_order_and_a_large_job_is_a_gang(replay):
    jobs = "2017-10-09 07:00:10,5.5,6,0,a\n2017-10-09 07:00:00,60.0,3,0,b\n"
    assert replay(PHILLY + jobs).rows == [
        "job,node,gpus,submit,start,end",
        "1,n0,0|1|2,0,0,60",
        "0,n0,0|1|2|3,10,60,65.500",
        "0,n1,0|1,10,60,65.500",
    ]


@pytest.mark.parametrize("time", ["2017/10/09 07:01", "2017-10-09T09:01:00+02:00", "1507532460"])
def test_a_time_may_be_written_in_any_way_that_is_clear(replay, time):
    rows = replay(f"{PHILLY}2017-10-09 07:00:00,1,1,1,a\n{time},1,1,1,a\n").rows
    assert rows[2].endswith(",60,60,61")


@pytest.mark.parametrize(
    "jobs, words",
    [
        (PHILLY + "10/9/2017 7:01,1,1,1,a\n", 'jobs:2: timestamp is "10/9/2017 7:01", not a time'),
        (PHILLY + "0,-1,1,1,a\n", "jobs:2: duration"),
        (PHILLY + "0,1,1.5,1,a\n", "not a whole number"),
        (PHILLY, "has no jobs"),
        ("a,b\n1,2\n", "no header of a trace"),
        ("name,cpu_milli,memory_mib,num_gpu,gpu_milli\np,1,1,1,1000\n", "creation_time is missing"),
    ],
)
def test_a_faulty_trace_is_refused_with_the_place_and_cause(replay, jobs, words):
    assert words in replay(jobs, status=2)


DLRM = (
    "instance_sn,app_name,cpu_request,gpu_request,memory_request,max_instance_per_node,"
    "creation_time,deletion_time\ni0,x,1.5,1,4,-1,0,10\ni1,x,2.25,1,4,-1,5,20\n"
)
OPENB = (
    "name,cpu_milli,memory_mib,num_gpu,gpu_milli,creation_time,deletion_time\n"
    "p,1,2,1,600,0,10\nq,1,2,1,600,5,20\n"
)
THIRDS = PHILLY + "0,10.33333,1,10,a\n5,20.33333,2,41,a\n"


@pytest.mark.parametrize(
    "jobs, totals",
    [
        (THIRDS, "Total,30.66666,3,51,"),
        (THIRDS, "TOTALS:,31,3,51,"),
        (THIRDS, "Total,,,51,"),
        ("job,timestamp,duration,num_gpus\na,0,10,1\nb,5,20,2\n", "Total,5,30,3"),
        ("duration,num_gpus,timestamp\n10,1,0\n20,2,5\n", "Sum,3,5"),
        (DLRM, "Total,,3.75,2,8,-2,5,30"),
        (OPENB, "Total,2,4,2,1200,5,30"),
        (OPENB, "Total,,4,,,,"),
    ],
)
def test_a_last_row_of_totals_is_no_job(replay, jobs, totals):
    assert replay(jobs + totals).rows == replay(jobs).rows


def test_a_last_row_that_is_no_sum_is_a_job_or_an_error(replay):
    named = "job,timestamp,duration,num_gpus\na,0,10,1\n"
    assert len(replay(named + "total,5,20,1\n").rows) == 3
    assert len(replay(named + "summarise,5,10,1\n").rows) == 3
    assert 'jobs:4: timestamp is "Total"' in replay(THIRDS + "Total,99,3,51,", status=2)


def test_a_pod_above_a_limit_waits_with_the_reason_and_others_start(replay):
    def pod(name, containers):
        share = {"resources": {"limits": {"kerf.dev/gpu-milli": 1}}}
        spec = {"containers": [{"name": f"c{i}", **share} for i in range(containers)]}
        return {"kind": "Pod", "metadata": {"name": name}, "spec": spec}

    result = replay(json.dumps({"kind": "List", "items": [pod("huge", 10_000), pod("large", 256)]}))
    assert [row.split(",")[:2] for row in result.rows[1:]] == [["huge", ""], ["large", "n0"]]
    assert "10,000 containers, and Kerf places a pod with at most 1,000" in result.stderr


def test_a_spreadsheets_day_numbers_are_warned_of(replay):
    assert "day numbers" in replay(PHILLY + "43017.29,1,1,1,a\n43018.5,1,1,1,a\n").stderr
    assert "day numbers" not in replay(PHILLY + "0,1,1,1,a\n43018.5,1,1,1,a\n").stderr


def test_dlrm_keeps_to_instances_per_node_and_fills_in_open_ends(replay):
    header = "instance_sn,app_name,cpu_request,gpu_request,memory_request,max_instance_per_node"
    jobs = "i0,x,8,1,40.0,1,,,\ni1,x,8,1,40.0,1,,,50.0\ni2,x,8,1,37.5,1,10.0,20.0,100.0\n"
    rows = replay(f"{header},creation_time,scheduled_time,deletion_time\n{jobs}").rows
    assert rows[1:] == ["i0,n0,0,0,0,100", "i1,n1,0,0,0,50", "i2,n1,0,10,50,130"]


def test_openb_has_shares_and_may_arrive_faster(replay):
    header = "name,cpu_milli,memory_mib,num_gpu,gpu_milli,creation_time,deletion_time\n"
    jobs = header + "p,1,1,1,600,100,200\n=q,1,1,1,600,300,400\n"
    rows = replay(jobs, "--arrival-rate", "10", nodes=1, gpus=1).rows
    assert rows[1:] == ["p,n0,0,0,0,100", "'=q,n0,0,20,100,200"]


def test_queues_reclaim_and_each_run_of_a_pod_has_its_row(replay, tmp_path):
    queue = "apiVersion: kerf.dev/v1alpha1\nkind: Queue\nmetadata: {name: %s}\nspec: {%s}\n"
    queues = queue % ("b", "guarantee: {nvidia.com/gpu: 4}") + "---\n" + queue % ("typo", "")
    (tmp_path / "queues.yaml").write_text(queues)
    jobs = PHILLY + "0,3600,4,0,a\n870,100,1,0,b\n"
    result = replay(jobs, "--queues", "queues.yaml", nodes=1)
    assert [row.split(",", 3)[3] for row in result.rows[1:]] == [
        "0,0,900",
        "870,900,1000",
        "900,1000,4600",
    ]
    assert (result.run["evictions"], result.run["gpu_hours_lost"]) == (1, 1)
    assert 'no job is in the queue "typo"' in result.stderr
    assert replay(jobs, "--queues", "queues.yaml", "--preempt=false", nodes=1).run["evictions"] == 0

    (tmp_path / "queues.yaml").write_text(queue % ("b", "limit: {cpu: many}"))
    assert 'queues.yaml:1: Queue "b": spec.limit.cpu' in replay(
        jobs, "--queues", "queues.yaml", status=2
    )


def test_the_example_runs_its_gang_and_uses_its_reservation(replay):
    rows = list(csv.DictReader(replay(ROOT / "examples/teams.yaml", nodes=2, gpus=8).rows))
    assert [row["job"] for row in rows] == ["research/train"] * 2 + ["serving/demo"]
    assert {row["start"] for row in rows[:2]} == {"0"}
    assert rows[2]["start"] == rows[2]["submit"]


def test_an_owner_takes_its_reservation_though_pods_are_named_with_their_namespaces(replay):
    spec = {"containers": [{"name": "main", "resources": {"limits": {"nvidia.com/gpu": 4}}}]}
    reservation = {
        "apiVersion": "kerf.dev/v1alpha1",
        "kind": "Reservation",
        "metadata": {"name": "room", "namespace": "b"},
        "spec": {"owners": [{"pod": "p"}], "template": {"spec": spec}},
    }
    pods = [{"kind": "Pod", "metadata": {"name": "p", "namespace": n}, "spec": spec} for n in "ab"]
    rows = replay(json.dumps({"kind": "List", "items": [reservation, *pods]}), nodes=1).rows
    assert rows[1:] == ["a/p,,,0,,", "b/p,n0,0|1|2|3,0,0,"]


def test_philly_waits_half_as_long_as_under_fifo_and_no_gpu_is_shared(replay):
    kerf, fifo = (
        replay(trace("philly/philly.csv"), "--order", order, nodes=100, gpus=8)
        for order in ("kerf", "fifo")
    )
    mean = "mean_wait_seconds"
    assert kerf.run["all"][mean] <= 0.5 * fifo.run["all"][mean]
    assert kerf.run["by_size"][-1]["name"] == "16 GPUs or more"
    assert kerf.run["by_size"][-1][mean] <= 1.5 * fifo.run["by_size"][-1][mean]
    assert kerf.run["evictions"] == kerf.run["all"]["never_started"] == 0

    spans, starts = defaultdict(list), defaultdict(set)
    for row in csv.DictReader(kerf.rows):
        starts[row["job"]].add(row["start"])
        for gpu in row["gpus"].split("|"):
            spans[row["node"], gpu].append((float(row["start"]), float(row["end"])))
    assert len(starts) == 82_247 and all(len(times) == 1 for times in starts.values())
    for runs in map(sorted, spans.values()):
        assert all(earlier[1] <= later[0] for earlier, later in zip(runs, runs[1:]))
    in_order = [float(row["start"]) for row in csv.DictReader(fifo.rows)]
    assert in_order == sorted(in_order)


def test_crds_are_those_of_the_chart(kerf):
    files = sorted((ROOT / "deploy/chart/crds").glob("*.yaml"))
    assert kerf("crds").stdout == "".join("---\n" + file.read_text() for file in files)


def test_fairness_is_the_same_on_either_vendors_gpus(kerf, tmp_path):
    def fairness(resource):
        host = {"kind": "Node", "metadata": {"name": "n"}}
        host["status"] = {"allocatable": {"cpu": "64", "memory": "64Gi", resource: "2"}}
        pods = [pod(f"p{i}", limits={resource: 1}) for i in range(4)]
        for one, team, second in zip(pods, "aabb", (0, 0, 1, 1)):
            one["metadata"] |= {
                "namespace": team,
                "creationTimestamp": f"2025-01-01T00:00:0{second}Z",
            }
            one["metadata"]["annotations"] = {"kerf.dev/run-time": "1h"}
        (tmp_path / "nodes.json").write_text(json.dumps(host))
        (tmp_path / "pods.json").write_text(json.dumps(pods))
        result = kerf("replay", "--nodes", "nodes.json", "--jobs", "pods.json", "--output", "json")
        return [
            one["fair_share_received_percent"]
            for one in json.loads(result.stdout)["runs"][0]["by_queue"]
        ]

    assert fairness("amd.com/gpu") == fairness("nvidia.com/gpu") != [100, 100]
