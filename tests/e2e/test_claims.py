"""The scheduler and ResourceClaims, with Kubernetes' own controllers making and freeing them."""

import json
import re
import time

import pytest

from local_cluster.control_plane import PODS, collection_of
from local_cluster.processes import eventually
from support.cluster import claims
from support.node.agent_claims import SLICES
from support.cluster.claims import (
    A100,
    CLAIMS,
    RTX_3070,
    T4,
    claim,
    claiming_pod,
    kerf_node,
    request,
)
from support.cluster.dashboards import page_once_it_shows, start_dashboard
from support.cluster.objects import gang, job, pod, queue, reservation

TEMPLATES = f"/apis/{claims.API}/namespaces/default/resourceclaimtemplates"


@pytest.fixture
def cluster(cluster):
    cluster.start_stock("kube-controller-manager", "--controllers=resource-claim-controller")
    yield cluster
    for path in (PODS, CLAIMS, SLICES, TEMPLATES):
        cluster.call("DELETE", path, {"gracePeriodSeconds": 0})
    for one in cluster.call("GET", CLAIMS)["items"]:
        name = one["metadata"]["name"]
        cluster.send("PATCH", f"{CLAIMS}/{name}", {"metadata": {"finalizers": None}})


def stored(cluster, name):
    return cluster.call("GET", f"{CLAIMS}/{name}")


def devices_of(cluster, pod_name):
    """Once it is bound, of the claims that are reserved for it."""
    eventually(lambda: "nodeName" in cluster.pod(pod_name)["spec"], f"{pod_name} to be bound")
    return sorted(
        device
        for one in cluster.call("GET", CLAIMS)["items"]
        if pod_name in [user["name"] for user in one["status"].get("reservedFor", [])]
        for device in claims.allocated(one)
    )


def test_a_claim_a_model_request_and_a_share_never_meet_even_after_a_crash(
    cluster, start_scheduler
):
    cluster.create(*kerf_node("a", [RTX_3070] * 4))
    scheduler = start_scheduler()
    cluster.create(pod("share", milli=250), pod("whole", limits={"nvidia.com/gpu-3070": 1}))
    taken = {cluster.await_placement(name)[1] for name in ("share", "whole")}
    template = claims.claim_template("two", request(count=2, selectors=[claims.of_model("3070")]))
    cluster.create(template, claiming_pod("claimant", templates=["two"]))
    left = [f"a/gpu-{index}" for index in "0123" if index not in taken]
    assert devices_of(cluster, "claimant") == left

    scheduler.kill()
    start_scheduler()
    cluster.create(pod("late", gpus=1), claiming_pod("next", templates=["two"]))
    cluster.await_reason("late", "Unschedulable")
    cluster.await_reason("next", "Unschedulable")
    cluster.delete_pod("late")
    cluster.delete_pod("claimant")
    assert devices_of(cluster, "next") == left


def test_a_shared_claim_lasts_as_long_as_its_last_pod(cluster, start_scheduler):
    cluster.create(*kerf_node("a", [T4]), *kerf_node("b", [T4]), claim("common", request()))
    cluster.create(*(claiming_pod(name, "common") for name in ("one", "two", "three")))
    start_scheduler()
    (device,) = devices_of(cluster, "one")
    assert devices_of(cluster, "two") == devices_of(cluster, "three") == [device]
    assert {one["spec"]["nodeName"] for one in cluster.pods().values()} == {device[0]}
    cluster.create(pod("other", gpus=1), pod("waits", gpus=1))
    assert cluster.await_placement("other")[0] != device[0]
    for name in ("one", "two", "three"):
        cluster.await_reason("waits", "Unschedulable")
        cluster.delete_pod(name)
    assert cluster.await_placement("waits")[0] == device[0]
    assert not claims.results(stored(cluster, "common"))


def test_a_pod_says_what_it_lacks_and_starts_when_that_comes(cluster, start_scheduler):
    node, its_slice = kerf_node("a", [A100])
    cluster.create(node, claiming_pod("p", "mine"))
    beyond = request(selectors=["duration('1h') > duration('1m')"])
    cluster.create(claim("odd", beyond), claiming_pod("q", "odd"))
    start_scheduler()
    cluster.await_reason("p", 'There is no ResourceClaim "default/mine"')
    cluster.create(claim("mine", request()))
    cluster.await_reason("p", "no device suits")
    cluster.create(its_slice)
    assert devices_of(cluster, "p") == ["a/gpu-0"]
    cluster.await_reason("q", "duration")


