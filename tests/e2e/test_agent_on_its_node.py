"""The agent writes to a real API server, with the token that its pod would have."""

import json

import pytest

from support.node.agent_fixtures import WORKSTATION
from local_cluster.control_plane import NODES
from support.cluster.objects import node, pod
from local_cluster.processes import eventually


@pytest.fixture
def token(cluster):
    mine = node("mine")
    mine["metadata"]["labels"] = {"zone": "a", "gpu.kerf.dev/t4.count": "8"}
    cluster.create(mine, node("other"))
    token = cluster.agent_token("mine")
    patch = {"metadata": {"labels": {"probe": "x"}}}
    eventually(
        lambda: cluster.send("PATCH", f"{NODES}/other?dryRun=All", patch, token)[0] == 422,
        "the policy",
    )
    return token


def test_the_node_is_described_and_its_labels_hold_still(cluster, token, machine, start_scheduler):
    config = cluster.kubeconfig(machine.folder / "kubeconfig", {"token": token})
    machine.start(f"--model-resources split --kubeconfig {config}", NODE_NAME="mine")

    def labels_when(health):
        metadata = cluster.call("GET", f"{NODES}/mine")["metadata"]
        gpus = json.loads(metadata["annotations"]["kerf.dev/inventory"])["gpus"]
        return [gpu["healthy"] for gpu in gpus] == health and metadata["labels"]

    labels = eventually(lambda: labels_when([True] * 4), "the inventory")
    assert "gpu.kerf.dev/t4.count" not in labels
    assert (
        labels.items()
        >= {
            "zone": "a",
            "nvidia.com/gpu.product": "NVIDIA-GeForce-RTX-3070",
            "nvidia.com/gpu.count": "3",
            "nvidia.com/cuda.driver-version.major": "550",
            "gpu.kerf.dev/3090.memory": "24576",
            "gpu.kerf.dev/3090.family": "ampere",
        }.items()
    )

    machine.set_gpus([WORKSTATION[3], WORKSTATION[0]])
    assert eventually(lambda: labels_when([True, False, False, True]), "the faults") == labels
    eventually(lambda: "GpuUnhealthy" in cluster.kubectl("describe", "node/mine"), "an event")

    # Kerf's scheduler reads from the inventory what is healthy, and under which names.
    start_scheduler()
    cluster.create(pod("any", gpus=1), pod("two", limits={"nvidia.com/gpu-3070": 2}))
    cluster.await_reason("any", "no node offers such a GPU")
    cluster.await_reason("two", "Can never fit")


def test_the_clique_label_appears_once_the_fabric_is_up(cluster, token, machine):
    uuid = "0a1b2c3d-0000-4000-8000-00000000000f"

    def labels():
        return cluster.call("GET", f"{NODES}/mine")["metadata"]["labels"]

    def set_fabric(ready):
        fabric = {"clusterUuid": uuid, "cliqueId": 7, "ready": ready}
        machine.set_gpus([gpu | {"fabric": fabric} for gpu in WORKSTATION])

    set_fabric(False)
    config = cluster.kubeconfig(machine.folder / "kubeconfig", {"token": token})
    machine.start(f"--kubeconfig {config}", NODE_NAME="mine")
    eventually(lambda: "nvidia.com/gpu.count" in labels(), "the labels")
    assert "nvidia.com/gpu.clique" not in labels()
    set_fabric(True)
    eventually(lambda: labels().get("nvidia.com/gpu.clique") == f"{uuid}.7", "the clique")


def test_an_agent_may_change_only_its_own_parts_of_its_own_node(cluster, token):
    def status(name, **patch):
        return cluster.send("PATCH", f"{NODES}/{name}", patch, token)[0]

    ours = {"labels": {"nvidia.com/gpu.count": "1"}, "annotations": {"kerf.dev/inventory": "{}"}}
    assert status("mine", metadata=ours) == 200
    assert status("other", metadata=ours) == 422
    assert status("mine", metadata={"labels": {"zone": None}}) == 422
    assert status("mine", metadata={"labels": {"node-role.kubernetes.io/control-plane": ""}}) == 422
    assert status("mine", metadata={"annotations": {"example.com/owner": "me"}}) == 422
    assert status("mine", metadata={"finalizers": ["example.com/hold"]}) == 422
    assert status("mine", spec={"unschedulable": True}) == 422
    assert status("mine/status", status={"capacity": {"cpu": "999"}}) == 403
    event = {"metadata": {"name": "forged"}, "involvedObject": {"kind": "Node", "name": "other"}}
    assert cluster.send("POST", "/api/v1/namespaces/default/events", event, token)[0] == 422
