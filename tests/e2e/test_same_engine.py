"""The live scheduler makes the simulator's decisions."""

import csv

import pytest

from support.cluster import objects
from local_cluster.processes import eventually
from support.project import read_csv


def host_of(row):
    return {"cpu": f"{row['cpu_milli']}m", "memory": f"{row['memory_mib']}Mi"}


def node_of(row):
    return objects.node(row["sn"], [row["model"]] * int(row["gpu"]), **host_of(row))


def pod_of(row):
    milli = int(row["gpu_milli"])
    gpus = {"milli": milli} if milli < 1000 else {"gpus": int(row["num_gpu"])}
    return objects.pod(row["name"], models=row["gpu_spec"], limits=host_of(row), **gpus)


def simulated(kerf, tmp_path, *flags):
    kerf("simulate", *flags, "--placements", "placements.csv")
    return {row["pod"]: (row["node"], row["gpus"]) for row in read_csv(tmp_path / "placements.csv")}


def settled(cluster):
    """Every pod's placement, once each is bound or has been told why not."""

    def look():
        pods = cluster.pods()
        decided = all(
            "nodeName" in pod["spec"] or objects.why_waiting(pod) for pod in pods.values()
        )
        return decided and {name: objects.placement(pod) for name, pod in pods.items()}

    return eventually(look, "a decision on every pod", 300)


@pytest.mark.long
def test_on_the_production_trace(kerf, cluster, start_scheduler, openb, tmp_path):
    nodes, mix = openb / "openb_node_list_gpu_node.csv", openb / "openb_pod_list_gpuspec33.csv"
    pods = read_csv(mix)[:4000]
    with open(tmp_path / "pods.csv", "w", newline="") as file:
        writer = csv.DictWriter(file, pods[0].keys())
        writer.writeheader()
        writer.writerows(pods)
    flags = ("--policy", "fgd", "--mix", mix)
    expected = simulated(kerf, tmp_path, "--nodes", nodes, "--pods", "pods.csv", *flags)
    assert sum(node != "" for node, _ in expected.values()) > 3000
    assert ("", "") in expected.values()

    # The simulator has no clock, and a slow run would keep room for the first pod that waits.
    flags += ("--keep-room-after", "never")
    assert len(read_csv(nodes)) == 1213
    cluster.create_at_once(map(node_of, read_csv(nodes)))
    # One quarter comes by list and the rest by watch, with a kill and a new list between.
    cluster.create(*map(pod_of, pods[:1000]))
    first = start_scheduler(*flags)
    cluster.create(*map(pod_of, pods[1000:2500]))
    settled(cluster)
    first.kill()
    start_scheduler(*flags)
    cluster.create(*map(pod_of, pods[2500:]))
    assert settled(cluster) == expected


@pytest.mark.parametrize(
    "policy",
    [
        "kerf",
        "fgd",
        *(pytest.param(one, marks=pytest.mark.long) for one in ("gpu-clustering", "random")),
    ],
)
def test_on_what_kubectl_prints(kerf, cluster, start_scheduler, tmp_path, policy):
    kerf("generate", "--nodes", 25, "--pods", 220, "--format", "yaml")
    cluster.kubectl("create", "-f", tmp_path / "nodes.yaml", "-f", tmp_path / "pods.yaml")
    (tmp_path / "nodes").write_text(cluster.kubectl("get", "nodes", "-o", "json"))
    (tmp_path / "pods").write_text(
        cluster.kubectl("get", "pods", "-o", "yaml", "--show-managed-fields")
    )
    # The scheduler sees all the pods at once, and `kerf` in the simulator only one after another.
    flags = ("--policy", policy, *(("--mix", tmp_path / "pods") if policy == "kerf" else ()))
    expected = simulated(kerf, tmp_path, "--nodes", "nodes", "--pods", "pods", *flags)
    assert len(expected) == 220

    start_scheduler(*flags)
    assert settled(cluster) == expected