def test_devices_that_a_waiting_pod_cannot_use_are_given_back(cluster, start_scheduler):
    cluster.create(*kerf_node("a", [T4], unschedulable=True), *kerf_node("b", [T4]))
    made = claim("stuck", request())
    made["metadata"]["finalizers"] = [claims.FINALIZER]
    cluster.create(made, claiming_pod("p", "stuck"))
    # As a scheduler leaves it that dies before the bind.
    result = {"request": "gpu", "driver": claims.KERF_DRIVER, "pool": "a", "device": "gpu-0"}
    user = {"resource": "pods", "name": "p", "uid": cluster.pod("p")["metadata"]["uid"]}
    allocation = {"devices": {"results": [result]}, "nodeSelector": claims.only_node("a")}
    status = {"allocation": allocation, "reservedFor": [user]}
    cluster.call("PATCH", f"{CLAIMS}/stuck/status", {"status": status})
    start_scheduler()
    assert devices_of(cluster, "p") == ["b/gpu-0"]


def test_a_gang_from_a_template_keeps_to_its_quota(cluster, teams, start_scheduler, kerf):
    teams.start_controllers()
    cluster.create(*kerf_node("a", [T4] * 4), *kerf_node("b", [T4] * 4))
    cluster.create(claims.claim_template("two", request(count=2)))
    member = gang("train", 3) | {"spec": claiming_pod("", templates=["two"])["spec"]}
    cluster.create(queue("default", limit={"nvidia.com/gpu": 5}), job("train", 3, member))
    start_scheduler()
    teams.await_all_waiting("train", 3, "limit")
    assert not any(map(claims.results, cluster.call("GET", CLAIMS)["items"]))

    cluster.kubectl("patch", "queue/default", "--type=merge", "-p", '{"spec":{"limit":null}}')
    teams.await_bound("train", 3)
    given = [device for name in cluster.pods() for device in devices_of(cluster, name)]
    assert len(set(given)) == 6
    top = kerf("top", "--kubeconfig", cluster.admin_config, "--output", "json")
    assert [row["allocated"] for row in json.loads(top.stdout)["models"]] == [6]


def test_a_claim_that_may_not_be_written_is_tried_ever_more_rarely(cluster, start_scheduler):
    rule = {"apiGroups": ["resource.k8s.io"], "apiVersions": ["*"], "operations": ["UPDATE"]}
    rules = {"resourceRules": [rule | {"resources": ["resourceclaims"]}]}
    policy = {"matchConstraints": rules, "validations": [{"expression": "false", "message": "no"}]}
    binding = {"policyName": "frozen", "validationActions": ["Deny"]}
    made = [
        {"apiVersion": "admissionregistration.k8s.io/v1", "kind": kind, "spec": spec}
        | {"metadata": {"name": "frozen"}}
        for kind, spec in (
            ("ValidatingAdmissionPolicy", policy),
            ("ValidatingAdmissionPolicyBinding", binding),
        )
    ]
    cluster.create(*made, *kerf_node("a", [T4]), claim("c", request()), claiming_pod("p", "c"))
    try:
        eventually(lambda: cluster.send("PATCH", f"{CLAIMS}/c", {"spec": {}})[0] == 422, "it")
        scheduler = start_scheduler()
        cluster.await_reason("p", "SchedulerError")
        time.sleep(1)
        assert scheduler.log().count("cannot write to a claim") < 10
    finally:
        for one in made:
            cluster.call("DELETE", f"{collection_of(one)}/frozen")
    assert devices_of(cluster, "p") == ["a/gpu-0"]


@pytest.mark.usefixtures("teams")  # It deletes the reservation.
def test_the_dashboard_shows_both_users_of_a_claim_and_counts_as_top_does(
    cluster, start_scheduler, kerf
):
    cluster.create(*kerf_node("a", [T4]), claim("shared", request()), claim("more", request()))
    start_scheduler()
    cluster.create(claiming_pod("one", "shared"), claiming_pod("two", "shared"))
    assert devices_of(cluster, "one") == devices_of(cluster, "two")
    cluster.create(claiming_pod("third", "more"), reservation("later", {"nvidia.com/gpu": 1}))
    url = start_dashboard(cluster, cluster.admin_config)

    page = page_once_it_shows(f"{url}/#node=a", "GPU 0")
    assert {"default/one", "default/two"} <= set(page.partition("GPU 0")[2].split())
    top = json.loads(kerf("top", "--kubeconfig", cluster.admin_config, "-o", "json").stdout)
    pods = "1 pod" if top["waiting_pods"] == 1 else f"{top['waiting_pods']} pods"
    assert top["waiting"] >= 1
    assert re.search(rf"\b{top['waiting']:g}\s+requested, with {pods} waiting", page)
