"""`kerf replay` reads job histories as their tools write them."""

import csv
import json

import pytest

from support.cluster.objects import job, pod

NODES = "sn,cpu_milli,memory_mib,gpu,model\na,96000,786432,8,V100\nb,96000,786432,8,H100\n"
SACCT = """JobID|User|Account|Priority|Submit|Start|End|Elapsed|AllocTRES|State
7|ann|maps|900|2025-02-03T09:00:00|2025-02-03T09:01:00|2025-02-03T09:31:00|00:30:00|{one}|COMPLETED
7.batch||maps||2025-02-03T09:01:00|2025-02-03T09:01:00|2025-02-03T09:31:00|00:30:00|{one}|COMPLETED
8_1|bo|text|5|2025-02-03T10:00:00|2025-02-03T10:00:00|Unknown|1-01:00:00|{many}|RUNNING
9|bo|text|5|2025-02-03T10:05:00|None|2025-02-03T10:06:00|00:00:00||CANCELLED by 3
10|bo|text|5|2025-02-03T10:07:00|2025-02-03T10:08:00|2025-02-03T10:08:00|00:00:00||CANCELLED by 3
11|bo|text|5|2025-02-03T10:10:00|2025-02-03T10:10:00|2025-02-03T10:11:00|00:01:00|{cpus}|FAILED
""".format(
    one="cpu=4,gres/gpu=1,mem=32G,node=1",
    many="cpu=8,gres/gpu:h100=12,gres/gpu=12,gres/gpumem=4G,mem=1.50G,node=2",
    cpus="cpu=150,mem=8000M,node=2",
)
ACME = """job_id,user,node_num,gpu_num,cpu_num,state,submit_time,start_time,end_time,duration,queue
1,ann,1,8,16,COMPLETED,2023-03-01 00:00:00+08:00,2023-03-01 00:00:09+08:00,,60,9.0
2,bo,1,1,16,CANCELLED,2023-03-01 00:00:10+08:00,,,0,
3,bo,1,2,16,FAILED,2023-03-01 00:01:00+08:00,2023-03-01 00:01:00+08:00,,5,0.0
"""


@pytest.fixture
def replay(kerf, tmp_path):
    """Gives each pod as (job, GPUs, submitted, run time), the tenants, and the messages."""

    def run(text, *flags, status=0):
        (tmp_path / "nodes.csv").write_text(NODES)
        (tmp_path / "jobs").write_text(text)
        words = ["replay", "--nodes", "nodes.csv", "--jobs", "jobs", "--placements", "out.csv"]
        result = kerf(*words, "-o", "json", *flags, status=status)
        if status:
            return result.stderr
        rows = list(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))
        result.nodes = [row["node"] for row in rows]
        result.pods = [
            (
                row["job"],
                len(row["gpus"].replace("|", "")),
                int(row["submit"]),
                int(row["end"]) - int(row["start"]),
            )
            for row in rows
        ]
        result.tenants = [one["name"] for one in json.loads(result.stdout)["runs"][0]["by_queue"]]
        return result

    return run


@pytest.mark.parametrize("end", ["\n", "|\n"], ids=["-P", "-p"])
def test_sacct(replay, end):
    result = replay(SACCT.replace("\n", end))
    assert result.pods == [
        ("7", 1, 0, 1800),
        *[("8_1", 6, 3600, 90000)] * 2,
        *[("11", 0, 4200, 60)] * 2,
    ]
    assert result.tenants == ["maps", "text"]
    for words in ("tenant from Account", "left out 2 jobs", 'taken from "Priority"', "types of"):
        assert words in result.stderr


def test_a_column_called_queue_is_a_wait_beside_a_start_and_otherwise_the_tenant(replay):
    result = replay(ACME)
    assert (result.pods, result.tenants) == ([("1", 8, 0, 60), ("3", 2, 60, 5)], ["ann", "bo"])
    assert "wait from queue" in result.stderr and "warning" not in result.stderr
    assert replay("submit,start,end,gpus,queue,user\n0,5,9,1,fast,ann\n").tenants == ["fast"]
    result = replay("timestamp,duration,num_gpus,queue\n0,5,1,300\n")
    assert result.tenants == ["300"] and "--columns wait=queue" in result.stderr


def test_columns_can_be_named_or_left_out(replay):
    text = "id,when,takes,卡,cluster,model\nx,2025-01-01,01:00:00,2,a,H100\n"
    text += "y,2025-01-02,1h30m,1,a,V100\n"
    assert "there is no header" not in replay(text, status=2)
    named = "job=id,submit=when,duration=takes,gpus=卡"
    result = replay(text, "--columns", named)
    assert result.pods == [("x", 2, 0, 3600), ("y", 1, 86400, 5400)]
    assert 'nothing is taken from "model"' in result.stderr
    result = replay(text, "--columns", f"{named},model=model,tenant=")
    assert (result.nodes, result.tenants) == (["b", "a"], ["(none)"])


@pytest.mark.parametrize(
    "text, flags, words",
    [
        (ACME, ["--columns=gpus=cards"], 'jobs:1: there is no column "cards"'),
        (ACME, ["--columns=cards=gpu_num"], "not NAME=HEADING with a NAME from submit,"),
        (ACME, ["--columns=job=user,job=user"], "names job twice"),
        ("submit,gpus\n0,1\n", [], "give --columns duration=HEADING"),
        ("submit,gpus,duration\n0,1,01:30\n", [], 'jobs:2: duration is "01:30", not a duration'),
        ("submit,gpus,duration\n03/02/2025,1,5\n", [], "with the year first"),
        ("submit,gpus,start,end\n0,1,9,5\n", [], "jobs:2: end is before the job started"),
        (SACCT.replace("gres/gpu=1,", "gres/gpu=x,"), [], 'jobs:2: AllocTRES has "gres/gpu=x"'),
        ("NAME   STATUS   COMPLETIONS\ntrain  Complete  1/1\n", [], "kubectl -o json"),
    ],
)
def test_what_cannot_be_read_is_refused_with_the_cause(replay, text, flags, words):
    assert words in replay(text, *flags, status=2)


