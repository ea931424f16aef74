"""The scheduler and a volume that has to be provisioned."""

from local_cluster.control_plane import collection_of
from local_cluster.processes import eventually
from support.cluster.objects import node, pod
from support.cluster.parity_cases import made

VOLUME_CLAIMS = "/api/v1/namespaces/default/persistentvolumeclaims"


def test_a_pod_is_nominated_while_its_volume_is_provisioned(cluster, start_scheduler):
    storage = made("StorageClass", "slow", "storage.k8s.io/v1")
    storage |= {"provisioner": "disks.test", "volumeBindingMode": "WaitForFirstConsumer"}
    size = {"requests": {"storage": "1Gi"}}
    spec = {"storageClassName": "slow", "accessModes": ["ReadWriteOnce"], "resources": size}
    cluster.create(node("a", ["T4"]), storage)
    cluster.call("POST", VOLUME_CLAIMS, {"metadata": {"name": "scratch"}, "spec": spec})
    path = f"{VOLUME_CLAIMS}/scratch"
    try:
        start_scheduler()
        volumes = [{"name": "v", "persistentVolumeClaim": {"claimName": "scratch"}}]
        cluster.create(pod("p", gpus=1, volumes=volumes))
        eventually(lambda: cluster.call("GET", path)["metadata"].get("annotations"), "a node")
        assert cluster.pod("p")["status"]["nominatedNodeName"] == "a"
        assert "nodeName" not in cluster.pod("p")["spec"]

        cluster.call("DELETE", path)
        eventually(lambda: not cluster.pod("p")["status"].get("nominatedNodeName"), "it to end")
    finally:
        cluster.send("DELETE", path)
        cluster.send("PATCH", path, {"metadata": {"finalizers": None}})
        cluster.call("DELETE", f"{collection_of(storage)}/slow")
