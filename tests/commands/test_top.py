import csv
import io
import json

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


def test_queues_have_a_table_for_each_vendor(ask):
    red = node("red", [])
    red["metadata"]["annotations"] = {}
    red["status"]["allocatable"] = {"cpu": "64", "memory": "64Gi", "amd.com/gpu": "8"}
    cluster = [
        red,
        node("green", ["T4"] * 2),
        queue("default", guarantee={GPU: 1, "amd.com/gpu": 4}),
        pod("rocm", limits={"amd.com/gpu": 6}, nodeName="red"),
        pod("next", limits={"amd.com/gpu": 3}),
        running("cuda", "green", [0], 500),
    ]
    top = ask(cluster, "top")
    keys = ("guarantee", "allocated", "borrowed", "free")
    assert [some(row, *keys) for row in top["queues"]] == [[1, 0.5, 0, 1.5]]
    assert [some(row, *keys, "waiting") for row in top["amd_queues"]] == [[4, 6, 2, 2, 3]]
    assert "amd_queues" not in ask([cluster[1], queue("default")], "top")


def test_an_instance_that_is_created_on_demand_counts_as_its_part_of_the_gpu(ask):
    resource = "nvidia.com/mig-3g.40gb"
    profile = {"name": "3g.40gb", "milli": 428, "placements": {"0": 0x0F, "4": 0xF0}}
    gpu = {"uuid": "GPU-a", "product": "H100", "resources": [resource], "migProfiles": [profile]}
    host = node("host", [])
    host["metadata"]["annotations"]["kerf.dev/inventory"] = json.dumps(
        {"version": 1, "gpus": [gpu]}
    )
    host["status"]["allocatable"] = {"cpu": "64", "memory": "64Gi", resource: "2"}
    first = pod("first", limits={resource: 1}, nodeName="host")
    grant = {"uuid": "GPU-a", "milli": 1000, "mig": {"profile": "3g.40gb", "start": 4}}
    first["metadata"]["annotations"]["kerf.dev/gpus"] = json.dumps(
        {"version": 1, "containers": {"main": [grant]}}
    )
    cluster = [host, first, pod("second", limits={resource: 1})]
    top = ask(cluster, "top")
    assert [some(row, "allocated", "waiting") for row in top["namespaces"]] == [[0.5, 0.5]]
    assert "GPU 0, MIG 3g.40gb at slice 4" in json.dumps(ask(cluster, "explain", "first"))
