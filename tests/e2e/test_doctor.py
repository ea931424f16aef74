"""kerf doctor on a real API server. The tests of tests/tools/operate have each rule's cases."""

import json

import pytest

from local_cluster.processes import eventually
from support.cluster import claims
from support.cluster.objects import node, pod
from support.node.agent_claims import SLICES

KERF_PODS = "/api/v1/namespaces/kerf-system/pods"


@pytest.fixture
def doctor(cluster, kerf):
    """Gives the findings as lines of "STATUS CHECK: MESSAGE REMEDY"."""

    def run(*flags, status, config=None):
        config = config or cluster.admin_config
        report = json.loads(
            kerf("doctor", "--kubeconfig", config, "-ojson", *flags, status=status).stdout
        )
        assert report["version"] == 1 and (report["failures"] > 0) == (status == 1)
        return ["{status} {check}: {message} {remedy}".format(**one) for one in report["findings"]]

    return run


def has(findings, start, words=""):
    return any(line.startswith(start) and words in line for line in findings)


def gpu_node(name):
    one = node(name, ["T4"])
    one["metadata"]["labels"] = {"nvidia.com/gpu.present": "true"}
    return one


def test_before_the_install(cluster, doctor, account, kerf):
    cluster.create(gpu_node("a"))
    findings = doctor("-n", "elsewhere", status=0)
    assert has(findings, "ok install", "not yet") and has(findings, "ok rights")
    assert all(line.startswith("ok") for line in findings), findings

    folder = [{"name": "plugins", "hostPath": {"path": "/var/lib/kubelet/device-plugins"}}]
    cluster.create(pod("nvidia-device-plugin-x", nodeName="a", volumes=folder))
    cluster.kubectl("create", "namespace", "locked")
    cluster.kubectl("label", "namespace", "locked", "pod-security.kubernetes.io/enforce=baseline")
    text = kerf("doctor", "--kubeconfig", cluster.admin_config, "-n", "locked", status=1).stdout
    assert "fix: kubectl label --overwrite namespace locked" in text
    assert "default/nvidia-device-plugin-x" in text
    assert text.endswith("1 failure, 1 warning and 0 skipped checks.\n")

    findings = doctor("-n", "elsewhere", status=1, config=account()[1])
    assert has(findings, "failure rights", "create customresourcedefinitions.apiextensions.k8s.io")
    assert has(findings, "failure install", "HTTP 403") and has(findings, "skipped pod-security")


@pytest.mark.parametrize("own, other", [("nvidia", "amd"), ("amd", "nvidia")])
def test_only_the_dra_driver_of_the_nodes_vendor_is_a_rival(cluster, doctor, own, other):
    one = node("a", ["T4"])
    one["metadata"]["labels"] = {f"{own}.com/gpu.present": "true"}
    one["metadata"].pop("annotations", None)
    try:
        cluster.create(one, claims.resource_slice(f"gpu.{other}.com", "a", []))
        assert has(doctor("-n", "elsewhere", status=0), "ok rivals")
        cluster.create(claims.resource_slice(f"gpu.{own}.com", "a", []))
        findings = doctor("-n", "elsewhere", status=0)
        assert has(findings, "warning rivals", f"the DRA driver gpu.{own}.com")
    finally:
        cluster.call("DELETE", SLICES)


def test_after_the_install(cluster, doctor, start_webhook, start_scheduler):
    webhook = start_webhook()
    cluster.create(gpu_node("a"))
    findings = doctor(status=1)
    assert has(findings, "ok rights") and has(findings, "ok crds") and has(findings, "ok webhook")
    assert has(findings, "failure scheduler", "no leader")
    assert has(findings, "failure agent", "On a, no agent runs")

    start_scheduler("--lease-seconds=15").await_log("leading")
    daemons = cluster.call("GET", "/apis/apps/v1/namespaces/kerf-system/daemonsets/kerf-agent")
    agent = daemons["spec"]["template"]
    agent["metadata"]["name"], agent["spec"]["nodeName"] = "agent-on-a", "a"
    cluster.call("POST", KERF_PODS, agent)
    ready = {"status": {"conditions": [{"type": "Ready", "status": "True"}]}}
    cluster.call("PATCH", f"{KERF_PODS}/agent-on-a/status", ready)
    try:
        findings = doctor(status=0)
        assert all(line.startswith("ok") for line in findings), findings
        assert not cluster.pods(), "the dry run left a pod"

        webhook.kill()
        cluster.kubectl("delete", "clusterrolebinding", "kerf-agent")
        findings = eventually(
            lambda: has(found := doctor(status=1), "failure rights") and found, "the lost rights"
        )
        assert has(findings, "failure rights", "kerf-agent lacks: get nodes, list nodes")
        assert has(findings, "failure webhook", "cannot call the webhook")
    finally:
        cluster.call("DELETE", f"{KERF_PODS}/agent-on-a?gracePeriodSeconds=0")
