"""The policies that model kube-scheduler allocate as much as the real one."""

import json
import random
from statistics import mean

import pytest

from local_cluster.control_plane import PODS
from local_cluster.processes import eventually
from support.cluster.claims import plain_node
from support.cluster.objects import pod, why_waiting

NODES, GPUS = 150, 8
GPU = "nvidia.com/gpu"
SEEDS = range(1, 4)


def gpu_node(number):
    made = plain_node(f"n{number:03}", cpu="96", memory="768Gi")
    made["status"]["capacity"][GPU] = str(GPUS)
    return made


def workload(seed):
    """Whole-GPU pods that ask for all GPUs together."""
    dice, pods, left = random.Random(seed), [], NODES * GPUS
    while left > 0:
        gpus = dice.choices([1, 2, 4, 8], [50, 20, 15, 15])[0]
        limits = {"cpu": gpus * dice.randint(2, 10), "memory": f"{gpus * dice.randint(16, 80)}Gi"}
        pods.append(pod(f"p{len(pods):04}", gpus, limits=limits, schedulerName="default-scheduler"))
        left -= gpus
    return pods


def start_real(cluster, policy, tmp_path):
    resources = [{"name": name, "weight": 1} for name in ("cpu", "memory", GPU)]
    strategy = {"scoringStrategy": {"type": "MostAllocated", "resources": resources}}
    packs = policy == "kube-most-allocated"
    config = {
        "apiVersion": "kubescheduler.config.k8s.io/v1",
        "kind": "KubeSchedulerConfiguration",
        "clientConnection": {"kubeconfig": str(cluster.admin_config), "qps": 5000, "burst": 5000},
        "profiles": [{"pluginConfig": [{"name": "NodeResourcesFit", "args": strategy}] * packs}],
    }
    (tmp_path / "config.json").write_text(json.dumps(config))
    cluster.start_stock("kube-scheduler", f"--config={tmp_path / 'config.json'}")


def really_allocated(cluster, pods):
    for one in pods:
        cluster.call("POST", PODS, one)

    def decided():
        listed = cluster.pods().values()
        return all("nodeName" in one["spec"] or why_waiting(one) for one in listed) and listed

    listed = eventually(decided, "every pod", 120, every=1)
    bound = [one for one in listed if "nodeName" in one["spec"]]
    cluster.call("DELETE", PODS, {"gracePeriodSeconds": 0})
    gpus = sum(int(one["spec"]["containers"][0]["resources"]["limits"][GPU]) for one in bound)
    return 100 * gpus / (NODES * GPUS)


@pytest.mark.parametrize("policy", ["kube-scheduler", "kube-most-allocated"])
@pytest.mark.long
def test_it_is_within_two_points_of_the_real_one(cluster, kerf, tmp_path, policy):
    nodes = [gpu_node(number) for number in range(NODES)]
    cluster.create(*nodes)
    start_real(cluster, policy, tmp_path)
    (tmp_path / "nodes.json").write_text(json.dumps(nodes))
    real, simulated = [], []
    for seed in SEEDS:
        (tmp_path / "pods.json").write_text(json.dumps(workload(seed)))
        files = ["--nodes", "nodes.json", "--pods", "pods.json"]
        output = kerf("simulate", *files, "--policy", policy, "-o", "json").stdout
        simulated.append(json.loads(output)["runs"][0]["end"]["allocated_percent"])
        real.append(really_allocated(cluster, workload(seed)))
    print(f"{policy}: real {real}, simulated {simulated}")
    assert mean(simulated) == pytest.approx(mean(real), abs=2)
