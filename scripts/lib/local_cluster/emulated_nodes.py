"""Nodes that exist only on the API server, and a stand-in for their kubelets.

What they report of their GPUs comes from the agent's own code, which kerf-emulated-nodes runs.
"""

import functools
import json
import subprocess
import threading
from collections.abc import Iterable
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from local_cluster.control_plane import ControlPlane, Object
from local_cluster.processes import Daemon

EMULATOR = Path(__file__).resolve().parents[3] / "build/lib/kerf/kerf-emulated-nodes"
# On a node that follows its pods. With the value "dra", its ResourceSlices are published too.
EMULATE = "kerf.dev/emulate"

# Each as in an emulation file.
A100 = {"product": "NVIDIA A100-SXM4-40GB", "memoryMiB": 40960, "computeCapability": "8.0"}
T4 = {"product": "Tesla T4", "memoryMiB": 15360, "computeCapability": "7.5"}
RTX_3090 = {"product": "NVIDIA GeForce RTX 3090", "memoryMiB": 24576, "computeCapability": "8.6"}
RTX_3070 = {"product": "NVIDIA GeForce RTX 3070", "memoryMiB": 8192, "computeCapability": "8.6"}

_one_question_at_a_time = threading.Lock()


@functools.cache
def _emulator() -> "subprocess.Popen[str]":
    """It ends when this program does, as its input is closed then."""
    return subprocess.Popen([EMULATOR], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def _ask(question: Object) -> Any:
    with _one_question_at_a_time:
        process = _emulator()
        assert process.stdin and process.stdout
        print(json.dumps(question), file=process.stdin, flush=True)
        return json.loads(process.stdout.readline())


def describe(name: str, cards: Iterable[Object]) -> Any:
    """The inventory, labels, capacity and slices that an agent would publish of an empty node."""
    gpus = [{"uuid": f"GPU-{name}-{index}", **card} for index, card in enumerate(cards)]
    return _ask({"name": name, "gpus": gpus})


def node_with_agent(name: str, cards: list[Object], host: dict[str, str]) -> Object:
    """An empty node. `host` is its capacity of all but GPUs."""
    agent = describe(name, cards)
    notes = {"kerf.dev/inventory": agent["inventory"]} | ({EMULATE: "plugin"} if cards else {})
    gpus = {resource: str(count) for resource, count in agent["capacity"].items()}
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": agent["labels"], "annotations": notes},
        "status": {"capacity": host | gpus},
    }


def emulated_node(name: str, cards: list[Object], zone: str, dra: bool = False) -> Object:
    host = {"cpu": "64", "memory": "512Gi", "pods": "110", "ephemeral-storage": "1Ti"}
    node = node_with_agent(name, cards, host)
    node["metadata"]["labels"] |= {"kubernetes.io/hostname": name}
    node["metadata"]["labels"] |= {"topology.kubernetes.io/zone": zone}
    node["status"]["conditions"] = [{"type": "Ready", "status": "True"}]
    if dra:
        node["metadata"]["annotations"][EMULATE] = "dra"
    return node


def play_the_agents(plane: ControlPlane) -> Daemon:
    """Keeps the allocatable, holders and slices of emulated nodes true to the pods on them."""
    return Daemon([EMULATOR, plane.admin_config], plane.folder / "emulated-nodes.log")


def with_agents_reports(objects: list[Object]) -> list[Object]:
    """The same for a cluster in a file: each emulated node as it would be with the pods on it."""
    patches = _ask({"objects": objects})

    def patched(node: Object) -> Object:
        metadata, status = node["metadata"], node["status"]
        patch = patches[metadata["name"]]
        notes = metadata["annotations"] | patch["metadata"]["annotations"]
        amounts = status.get("allocatable", status["capacity"]) | patch["status"]["allocatable"]
        return node | {
            "metadata": metadata | {"annotations": notes},
            "status": status | {"allocatable": amounts},
        }

    return [
        patched(one) if one.get("kind") == "Node" and one["metadata"]["name"] in patches else one
        for one in objects
    ]


def play_the_kubelets(plane: ControlPlane) -> None:
    """Reports bound pods as running, and finishes the deletion of those that are terminating."""
    now = datetime.now(timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")
    for pod in plane.call("GET", "/api/v1/pods?fieldSelector=spec.nodeName!=")["items"]:
        metadata = pod["metadata"]
        path = f"/api/v1/namespaces/{metadata['namespace']}/pods/{metadata['name']}"
        if "deletionTimestamp" in metadata:
            options = {"gracePeriodSeconds": 0, "preconditions": {"uid": metadata["uid"]}}
            plane.send("DELETE", path, options)
        elif pod["status"]["phase"] == "Pending":
            running = {"ready": True, "restartCount": 0, "state": {"running": {"startedAt": now}}}
            status = {
                "phase": "Running",
                "startTime": now,
                "conditions": [{"type": "Ready", "status": "True", "lastTransitionTime": now}],
                "containerStatuses": [
                    {"name": container["name"], "image": container["image"], **running}
                    for container in pod["spec"]["containers"]
                ],
            }
            plane.send("PATCH", f"{path}/status", {"status": status})
