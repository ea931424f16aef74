import csv
import io

from support.cluster.objects import node, pod, queue, reservation, running

GPU = "nvidia.com/gpu"


def some(row, *keys):
    return [row[key] for key in keys]


def test_each_free_part_has_its_cause_and_the_parts_add_up(ask):
    broken = node("broken", ["T4"])
    broken["metadata"]["annotations"]["kerf.dev/cordoned-gpus"] = "0"
    kept = reservation("kept", {GPU: 1}) | {"status": {"phase": "Available", "nodeName": "roomy"}}
    cluster = [
        *(node(name, ["T4"] * 2, cpu="8") for name in ("slivers", "no-cpu", "roomy")),
        node("closed", ["A10"], unschedulable=True),
        broken,
        kept,
        running("a", "slivers", [0], 600, cpu=1),
        running("b", "slivers", [1], 700, cpu=1),
        running("c", "no-cpu", [0], cpu=8),
    ]
    top = ask(cluster, "top")
    assert some(top, "gpus", "allocated", "reserved", "out_of_service", "free") == [
        8,
        2.3,
        1,
        1,
        3.7,
    ]
    assert some(top, "unusable", "too_small", "stranded", "wrong_model") == [2.7, 0.7, 1, 1]
    assert [some(row, "model", "gpus") for row in top["models"]] == [["a10", 1], ["t4", 7]]
    assert [row["node"] for row in top["nodes"]] == [
        "closed",
        "no-cpu",
        "slivers",
        "broken",
        "roomy",
    ]


def test_queues_and_a_namespace(ask, kerf):
    other = running("other", "b", [0])
    other["metadata"]["namespace"] = "=other"
    cluster = [node("a", ["T4"] * 4), node("b", ["T4"]), running("p", "a", [0, 1]), other]
    cluster += [queue("default", guarantee={GPU: 1}, limit={GPU: 3}), pod("w", gpus=2)]
    [row] = ask(cluster, "top")["queues"]
    assert some(row, "guarantee", "limit", "allocated", "borrowed", "free", "waiting") == [
        1,
        3,
        2,
        1,
        1,
        2,
    ]
    theirs = ask(cluster, "top", "-n", "=other")
    assert [row["node"] for row in theirs["nodes"]] == ["b"] and not theirs["queues"]

    rows = csv.DictReader(io.StringIO(kerf("top", "--snapshot=cluster.json", "-o", "csv").stdout))
    assert [row["namespace"] for row in rows if row["table"] == "namespaces"] == [
        "'=other",
        "default",
    ]
    assert "Waiting: 1 pod for 2 GPUs." in kerf("top", "--snapshot=cluster.json").stdout


def test_racks_and_the_largest_gang_that_fits_at_each_level(ask):
    def in_rack(name):
        one = node(name, ["T4"] * 2)
        one["metadata"]["labels"] = {"nvidia.com/gpu.clique": name[0]}
        return one

    top = ask([*map(in_rack, ("a0", "a1", "a2", "b0", "b1")), running("p", "a0", [0])], "top")
    assert [
        some(row, "domains", "largest_domain", "largest_gang_now") for row in top["levels"]
    ] == [[2, 6, 5]]
    assert [some(row, "rack", "idle_nodes") for row in top["racks"]] == [["a", 2], ["b", 2]]
