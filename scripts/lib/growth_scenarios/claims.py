"""Scenarios in which each pod brings objects of its own: claims, volumes or a reservation."""

from typing import Any

from growth_scenarios.manifests import (
    GPU,
    GPUS_PER_NODE,
    HOST,
    Object,
    cluster,
    containers,
    manifest,
    pod,
    replicas,
)
from growth_scenarios.scenario import Scenario, at_most, each, some_wait, start_within

DRA = "resource.k8s.io/v1"
STORAGE = "storage.k8s.io/v1"
GPU_DRIVER = "gpu.nvidia.com"
DISK_DRIVER = "disk.example.com"
DISK = {"accessModes": ["ReadWriteOnce"], "storageClassName": "disks"}


def _gpu_slice(node: str) -> Object:
    devices = [
        {
            "name": f"gpu-{i}",
            "attributes": {
                "type": {"string": "gpu"},
                "uuid": {"string": f"GPU-{node}-{i}"},
                "productName": {"string": "NVIDIA A100-SXM4-80GB"},
            },
            "capacity": {"memory": {"value": "80Gi"}},
        }
        for i in range(GPUS_PER_NODE)
    ]
    pool = {"name": node, "generation": 1, "resourceSliceCount": 1}
    spec = {"driver": GPU_DRIVER, "nodeName": node, "pool": pool, "devices": devices}
    return manifest(DRA, "ResourceSlice", node, spec=spec)


def _selectors(expression: str) -> list[Object]:
    return [{"cel": {"expression": expression}}]


def resource_claims(n: int) -> Scenario:
    """N nodes with ResourceSlices, and 3N pods that each claim 2 GPUs, a third by a template."""
    large = f"device.capacity['{GPU_DRIVER}'].memory.isGreaterThan(quantity('32Gi'))"
    request = {"deviceClassName": GPU_DRIVER, "count": 2, "selectors": _selectors(large)}
    claim = {"devices": {"requests": [{"name": "gpus", "exactly": request}]}}
    device_class = {"selectors": _selectors(f"device.driver == '{GPU_DRIVER}'")}
    objects = [
        manifest(DRA, "DeviceClass", GPU_DRIVER, spec=device_class),
        manifest(DRA, "ResourceClaimTemplate", "two-gpus", spec={"spec": claim}),
        *(_gpu_slice(f"node-{i}") for i in range(n)),
    ]
    for i in range(3 * n):
        source = {"resourceClaimTemplateName": "two-gpus"}
        if i % 3 > 0:
            source = {"resourceClaimName": f"gpus-{i}"}
            objects.append(manifest(DRA, "ResourceClaim", f"gpus-{i}", spec=claim))
        objects.append(pod("job", i, {"cpu": 1}, resourceClaims=[{"name": "gpus", **source}]))
    return Scenario(cluster(n, gpus=0), objects, [start_within(0), at_most(4, HOST)])


def _volume(index: int, **spec: Any) -> Object:
    spec |= DISK | {"capacity": {"storage": "100Gi"}}
    return manifest("v1", "PersistentVolume", f"volume-{index}", spec=spec)


def _local_volume(index: int, node: int) -> Object:
    on_node = {"matchExpressions": [{"key": HOST, "operator": "In", "values": [f"node-{node}"]}]}
    affinity = {"required": {"nodeSelectorTerms": [on_node]}}
    return _volume(index, local={"path": f"/disks/{index}"}, nodeAffinity=affinity)


def _pod_with_claim(index: int, volume: Object | None = None) -> list[Object]:
    """Returns a pod and its PersistentVolumeClaim, which it binds to `volume` if there is one."""
    name = f"data-{index}"
    spec = DISK | {"resources": {"requests": {"storage": "50Gi"}}}
    claim = manifest("v1", "PersistentVolumeClaim", name, spec=spec)
    if volume:
        claim["spec"]["volumeName"] = volume["metadata"]["name"]
        volume["spec"]["claimRef"] = {"namespace": "default", "name": name}
        claim["status"] = volume["status"] = {"phase": "Bound"}
    mounted = [{"name": "data", "persistentVolumeClaim": {"claimName": name}}]
    return [claim, pod("db", index, {GPU: 1}, volumes=mounted)]


def bound_volumes(n: int) -> Scenario:
    """N nodes and 4N pods, each with a claim that is bound to a local volume."""
    objects = []
    for i in range(4 * n):
        volume = _local_volume(i, node=i % n)
        objects += [volume, *_pod_with_claim(i, volume)]
    on_its_node = each("db", "be with its volume", lambda run: run.node == run.index % n)
    return Scenario(cluster(n), objects, [start_within(0), on_its_node])


def unbound_volumes(n: int) -> Scenario:
    """N nodes with 4 free local volumes each, and 4N pods whose claims wait for a consumer."""
    fields = {
        "provisioner": "kubernetes.io/no-provisioner",
        "volumeBindingMode": "WaitForFirstConsumer",
    }
    objects = [manifest(STORAGE, "StorageClass", "disks", **fields)]
    for i in range(4 * n):
        objects += [_local_volume(i, node=i % n), *_pod_with_claim(i)]
    return Scenario(cluster(n), objects, [start_within(0), at_most(4, HOST)])


def attachments(n: int) -> Scenario:
    """N nodes that can attach 4 volumes and have one attached, and 3N pods with a volume each."""
    volumes = [
        _volume(i, csi={"driver": DISK_DRIVER, "volumeHandle": f"disk-{i}"}) for i in range(4 * n)
    ]
    objects = list(volumes)
    for i in range(n):
        node = f"node-{i}"
        driver = {"name": DISK_DRIVER, "nodeID": node, "allocatable": {"count": 4}}
        source = {"persistentVolumeName": f"volume-{3 * n + i}"}
        attached = {"attacher": DISK_DRIVER, "nodeName": node, "source": source}
        objects.append(manifest(STORAGE, "CSINode", node, spec={"drivers": [driver]}))
        objects.append(manifest(STORAGE, "VolumeAttachment", node, spec=attached))
    for i in range(3 * n):
        objects += _pod_with_claim(i, volumes[i])
    return Scenario(cluster(n), objects, [start_within(0), at_most(3, HOST)])


def reservations(n: int) -> Scenario:
    """N nodes, half held by 2N reservations. Their owners come after 3N pods that want the room."""
    template = {"spec": {"containers": containers({GPU: 2})}}
    objects = replicas("batch", 3 * n, {GPU: 2})
    for i in range(2 * n):
        labels = {"booking": str(i)}
        by_name_or_label = ({"pod": f"owner-{i}"}, {"labelSelector": {"matchLabels": labels}})
        spec = {"owners": [by_name_or_label[i % 2]], "template": template, "lifetime": "0s"}
        objects.append(manifest("kerf.dev/v1alpha1", "Reservation", f"booking-{i}", spec=spec))
        objects.append(pod("owner", i, {GPU: 2}, arrives=60, runs=600, labels=labels))
    return Scenario(cluster(n), objects, [start_within(0, "owner"), some_wait])