@pytest.mark.parametrize("text", ["1-02:00:00", "26:00:00", "1 days 02:00:00", "26h", "93600"])
def test_durations(replay, text):
    assert replay(f"submit,gpus,duration\n0,1,{text}\n").pods == [("0", 1, 0, 93600)]


def test_faults_may_have_dates_if_the_jobs_do(replay, tmp_path):
    (tmp_path / "faults").write_text("node,start,end\na,2025-01-01 00:01,2025-01-01 00:02\n")
    text = "submit,gpus,duration,gpu_spec\n{},1,100,V100\n"
    runs = replay(text.format("2025-01-01"), "--faults", "faults", "--grace", "00:00:30").pods
    assert runs == [("0", 1, 0, 60), ("0", 1, 60, 100)]
    later = replay(text.format("2025-01-02"), "--faults", "faults")
    assert "faults" not in json.loads(later.stdout)["runs"][0]
    assert "is a date, but" in replay(text.format(0), "--faults", "faults", status=2)


def test_the_jobs_of_kubectl(replay):
    def finished(name, pods, minute, **status):
        made = job(name, pods, pod("", gpus=4))
        made["metadata"] |= {"namespace": "ml", "creationTimestamp": at(minute)}
        return made | {"status": status}

    def at(minute):
        return f"2025-02-03T09:{minute:02}:00Z"

    failed = [{"type": "Failed", "status": "True", "lastTransitionTime": at(12)}]
    jobs = [
        finished("done", 2, 0, startTime=at(1), completionTime=at(31)),
        finished("failed", 1, 10, startTime=at(10), conditions=failed),
        finished("running", 1, 20, startTime=at(21)),
        finished("suspended", 1, 25),
    ]
    result = replay(json.dumps({"kind": "List", "items": jobs}))
    assert result.pods == [
        *[("ml/done", 4, 0, 1800)] * 2,
        ("ml/failed", 4, 600, 120),
        ("ml/running", 4, 1200, 600),
    ]
    assert "left out 1 Job that never started" in result.stderr


def test_sacct_may_have_quotes_in_a_cell_and_is_warned_of_if_it_has_no_ids(replay):
    text = "JobName|Submit|Elapsed|AllocTRES|SubmitLine\n"
    text += 'wrap|2025-02-03T09:00:00|00:01:00|gres/gpu=1|sbatch --wrap "sleep 60"\n'
    result = replay(text)
    assert result.pods == [("wrap", 1, 0, 60)] and "without JobID" in result.stderr
    default = "JobID|JobName|Partition|Account|AllocCPUS|State|ExitCode\n7|a|b|c|1|FAILED|1:0\n"
    assert "Give sacct -o" in replay(default, status=2)


def test_a_job_with_a_bad_time_is_refused_and_not_read_as_a_manifest(replay):
    made = job("train", 1, pod("", gpus=1))
    made["status"] = {"startTime": "2025-02-03T09:00:00Z", "completionTime": "2025-02-03 10:00:00Z"}
    assert "completionTime" in replay(json.dumps(made), status=2)


HEAD = "JobID|JobName|Submit|Start|Elapsed|AllocTRES\n"
TIMES = "2025-02-03T09:00:00|2025-02-03T09:00:00|00:01:00"


def test_a_quote_in_a_jobs_name_swallows_no_row(replay):
    names = ['"open', "plain", '"a" b']
    rows = "".join(f"{i}|{name}|{TIMES}|gres/gpu=1\n" for i, name in enumerate(names))
    assert len(replay(HEAD + rows).pods) == 3


def test_steps_are_known_by_their_id_whatever_names_the_job(replay):
    rows = f"1|1.5b-train|{TIMES}|gres/gpu=1\n1.batch|batch|{TIMES}|gres/gpu=1\n"
    assert [one[0] for one in replay(HEAD + rows, "--columns", "job=JobName").pods] == [
        "1.5b-train"
    ]


@pytest.mark.parametrize(
    "text, warning",
    [
        (f"{HEAD}1|a|{TIMES}|cpu=1\n", "AccountingStorageTRES"),
        (f"{HEAD}1|a|{TIMES}|gres/shard=2\n", "gres/shard"),
        ("submit,start,end,elapsed,gpus\n0,0,7200,2,1\n", "far shorter"),
        ("submit,duration,gpus\n20240506,1,1\n20240507,1,1\n", "looks like dates"),
    ],
)
def test_what_may_be_misread_gets_a_warning(replay, text, warning):
    assert warning in replay(text).stderr


def test_a_heading_with_another_unit_gets_a_warning(replay):
    result = replay("submit,took (min),gpus\n0,5,1\n", "--columns", "duration=took (min)")
    assert "are read as seconds" in result.stderr


def test_marks_for_unknown_are_not_taken_for_values(replay):
    text = "submit,start,end,gpus,queue,user\n1700000000,1700000005,1700000065,1,5,ann\n"
    text += "1700000000,1700000007,1700000067,1,7,ann\n1700000000,0,0,1,-1,bo\n"
    result = replay(text)
    assert (len(result.pods), result.tenants) == (2, ["ann"])


def test_a_job_has_as_many_pods_as_nodes(replay):
    assert [one[1] for one in replay("submit,duration,gpus,nodes\n0,1,9,4\n").pods] == [3, 2, 2, 2]
