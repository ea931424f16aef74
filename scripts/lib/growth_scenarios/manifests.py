"""Builds the Kubernetes objects that the scenarios are made of."""

import time
from collections.abc import Iterable, Mapping
from typing import Any

Object = dict[str, Any]

GPU = "nvidia.com/gpu"
SHARE = "kerf.dev/gpu-milli"
HOST = "kubernetes.io/hostname"
RACK = "example.com/rack"
ZONE = "topology.kubernetes.io/zone"
POOL = "example.com/pool"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"

GPUS_PER_NODE = 8
NODES_PER_RACK = 20
NODES_PER_POOL = 4
ZONES = 5
DAY = 86_400
# Kerf takes a creation time of zero as none, so the scenarios start at this Unix time.
FIRST_SECOND = 1_800_000_000


def manifest(api: str, kind: str, name: str, **fields: Any) -> Object:
    return {"apiVersion": api, "kind": kind, "metadata": {"name": name}, **fields}


def node_labels(index: int) -> dict[str, str]:
    return {
        HOST: f"node-{index}",
        POOL: f"pool-{index // NODES_PER_POOL}",
        RACK: f"rack-{index // NODES_PER_RACK}",
        ZONE: f"zone-{index % ZONES}",
        "nvidia.com/gpu.product": "NVIDIA-A100-SXM4-80GB",
    }


def cluster(size: int, gpus: int = GPUS_PER_NODE) -> list[Object]:
    """Returns equal nodes. Without GPUs, they are for a DRA driver to publish devices on."""
    allocatable = {"cpu": 96, "memory": "1Ti", "pods": 110} | ({GPU: gpus} if gpus else {})
    nodes = []
    for index in range(size):
        node = manifest("v1", "Node", f"node-{index}", status={"allocatable": allocatable})
        node["metadata"]["labels"] = node_labels(index)
        nodes.append(node)
    return nodes


def containers(limits: Mapping[str, object]) -> list[Object]:
    return [{"name": "main", "image": "pause", "resources": {"limits": limits}}]


def pod(
    app: str,
    index: int,
    limits: Mapping[str, object],
    *,
    arrives: int = 0,
    runs: int = DAY,
    labels: Mapping[str, str] = {},
    **spec: Any,
) -> Object:
    """Returns the pod APP-INDEX, with the label `app`. Its times are in seconds."""
    made = manifest("v1", "Pod", f"{app}-{index}")
    made["metadata"] |= {
        "creationTimestamp": time.strftime("%FT%TZ", time.gmtime(FIRST_SECOND + arrives)),
        "labels": {"app": app, **labels},
        "annotations": {"kerf.dev/run-time": f"{runs}s"},
    }
    return made | {"spec": {"schedulerName": "kerf", "containers": containers(limits), **spec}}


def replicas(app: str, count: int, limits: Mapping[str, object], **options: Any) -> list[Object]:
    return [pod(app, index, limits, **options) for index in range(count)]


def as_gang(pods: Iterable[Object], within: str | None = None) -> list[Object]:
    """Makes the pods of one app a gang of that name, confined to one value of a node label."""
    members = list(pods)
    rules = {"kerf.dev/gang-size": str(len(members))}
    if within:
        rules["kerf.dev/gang-topology"] = within
    for metadata in (member["metadata"] for member in members):
        metadata["labels"]["kerf.dev/gang"] = metadata["labels"]["app"]
        metadata["annotations"] |= rules
    return members


def term(app: str, topology: str = HOST) -> Object:
    return {"labelSelector": {"matchLabels": {"app": app}}, "topologyKey": topology}


def one_per_node(app: str) -> Object:
    """Returns a pod's `affinity`."""
    return {"podAntiAffinity": {REQUIRED: [term(app)]}}


def preference(kind: str, app: str) -> Object:
    """Returns a pod's `affinity`. The kind is podAffinity or podAntiAffinity."""
    return {kind: {PREFERRED: [{"weight": 50, "podAffinityTerm": term(app)}]}}


def even_over(topology: str, app: str) -> list[Object]:
    """Returns a pod's `topologySpreadConstraints`."""
    return [term(app, topology) | {"maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}]
