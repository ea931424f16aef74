import pytest

from support.cluster.objects import gang, node, pod, queue, running

GPU = "nvidia.com/gpu"
FRAGMENTED = [node("a", ["T4"] * 2), running("x", "a", [0], 400), running("y", "a", [1], 500)]


def remedies(answer):
    return [row["remedy"] for row in answer["remedies"]]


def test_fragmentation_comes_with_every_way_out_and_the_smallest_is_first(ask):
    answer = ask([*FRAGMENTED, pod("p", milli=700)], "explain", "p")
    assert answer["reason"] == "fragmented"
    assert (
        "1.1 GPUs, spread over 2 GPUs. The most that is free on one GPU is 600/1000."
        in answer["summary"][2]
    )
    assert remedies(answer) == [
        "Move default/x to a GPU 1; kerf defrag can do that.",
        "Ask for 600/1000 of a GPU instead of 700/1000.",
        "Wait for the end of default/x.",
        "Add a node like a.",
    ]


def test_every_constraint_is_counted_on_every_node(ask):
    taint = {"key": "mine", "effect": "NoSchedule"}
    cluster = [node("small", ["T4"], cpu="2"), node("both", ["A10"], taints=[taint])]
    cluster += [
        node("tainted", ["T4"], taints=[taint]),
        pod("p", gpus=1, models="T4", limits={"cpu": 4}),
    ]
    answer = ask(cluster, "explain", "default/p")
    counts = {
        row["ruled_out"]: (row["nodes"], row["by_this_alone"]) for row in answer["constraints"]
    }
    assert counts == {
        "cordoned or with a taint that it does not tolerate": (2, 1),
        "without such GPUs": (1, 0),
        "short of free GPU": (0, 0),
        "short of CPU": (1, 1),
        "short of memory": (0, 0),
    }
    assert sorted(remedies(answer)) == [
        "Ask for 2000m CPU instead of 4000m.",
        'Tolerate the taint "mine".',
    ]


def test_where_no_single_change_helps_it_gives_a_combination(ask):
    cluster = [node("a", ["T4"] * 2), pod("p", gpus=4, models="H100", nodeSelector={"zone": "x"})]
    assert remedies(ask(cluster, "explain", "pod/p")) == [
        "Ask for 2 GPUs instead of 4, and accept any GPU model, and drop its nodeSelector."
    ]


def test_quota(ask):
    cluster = [node("a", ["T4"] * 8), running("x", "a", [0, 1]), pod("p", gpus=3)]
    cluster += [
        queue("top", limit={GPU + "-t4": 4}),
        queue("default", parent="top", limit={GPU: 3}),
    ]
    answer = ask(cluster, "explain", "p")
    assert (
        'The queue "default" holds 2 GPUs, is guaranteed 0 GPUs, and is limited to 3 GPUs.'
        in answer["summary"]
    )
    first, *others = remedies(answer)
    assert first.startswith(
        'Raise the limit of the queue "default" to 5 GPUs'
        ' and raise the limit of the queue "top" to 5'
    )
    assert others == ["Ask for 1 GPU instead of 3.", "Wait for the end of default/x."]


def test_a_gang_lacks_members_or_room(ask):
    members = [gang("g", 3, f"g-{i}") for i in range(3)]
    answer = ask([node("a", ["T4"] * 2), *members[:2]], "explain", "g-0")
    assert remedies(answer) == ["Create 1 more pod of the gang, or lower its size."]
    answer = ask([node("a", ["T4"] * 2), *members], "explain", "g-0")
    assert "Start 2 of the gang together instead of 3." in remedies(answer)


@pytest.mark.parametrize(
    "spec, words",
    [
        ({"schedulingGates": [{"name": "g"}]}, "It has scheduling gates"),
        ({"schedulerName": "other"}, "Kerf would start it now on a, GPU 1"),
    ],
)
def test_a_pod_that_kerf_does_not_look_at(ask, spec, words):
    assert words in ask([*FRAGMENTED, pod("p", milli=500, **spec)], "explain", "p")["summary"][0]


def test_a_running_pod_is_compared_with_the_other_nodes(ask):
    cluster = [node("idle", ["T4"]), node("used", ["T4"]), node("none")]
    cluster += [running("x", "used", [0], 500), running("y", "used", [0], 500)]
    answer = ask(cluster, "explain", "y")
    assert (answer["node"], answer["gpus"], answer["rank"], answer["open_nodes"]) == (
        "used",
        "0",
        1,
        2,
    )
    assert [(row["node"], row["left_on_those"]) for row in answer["choices"]] == [
        ("used", 0),
        ("idle", 0.5),
    ]
    assert 'no pod "y" runs or waits in the namespace "z"' in ask(
        cluster, "explain", "y", "-n", "z", status=2
    )
