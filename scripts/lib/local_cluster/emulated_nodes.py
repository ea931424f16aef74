"""Nodes that exist only on the API server, and a stand-in for their kubelets."""

import json
from datetime import datetime, timezone

from local_cluster.control_plane import ControlPlane, Object

# A product, its MiB, and the name under which the agent would offer it.
A100 = ("NVIDIA A100-SXM4-40GB", 40960, "a100-sxm4-40gb")
T4 = ("Tesla T4", 15360, "t4")
RTX_3090 = ("NVIDIA GeForce RTX 3090", 24576, "3090")
RTX_3070 = ("NVIDIA GeForce RTX 3070", 8192, "3070")


def emulated_node(name: str, cards: list[tuple[str, int, str]], zone: str) -> Object:
    capacity = {"cpu": "64", "memory": "512Gi", "pods": "110", "ephemeral-storage": "1Ti"}
    capacity |= {"nvidia.com/gpu": str(len(cards)), "kerf.dev/gpu-milli": str(1000 * len(cards))}
    capacity |= {f"nvidia.com/gpu-{card[2]}": str(cards.count(card)) for card in cards}
    gpus = [
        {"index": index, "uuid": f"GPU-{name}-{index}", "product": product, "memoryMiB": memory}
        for index, (product, memory, _) in enumerate(cards)
    ]
    inventory = {"version": 1, "emulated": True, "gpus": gpus}
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {
            "name": name,
            "labels": {"kubernetes.io/hostname": name, "topology.kubernetes.io/zone": zone},
            "annotations": {"kerf.dev/inventory": json.dumps(inventory)},
        },
        "status": {"capacity": capacity, "conditions": [{"type": "Ready", "status": "True"}]},
    }


def emulated_slice(node: Object) -> Object:
    """Its GPUs for claims, with the attributes that the inventory gives."""
    name = node["metadata"]["name"]
    models = {product: model for product, _, model in (A100, T4, RTX_3090, RTX_3070)}
    devices = [
        {
            "name": gpu["uuid"].lower(),
            "attributes": {
                "type": {"string": "gpu"},
                "uuid": {"string": gpu["uuid"]},
                "productName": {"string": gpu["product"]},
                "model": {"string": models[gpu["product"]]},
                "index": {"int": gpu["index"]},
                "healthy": {"bool": True},
                "heldByPlugin": {"bool": False},
            },
            "capacity": {"memory": {"value": f"{gpu['memoryMiB']}Mi"}},
        }
        for gpu in json.loads(node["metadata"]["annotations"]["kerf.dev/inventory"])["gpus"]
    ]
    pool = {"name": name, "generation": 1, "resourceSliceCount": 1}
    return {
        "apiVersion": "resource.k8s.io/v1",
        "kind": "ResourceSlice",
        "metadata": {"name": name},
        "spec": {"driver": "gpu.kerf.dev", "nodeName": name, "pool": pool, "devices": devices},
    }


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
