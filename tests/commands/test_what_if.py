import pytest

from support.cluster.objects import budget, gang, job, node, pod, queue, replica_set, running

GPU = "nvidia.com/gpu"
FULL = [node("a", ["T4"] * 2), running("x", "a", [0]), running("bare", "a", [1], owner=None)]


def changes(answer):
    return {row["pod"].split("/")[1]: (row["change"], row["node"]) for row in answer["pods"]}


def difference(answer, figure):
    return next(row["difference"] for row in answer["totals"] if row["figure"] == figure)


def test_added_nodes_run_what_waits(ask):
    answer = ask([*FULL, pod("p", gpus=2), pod("q", gpus=4)], "what-if", "--add-nodes", "2:a")
    assert changes(answer) == {"p": ("starts", "new-a-1")}
    assert (difference(answer, "GPUs"), difference(answer, "waiting pods")) == (4, -1)


def test_a_drain_moves_what_has_a_controller_and_stops_at_a_budget(ask):
    answer = ask([*FULL, node("b", ["T4"])], "what-if", "--drain", "a")
    assert changes(answer) == {"x": ("moves", "b"), "bare": ("ends", "")}
    assert changes(ask(FULL, "what-if", "--drain", "a"))["x"] == ("waits", "")
    guarded = [node("a", ["T4"]), running("x", "a", [0], labels={"app": "x"}), budget("x", 0)]
    answer = ask(guarded, "what-if", "--drain", "a")
    assert 'the disruption budget "default/x"' in answer["summary"][0] and not changes(answer)


def test_workloads_become_pods_and_preempt_by_their_class(ask):
    urgent = {"kind": "PriorityClass", "metadata": {"name": "urgent"}, "value": 9}
    web = replica_set("web", 2, pod("", gpus=1, priorityClassName="urgent"))
    answer = ask([*FULL, urgent], "what-if", "-f", web, "-f", job("train", 2, gang("train", 2)))
    assert changes(answer) == {
        **dict.fromkeys(["web-0", "web-1"], ("starts", "a")),
        **dict.fromkeys(["train-0", "train-1", "x"], ("waits", "")),
        "bare": ("ends", ""),
    }
    assert 'ReplicaSet "web": spec.template is faulty: spec.priorityClassName' in ask(
        FULL, "what-if", "-f", web, status=2
    )


def test_a_queues_new_limit_and_new_guarantee(ask):
    cluster = [
        node("a", ["T4"] * 2),
        running("x", "a", [0]),
        pod("p", gpus=1),
        queue("default", limit={GPU: 1}),
    ]
    assert changes(ask(cluster, "what-if", "-f", queue("default", limit={GPU: 2}))) == {
        "p": ("starts", "a")
    }
    cluster = [*FULL, pod("p", gpus=2, labels={"kerf.dev/queue": "ours"}), queue("ours")]
    answer = ask(cluster, "what-if", "-f", queue("ours", guarantee={GPU: 2}))
    assert changes(answer) == {"p": ("starts", "a"), "x": ("waits", ""), "bare": ("ends", "")}
    assert [(row["queue"], row["allocated"]) for row in answer["queues"]] == [("ours", 2)]


def test_another_policy_from_scratch(ask):
    cluster = [node(f"n{i}", ["T4"]) for i in range(20)]
    cluster += [running(f"p{i}", f"n{i}", [0], 500) for i in range(20)] + [
        pod(f"w{i}", gpus=1) for i in range(10)
    ]
    assert not changes(ask(cluster, "what-if", "--policy", "random"))
    answer = ask(cluster, "what-if", "--policy", "random", "--from-scratch")
    totals = {row["figure"]: row for row in answer["totals"]}
    assert totals["allocated"]["before"] == 20 > totals["allocated"]["after"]


def test_how_many_more_fit_by_room_and_by_quota(ask):
    cluster = [node("a", ["T4"] * 4), running("x", "a", [0], 600)]
    assert ask(cluster, "what-if", "--how-many", pod("p", milli=300))["more_pods"] == 10
    assert ask(cluster, "what-if", "--how-many", "x", "--add-nodes", "a")["more_pods"] == 7
    answer = ask([*cluster, queue("default", limit={GPU: 2})], "what-if", "--how-many", "x")
    assert answer["more_pods"] == 2 and "limit" in answer["summary"][0]


def test_how_few_nodes_would_run_what_waits(ask):
    waiting = [pod(f"s{i}", milli=500) for i in range(6)] + [
        gang("g", 3, f"g{i}", 2) for i in range(3)
    ]
    answer = ask(
        [*FULL, *waiting, pod("huge", gpus=16)],
        "what-if",
        "--nodes-needed",
        node("big", ["T4"] * 4),
    )
    assert (answer["nodes_needed"], answer["started_pods"], answer["waiting_pods"]) == (3, 9, 10)
    assert ask(FULL, "what-if", "--nodes-needed", "a")["nodes_needed"] == 0


@pytest.mark.parametrize(
    "arguments, words",
    [
        ([], "give a change or a question"),
        (["--drain", "b"], 'there is no node "b"'),
        (["--add-nodes", "b"], '"b" is neither a node nor a file'),
        (["--add-nodes", "99999999999999999:a"], "more than the limit"),
        (["-f", pod("p", milli=1500)], 'Pod "p"'),
        (["-f", [pod("p"), pod("p")]], "is a duplicate"),
        (["-f", pod("p") | {"metadata": "p"}], "metadata should be a map"),
        (["-f", job("j", 10**9, pod(""))], "spec.parallelism"),
        (["-f", queue("q", limit={"cpu": "many"})], "spec.limit.cpu"),
        (["--how-many", [pod("p", gpus=1), pod("q", gpus=2)]], "pods of one size"),
    ],
)
def test_bad_input(ask, arguments, words):
    assert words in ask(FULL, "what-if", *arguments, status=2)


def test_the_queues_amd_gpus_have_a_table_of_their_own(ask):
    red = node("red", [])
    red["metadata"]["annotations"] = {}
    red["status"]["allocatable"] = {"cpu": "64", "memory": "64Gi", "amd.com/gpu": "8"}
    answer = ask([red, queue("default")], "what-if", "-f", pod("p", limits={"amd.com/gpu": 3}))
    assert [(row["queue"], row["allocated"]) for row in answer["amd_queues"]] == [("default", 3)]
