"""Plans for new nodes in `kerf node-groups`, and rented nodes in `replay` and `evaluate`."""

import csv
import json
import random

import pytest
import yaml

from support.cluster import claims
from support.cluster.claims import claim_template, claiming_pod, device_class, kerf_node, request
from support.cluster.objects import gang, node, node_group, pod, queue, running

GPU = "nvidia.com/gpu"
NOW = "2025-02-03T09:00:00Z"
BIG, SMALL = node_group("big", "A100", 8, 20), node_group("small", "A100", 1, 3)
T4 = node_group("t4", "T4", 1, 1)


@pytest.fixture
def wanted(ask):
    """The nodes that the objects want, by shape. A snapshot needs a node, so one is added."""

    def run(*objects):
        cluster = [node("control", cpu="0"), *objects]
        run.answer = ask(cluster, "node-groups")
        run.outcomes = " ".join(row["outcome"] for row in run.answer["waiting"])
        return {row["shape"]: row["wanted"] for row in run.answer["shapes"] if row["wanted"]}

    return run


def pods(count, prefix="p", **options):
    return [pod(f"{prefix}{i}", **options) for i in range(count)]


def members(count, gpus, name="g", **notes):
    made = [gang(name, count, f"{name}-{i}", gpus) for i in range(count)]
    for one in made:
        one["metadata"]["annotations"] |= {f"kerf.dev/{key}": text for key, text in notes.items()}
    return made


@pytest.mark.parametrize(
    "count, nodes",
    [(1, {"small": 1}), (6, {"small": 6}), (7, {"big": 1}), (17, {"big": 2, "small": 1})],
)
def test_the_cheapest_mix_of_sizes(wanted, count, nodes):
    assert wanted(BIG, SMALL, *pods(count, gpus=1)) == nodes


def test_shares_are_packed_gpu_by_gpu(wanted):
    assert wanted(T4, *pods(3, milli=600), *pods(3, "q", milli=400)) == {"t4": 3}
    assert wanted(T4, *pods(3, milli=600)) == {"t4": 3}


def test_models_and_memory_choose_the_group(wanted):
    large = node_group("large", "A100", 1, 3, mebibytes=81920)
    assert wanted(T4, large, pod("p", gpus=1)) == {"t4": 1}
    assert wanted(T4, large, pod("p", gpus=1, models="a100")) == {"large": 1}
    hungry = pod("p", milli=100, limits={"kerf.dev/gpu-memory": 40000})
    assert wanted(T4, large, hungry) == {"large": 1}


def test_pods_with_a_choice_fill_the_node_of_one_without(wanted):
    assert wanted(BIG, T4, *pods(4, gpus=1), pod("z", gpus=1, models="a100")) == {"big": 1}


def test_a_shape_is_learned_from_a_node_less_its_daemon_sets(wanted):
    full = [node("n", ["T4"], cpu="8"), running("busy", "n", [0])]
    daemon = running("daemon", "n", [], owner="DaemonSet", cpu=2)
    assert wanted(*full, daemon, pod("p", gpus=1, limits={"cpu": 6})) == {"1xT4-8cpu": 1}
    assert wanted(*full, daemon, pod("p", gpus=1, limits={"cpu": 7})) == {}


def in_group(made, **labels):
    made["metadata"]["labels"] |= labels
    return made


def test_a_node_whose_gpus_have_not_appeared_does_not_change_its_groups_shape(wanted):
    assert wanted(BIG, in_group(node("new"), **BIG["spec"]["nodeLabels"]), *members(3, 8)) == {
        "big": 3
    }


def test_a_template_serves_beside_another_instance_type_of_its_group(wanted):
    small = in_group(node("n", ["A100"]), pool="mixed", **{"node.kubernetes.io/instance-type": "s"})
    mixed = node_group("mixed", "A100", 8, 20, nodeLabels={"pool": "mixed"})
    assert wanted(mixed, small, pod("p", gpus=8)) == {"mixed": 1}


def test_a_template_has_the_usual_labels_and_no_startup_taint(wanted):
    group = node_group("t4", "T4", 1, 1)
    taint = {"key": "startup-taint.cluster-autoscaler.kubernetes.io/kerf", "effect": "NoSchedule"}
    group["spec"]["template"]["spec"] = {"taints": [taint]}
    usual = {"kubernetes.io/os": "linux", "nvidia.com/gpu.present": "true"}
    assert wanted(group, pod("p", gpus=1, nodeSelector=usual)) == {"t4": 1}


