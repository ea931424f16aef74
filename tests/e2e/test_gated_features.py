"""Features of DRA that later versions of Kubernetes turn on, here behind their feature gates."""

import json

import pytest

from local_cluster.control_plane import PODS, collection_of
from local_cluster.processes import eventually
from support.cluster import claims
from support.cluster.claims import CLAIMS, claim, claiming_pod, request
from support.cluster.cluster_fixtures import running_cluster
from support.cluster.objects import pod

pytestmark = pytest.mark.long

GATES = ["DRADeviceBindingConditions", "DRADeviceTaints", "DRAExtendedResource"]
RULES_API = "resource.k8s.io/v1alpha3"


@pytest.fixture(scope="module")
def plane():
    with running_cluster(GATES) as plane:
        # No alpha version of an API is served unless it is asked for.
        plane.api_server.kill()
        plane.gate_flags.append(f"--runtime-config={RULES_API}=true")
        plane.start_api_server()
        yield plane


def publish(cluster, driver, *devices):
    cluster.create(
        claims.plain_node("a"),
        claims.device_class(driver, f"device.driver == '{driver}'"),
        claims.resource_slice(driver, "a", list(devices)),
    )


def test_a_pod_is_bound_once_its_device_is_attached(cluster, start_scheduler):
    conditions = {"bindingConditions": ["Attached"], "bindingFailureConditions": ["Jammed"]}
    publish(cluster, "fabric.test", claims.device("far", **conditions))
    start_scheduler()
    cluster.create(claim("fabric", request(of="fabric.test")), claiming_pod("p", "fabric"))

    def status():
        return cluster.call("GET", f"{CLAIMS}/fabric")["status"]

    def report(condition):
        """As the driver's controller does."""
        true = {"type": condition, "status": "True", "reason": "Test", "message": "it says so"}
        true["lastTransitionTime"] = "2026-01-01T00:00:00Z"
        device = {"driver": "fabric.test", "pool": "a", "device": "far", "conditions": [true]}
        cluster.call("PATCH", f"{CLAIMS}/fabric/status", {"status": {"devices": [device]}})

    eventually(lambda: cluster.pod("p")["status"].get("nominatedNodeName") == "a", "a nomination")
    assert conditions.items() <= status()["allocation"]["devices"]["results"][0].items()
    assert "allocationTimestamp" in status()["allocation"]

    report("Jammed")
    eventually(lambda: {"allocation", "devices"} & status().keys() == {"allocation"}, "a retry")
    assert "nodeName" not in cluster.pod("p")["spec"]
    report("Attached")
    eventually(lambda: cluster.pod("p")["spec"].get("nodeName") == "a", "the pod to be bound")


def test_a_taint_rule_holds_until_it_is_deleted(cluster, start_scheduler):
    publish(cluster, "links.test", claims.device("eth"))
    taint = {"key": "repair", "effect": "NoSchedule"}
    rule = {"apiVersion": RULES_API, "kind": "DeviceTaintRule", "metadata": {"name": "repair"}}
    cluster.create(rule | {"spec": {"deviceSelector": {"driver": "links.test"}, "taint": taint}})
    start_scheduler()
    cluster.create(claim("link", request(of="links.test")), claiming_pod("p", "link"))
    cluster.await_reason("p", "Unschedulable")
    cluster.call("DELETE", f"{collection_of(rule)}/repair")
    eventually(lambda: cluster.pod("p")["spec"].get("nodeName") == "a", "the pod to be bound")


def test_the_webhook_leaves_gpus_that_a_device_class_serves(cluster, start_webhook):
    start_webhook()

    def scheduler_of(manifest):
        manifest["spec"]["schedulerName"] = "default-scheduler"
        reply = cluster.send("POST", f"{PODS}?dryRun=All", manifest)[1]
        return json.loads(reply)["spec"]["schedulerName"]

    eventually(lambda: scheduler_of(claiming_pod("p", "any", gpus=1)) == "kerf", "it to see v1")
    cards = claims.device_class("cards")
    cards["spec"]["extendedResourceName"] = "nvidia.com/gpu"
    cluster.create(cards)
    eventually(lambda: scheduler_of(pod("p", gpus=1)) == "default-scheduler", "it to see the class")
    assert scheduler_of(pod("p", milli=300)) == "kerf"
    cluster.call("DELETE", f"{collection_of(cards)}/cards")
    eventually(lambda: scheduler_of(pod("p", gpus=1)) == "kerf", "it to forget the class")
