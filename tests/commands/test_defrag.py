import json

import pytest

from support.cluster.objects import budget, gang, node, pod, queue, running

NODES = [node("a", ["T4"]), node("b", ["T4"])]
STAYS = running("stays", "b", [0], 500, owner=None)


def moves(answer):
    return [(row["pod"], row["to"], row["to_gpus"], row["why"]) for row in answer["moves"]]


def share(spec=None, notes=None, **rest):
    one = running("x", "a", [0], 400, **{"labels": {"app": "x"}, **rest})
    one["spec"] |= spec or {}
    one["metadata"]["annotations"] |= notes or {}
    return one


def test_each_goal_in_turn(ask):
    cluster = [node(name, ["T4"] * 2) for name in "abc"]
    cluster += [running("x", "a", [0], 400), running("y", "a", [1], 600), running("z", "b", [0])]
    cluster += [running("c", "c", [0, 1])]
    assert moves(ask(cluster, "defrag", "--goal", "pods")) == []
    assert moves(ask(cluster, "defrag", "--goal", "gpus")) == [
        ("default/x", "a", "1", "frees GPU 0 of a")
    ]
    answer = ask(cluster, "defrag")
    assert moves(answer)[1:] == [("default/z", "a", "0", "frees all GPUs of b")]
    assert (answer["idle_gpus_before"], answer["idle_gpus"], answer["idle_nodes"]) == (1, 2, 1)
    assert len(moves(ask(cluster, "defrag", "--max-moves", "1"))) == 1


def test_a_waiting_gang_gets_its_room(ask):
    cluster = [node(name, ["T4"] * 2) for name in "abc"] + [
        running(name, name, [0]) for name in "abc"
    ]
    cluster += [node("d", ["T4"]), gang("g", 2, "g-0", 2), gang("g", 2, "g-1", 2)]
    answer = ask(cluster, "defrag", "--goal", "pods")
    assert (len(answer["moves"]), answer["pods_started"]) == (2, 2)


@pytest.mark.parametrize(
    "objects",
    [
        [share()],
        [share(), budget("x", 1)],
        [share(owner="Job", movable="true")],
        [share(spec={"volumes": [{"name": "shm", "emptyDir": {"medium": "Memory"}}]})],
        [share(), queue("default", limit={"nvidia.com/gpu": "1300m"})],
    ],
)
def test_it_moves(ask, objects):
    assert moves(ask([*NODES, STAYS, *objects], "defrag")) == [
        ("default/x", "b", "0", "frees GPU 0 of a")
    ]


MOVED = json.dumps({"version": 1, "reservation": "r", "movedFrom": "b"})
IN_A_GANG = {"labels": {"kerf.dev/gang": "g"}, "notes": {"kerf.dev/gang-size": "1"}}


@pytest.mark.parametrize(
    "objects, words",
    [
        ([share(owner=None)], "no controller"),
        ([share(owner="DaemonSet", movable="true")], "no controller"),
        ([share(movable="false")], "forbids"),
        ([share(notes={"cluster-autoscaler.kubernetes.io/safe-to-evict": "false"})], "forbids"),
        ([share(owner="Job")], "would lose work"),
        ([share(spec={"volumes": [{"name": "v", "emptyDir": {}}]})], "local data"),
        ([share(spec={"schedulerName": "other"})], "another scheduler"),
        ([share(), budget("x", 0)], "disruption budget"),
        ([share(**IN_A_GANG)], "its gang"),
        ([share(admission=MOVED)], "moved lately"),
        ([share(), queue("default", limit={"nvidia.com/gpu": 1})], "lacks the quota"),
    ],
)
def test_it_stays_and_the_plan_says_why(ask, objects, words):
    answer = ask([*NODES, STAYS, *objects], "defrag")
    assert moves(answer) == [] and any(words in row["because"] for row in answer["pinned"])


def test_it_never_goes_back_and_keeps_to_its_constraints(ask):
    assert moves(ask([*NODES, STAYS, share(admission=MOVED)], "defrag", "--rest", "0s")) == []
    elsewhere = share(admission=MOVED.replace('"b"', '"c"'))
    assert moves(ask([*NODES, STAYS, elsewhere], "defrag", "--rest", "0s"))
    assert moves(ask([*NODES, STAYS, share(spec={"nodeSelector": {"a": "b"}})], "defrag")) == []
    assert moves(ask([*NODES, STAYS, share()], "defrag", "-n", "other")) == []


def test_a_pod_keeps_its_model_unless_told_otherwise(ask):
    cluster = [node("a", ["A100"]), node("b", ["T4"]), STAYS, share()]
    assert moves(ask(cluster, "defrag")) == []
    assert len(moves(ask(cluster, "defrag", "--change-models"))) == 1


def test_a_plan_for_a_cluster_of_another_scheduler_cannot_be_applied(ask, kerf):
    cluster = [*NODES, STAYS, share(owner="Job", spec={"schedulerName": "x"}), pod("p", gpus=1)]
    assert moves(ask(cluster, "defrag", "--assume-movable"))[0][3] == "lets default/p run"
    assert "needs a cluster" in ask(cluster, "defrag", "--apply", status=2)
    assert (
        "cannot go with --apply" in kerf("defrag", "--apply", "--assume-movable", status=2).stderr
    )