def test_a_pod_without_gpus_buys_no_gpus(wanted):
    assert wanted(T4, pod("p", limits={"cpu": 1})) == {}
    assert wanted(T4, node_group("cpu", "", 0, 5), pod("p", limits={"cpu": 1})) == {"cpu": 1}


def test_a_claim_gets_a_node_like_one_that_has_such_devices(wanted):
    cards = [claims.T4]
    objects = [
        *kerf_node("n", cards),
        device_class("gpu.kerf.dev"),
        claim_template("one", request()),
    ]
    claimants = [claiming_pod(f"p{i}", templates=["one"]) for i in range(3)]
    assert sum(wanted(*objects, *claimants).values()) == 2


def test_a_zone_is_named_only_for_a_pod_that_needs_one(wanted):
    zone = "topology.kubernetes.io/zone"
    cluster = []
    for name in ("east", "west"):
        made = node(name, ["T4"])
        made["metadata"]["labels"] |= {zone: name, "eks.amazonaws.com/nodegroup": "t4"}
        cluster += [made, running(f"on-{name}", name, [0])]
    assert wanted(*cluster, pod("p", gpus=1)) == {"t4": 1}
    assert wanted(*cluster, pod("p", gpus=1, nodeSelector={zone: "west"})) == {"t4/west": 1}


def test_a_gang_gets_what_it_lacks_or_nothing(wanted):
    idle = node("idle", ["A100"] * 8)
    assert wanted(BIG, *members(3, 8)) == {"big": 3}
    assert wanted(BIG, idle, *members(3, 8)) == {"big": 2}
    assert wanted(node_group("big", "A100", 8, 20, maxNodes=2), *members(3, 8)) == {}
    assert "would exceed a maximum" in wanted.outcomes
    assert wanted(BIG, *members(3, 8)[:2]) == {}


def test_two_small_groups_serve_one_gang_together(wanted):
    groups = [node_group(name, "A100", 8, 20, maxNodes=2) for name in "ab"]
    assert wanted(*groups, *members(3, 8)) == {"a": 2, "b": 1}


def test_a_launcher_gets_a_node_of_another_group(wanted):
    cpu = node_group("cpu", "", 0, 1)
    launcher, *workers = members(3, 8)
    launcher["spec"] = pod("", nodeSelector=cpu["spec"]["nodeLabels"])["spec"]
    assert wanted(BIG, cpu, launcher, *workers) == {"big": 2, "cpu": 1}
    full = node_group("cheap", "", 0, 0.5, maxNodes=0)
    full["spec"]["template"]["metadata"]["labels"] = {"role": "cpu"}
    cpu["spec"]["template"]["metadata"]["labels"] = {"role": "cpu"}
    launcher["spec"]["nodeSelector"] = {"role": "cpu"}
    assert wanted(BIG, full, cpu, launcher, *workers) == {"big": 2, "cpu": 1}


def test_a_gang_in_one_rack_needs_a_group_that_comes_in_racks(wanted):
    confined = members(3, 8, **{"gang-topology": "example.com/rack"})
    assert wanted(BIG, *confined) == {}
    for size, nodes in ((2, {}), (4, {"racks": 3})):
        rack = {"nodeLabel": "example.com/rack", "nodes": size}
        assert wanted(BIG, node_group("racks", "A100", 8, 30, rack=rack), *confined) == nodes


def test_anti_affinity_takes_a_node_for_each_pod(wanted):
    term = {"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"a": "b"}}}
    apart = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
    assert wanted(BIG, *pods(5, gpus=1, labels={"a": "b"}, affinity=apart)) == {"big": 5}


def test_a_queue_buys_only_up_to_its_limit(wanted):
    waiting = pods(40, gpus=1, labels={"kerf.dev/queue": "q"})
    assert wanted(BIG, SMALL, queue("q", limit={GPU: 2}), *waiting) == {"small": 2}
    assert "use up its queue's limit" in wanted.outcomes


@pytest.mark.parametrize("left, nodes", [("4m", {}), ("6m", {"t4": 1})])
def test_no_node_is_bought_if_room_will_be_free_before_it_boots(wanted, left, nodes):
    busy = running("busy", "n", [0], owner="Job", **{"run-time": left})
    busy["metadata"]["creationTimestamp"] = busy["status"]["startTime"] = NOW
    assert wanted(T4, node("n", ["T4"]), busy, pod("p", gpus=1)) == nodes


def test_a_pod_that_can_preempt_buys_nothing(wanted):
    cluster = [T4, node("n", ["T4"]), running("low", "n", [0])]
    assert wanted(*cluster, pod("high", gpus=1, priority=10)) == {}
    assert wanted(*cluster, pod("filler", gpus=1, priority=-11)) == {}


@pytest.mark.parametrize("seed", range(5))
def test_what_is_planned_is_enough_and_within_the_maximums(wanted, seed):
    dice = random.Random(seed)
    sizes = [{"milli": dice.randrange(100, 1000, 100)} for _ in range(20)]
    sizes += [{"gpus": dice.choice([1, 2, 4, 8])} for _ in range(20)]
    waiting = [pod(f"p{i}", **size) for i, size in enumerate(sizes)]
    nodes = wanted(BIG, node_group("small", "A100", 1, 2, maxNodes=3), *waiting)
    demand = sum(size.get("gpus", size.get("milli", 0) / 1000) for size in sizes)
    assert nodes.get("small", 0) <= 3
    assert demand <= 8 * nodes["big"] + nodes.get("small", 0) < demand + 12
    assert (
        sum(row["pods"] for row in wanted.answer["waiting"] if "waits for" in row["outcome"]) == 40
    )


def test_the_setup_of_each_provider(kerf, tmp_path):
    tainted = node_group("big", "A100", 8, 20)
    tainted["spec"]["nodeLabels"] = {"example.com/my_pool": "big"}
    tainted["spec"]["template"]["spec"] = {"taints": [{"key": GPU, "effect": "NoSchedule"}]}
    (tmp_path / "groups.json").write_text(json.dumps(tainted))

    def setup(provider):
        return kerf("node-groups", "-f", "groups.json", "--setup", provider).stdout

    assert "k8s.io/cluster-autoscaler/node-template/resources/nvidia.com/gpu=8\n" in setup("aws")
    assert "k8s.io_cluster-autoscaler_node-template_label_example.com_my~2pool=big" in setup(
        "azure"
    )
    assert ";node_taints=nvidia.com/gpu=:NoSchedule" in setup("gce")
    assert (
        yaml.safe_load(setup("cluster-api"))["capacity.cluster-autoscaler.kubernetes.io/gpu-count"]
        == "8"
    )
    pool = yaml.safe_load(setup("karpenter"))["spec"]
    assert pool["limits"] == {GPU: 800}
    assert pool["template"]["spec"]["startupTaints"][0]["key"].startswith("startup-taint.")


def test_groups_of_one_node_pool_are_printed_as_one(kerf, tmp_path):
    labels = [
        {"karpenter.sh/nodepool": "gpu", "node.kubernetes.io/instance-type": one} for one in "ab"
    ]
    groups = [node_group(f"g{i}", "T4", 1, 1, nodeLabels=one) for i, one in enumerate(labels)]
    (tmp_path / "groups.json").write_text(json.dumps(groups))
    pool = yaml.safe_load(kerf("node-groups", "-f", "groups.json", "--setup", "karpenter").stdout)
    assert pool["spec"]["template"]["spec"]["requirements"][0]["values"] == ["a", "b"]


@pytest.fixture
def rent(kerf, tmp_path):
    """Replays jobs of (name, submit, duration, gpus) on rented nodes."""

    def run(jobs, groups, *flags, command="replay", status=0):
        rows = "".join(",".join(map(str, job)) + "\n" for job in jobs)
        (tmp_path / "jobs.csv").write_text("job,submit,duration,gpus\n" + rows)
        (tmp_path / "groups.json").write_text(json.dumps(groups))
        files = ["--jobs", "jobs.csv", "--node-groups", "groups.json", "-o", "json"]
        files += ["--placements", "out.csv"] * (command == "replay")
        result = kerf(command, *files, *flags, status=status)
        if status or command != "replay":
            return result.stderr if status else json.loads(result.stdout)
        rows = csv.DictReader((tmp_path / "out.csv").open())
        run.starts = {row["job"]: (row["node"], row["start"] and int(row["start"])) for row in rows}
        return json.loads(result.stdout)["runs"][0]["rentals"]

    return run


def test_a_node_is_paid_for_from_its_launch_until_it_has_been_empty_for_a_while(rent):
    rentals = rent([("a", 0, 3290, 1), ("b", 36_000, 3290, 1)], [T4])
    assert rent.starts == {"a": ("t4-1", 310), "b": ("t4-2", 36_310)}
    # The first is seen to be empty within 30 seconds, and the second is paid until the end.
    assert rentals["cost"] == pytest.approx((3590 + 630 + 3590) / 3600, abs=0.001)
    assert rentals["least_gpu_hours"] == pytest.approx(2 * 3290 / 3600, abs=0.001)


def test_a_stock_out_costs_the_timeout_and_then_the_next_shape_is_tried(rent):
    rentals = rent([("a", 0, 60, 1)], [T4, SMALL], "--stock-out", "t4=0..10h")
    assert rent.starts == {"a": ("small-1", 10 + 900 + 300)}
    assert rentals["failed_scale_ups"] == 1


def test_a_gang_that_gets_only_some_nodes_gives_them_back_and_starts_later(rent):
    rentals = rent(
        [("gang", 0, 60, 32), ("single", 400, 60, 8)], [BIG], "--stock-out", "big=0..3h/2"
    )
    assert 900 < rent.starts["single"][1] < 1000
    assert 3 * 3600 < rent.starts["gang"][1] < 4 * 3600
    assert rentals["failed_scale_ups"] > 1


def test_a_gang_outlasts_a_long_stock_out_and_tries_ever_less_often(rent):
    rentals = rent([("gang", 0, 60, 16)], [BIG], "--stock-out", "big=0..5000h/1")
    assert 5000 * 3600 < rent.starts["gang"][1] < 5003 * 3600
    assert rentals["failed_scale_ups"] < 5000 / 2


def test_a_group_stays_between_its_minimum_and_its_maximum(rent):
    group = node_group("t4", "T4", 1, 1, minNodes=1, maxNodes=2)
    rentals = rent([(f"j{i}", 0, 3600, 1) for i in range(4)] + [("late", 90_000, 1, 1)], [group])
    assert sorted(start for _, start in rent.starts.values()) == [0, 310, 3600, 3910, 90_000]
    assert rentals["groups"][0]["nodes_started"] == 2


def test_moving_pods_gives_nodes_back(rent):
    jobs = [(f"j{i:02}", 0, 100_000 if i % 8 == 0 else 1000, 1) for i in range(32)]
    assert rent(jobs, [BIG])["paid_gpu_hours"] > 880
    moved = rent(jobs, [BIG], "--defrag-every", "5m", "--checkpoint-every", "1m")
    assert moved["paid_gpu_hours"] < 250


def test_evaluate_gives_the_saving(rent):
    jobs = [(f"j{i}", 0, 36_000, 1) for i in range(8)]
    answer = rent(jobs, [T4], "--half-gpu-percent", 100, command="evaluate")
    assert answer["cost"] == pytest.approx(answer["baseline_cost"] / 2, abs=0.001)
    assert [row["step"] for row in answer["steps"]] == ["today", "packing", "sharing"]


@pytest.mark.parametrize(
    "groups, flags, message",
    [
        ([queue("q")], [], "has no NodeGroup"),
        ([node_group("a", "T4", 1, 1, template=None)], [], "has no template"),
        ([node_group("a", "T4", 1, -1)], [], "spec.pricePerHour"),
        ([node_group("a", "T4", 1, 1, maxnodes=1)], [], "maxnodes"),
        ([T4, node_group("z", "T4", 1, 1, nodeLabels=T4["spec"]["nodeLabels"])], [], "to another"),
        ([T4], ["--stock-out", "t5=1h..2h"], "no such NodeGroup"),
        ([T4], ["--stock-out", "t4=2h"], "not such as"),
        ([T4], ["--order", "fifo"], "cannot go with"),
    ],
)
def test_bad_input(rent, groups, flags, message):
    assert message in rent([("a", 0, 60, 1)], groups, *flags, status=2)


def test_a_group_of_amds_gpus_gets_that_vendors_label(kerf, tmp_path):
    group = json.dumps(node_group("red", "MI300X", 8, 20)).replace(GPU, "amd.com/gpu")
    (tmp_path / "groups.json").write_text(group)
    setup = kerf("node-groups", "-f", "groups.json", "--setup", "aws").stdout
    assert "label/amd.com/gpu.present=true" in setup and "nvidia" not in setup


def test_a_gpu_that_is_split_into_instances_is_priced_as_one(ask):
    def price(*cards):
        return ask([node("n", list(cards))], "node-groups")["shapes"][0]["price"]

    whole = {"product": "NVIDIA A100-SXM4-40GB", "memoryMiB": 40960}
    instances = [{"uuid": f"MIG-{i}", "profile": "1g.5gb", "memoryMiB": 4864} for i in range(7)]
    assert price(whole | {"mig": instances}) == price(whole) < price(whole, whole)
