import json
import re
import subprocess

import pytest

from local_cluster.processes import eventually
from support.project import KERF, ROOT


def manifests(*values, check=True):
    command = [ROOT / "scripts/manifests", *(f"--set={value}" for value in values)]
    return subprocess.run(command, check=check, capture_output=True, text=True)


def test_the_plain_manifests_are_the_charts():
    def objects(text):
        return sorted(text.split("---\n"))

    assert objects(manifests().stdout + "---\n") == objects(
        (ROOT / "deploy/kerf.yaml").read_text() + "---\n"
    )


@pytest.mark.parametrize(
    "value", ["scheduler.replicaz=1", "agent.modelResources=all", "webhook.url=x"]
)
def test_a_wrong_value_is_refused_by_name(value):
    result = manifests(value, check=False)
    assert result.returncode != 0 and re.split("[.=]", value)[1] in result.stderr


def test_the_chart_and_the_program_agree(kerf):
    schema = json.loads((ROOT / "deploy/chart/values.schema.json").read_text())
    policies = kerf("__complete", "scheduler", "--policy", "").stdout.split()[:-1]
    assert schema["properties"]["scheduler"]["properties"]["policy"]["enum"] == ["", *policies]
    version = kerf("--version").stdout.split()[1]
    assert f"appVersion: {version}\n" in (ROOT / "deploy/chart/Chart.yaml").read_text()


def test_the_agent_takes_the_daemonsets_arguments_and_config(plane, machine):
    plane.install_chart("webhook.enabled=false", "agent.config.flags.migStrategy=mixed")
    daemons = json.loads(plane.kubectl(*"-n kerf-system get daemonset kerf-agent -o json".split()))
    arguments = daemons["spec"]["template"]["spec"]["containers"][0]["args"]
    config = plane.kubectl(
        "-n=kerf-system", "get", "cm/kerf-agent", r"-o=jsonpath={.data.config\.yaml}"
    )
    flags = [
        one
        for one in arguments
        if not one.startswith(("--config-file", "--listen", "--kubelet-dir", "--host-root"))
    ]
    machine.change_gpu(0, mig=[{"profile": "1g.5gb"}])
    machine.start(" ".join(flags), config)
    machine.kubelet.await_counts({"gpu": 3, "gpu-3070": 3, "mig-1g.5gb": 1})


def test_the_deployments_pass_as_restricted_pods(plane):
    plane.kubectl("create", "namespace", "strict")
    plane.kubectl("label", "namespace", "strict", "pod-security.kubernetes.io/enforce=restricted")
    plane.install_chart("defrag.enabled=true", "scheduler.journalMiB=64")
    for part in ("scheduler", "webhook", "defrag"):
        path = f"/apis/apps/v1/namespaces/kerf-system/deployments/kerf-{part}"
        pod = {
            "metadata": {"name": part},
            "spec": plane.call("GET", path)["spec"]["template"]["spec"],
        }
        plane.call("POST", "/api/v1/namespaces/strict/pods?dryRun=All", pod)
    plane.install_chart("webhook.enabled=false")


def test_the_defrag_controller_runs_under_its_account(plane):
    plane.install_chart("webhook.enabled=false", "defrag.enabled=true", "defrag.every=1s")
    old = {"metadata": {"name": "old"}, "spec": {"pod": "gone", "node": "a"}}
    plane.create({"apiVersion": "kerf.dev/v1alpha1", "kind": "Migration", **old})
    controller = plane.run(plane.command_of("defrag", KERF), "defrag")
    controller.await_log("There is no such pod")
    assert controller.stop() == 0 and "cannot" not in controller.log()
    plane.kubectl("delete", "migration", "old")
    plane.install_chart("webhook.enabled=false")


def spec_of(plane, workload):
    found = json.loads(plane.kubectl("-n=kerf-system", "get", workload, "-o=json"))
    return found["spec"]["template"]["spec"]


def may(plane, part, verb, **resource):
    """Also of a kind that this server does not have."""
    spec = {
        "user": f"system:serviceaccount:kerf-system:kerf-{part}",
        "resourceAttributes": {"namespace": "kerf-system", "verb": verb, **resource},
    }
    path = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
    return plane.call("POST", path, {"spec": spec})["status"]["allowed"]


@pytest.fixture
def install(plane):
    yield plane.install_chart
    plane.install_chart("webhook.enabled=false")


def test_on_gke_critical_pods_have_a_quota_and_the_agent_finds_googles_driver(plane, install):
    install("platform=gke", "webhook.port=10250")
    quota = plane.kubectl(*"-n kerf-system get resourcequota/kerf-critical-pods -o json".split())
    (scope,) = json.loads(quota)["spec"]["scopeSelector"]["matchExpressions"]
    agent, webhook = spec_of(plane, "ds/kerf-agent"), spec_of(plane, "deploy/kerf-webhook")
    assert set(scope["values"]) == {agent["priorityClassName"], webhook["priorityClassName"]}
    assert "--nvidia-driver-root=/home/kubernetes/bin/nvidia" in agent["containers"][0]["args"]
    assert "--listen=:10250" in webhook["containers"][0]["args"]
    assert webhook["containers"][0]["ports"][0]["containerPort"] == 10250


def test_on_openshift_no_user_id_is_fixed_and_the_agent_may_be_privileged(plane, install):
    rule = {"apiGroups": ["security.openshift.io"], "resources": ["securitycontextconstraints"]}
    rule |= {"resourceNames": ["privileged"], "verbs": ["use"]}
    role = {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "rules": [rule]}
    plane.create(role | {"metadata": {"name": "system:openshift:scc:privileged"}})
    install("platform=openshift")
    assert "runAsUser" not in json.dumps(spec_of(plane, "deploy/kerf-scheduler"))
    use = {"group": rule["apiGroups"][0], "resource": rule["resources"][0], "name": "privileged"}
    eventually(lambda: may(plane, "agent", "use", **use), "the binding to hold")
    assert not may(plane, "scheduler", "use", **use)


def test_a_webhook_on_the_hosts_network_can_be_rolled_on_a_full_cluster(plane, install):
    install("platform=eks", "webhook.hostNetwork=true", "webhook.ipFamilies={IPv4}")
    path = "/apis/apps/v1/namespaces/kerf-system/deployments/kerf-webhook"
    spec = plane.call("GET", path)["spec"]
    assert spec["template"]["spec"]["hostNetwork"]
    assert spec["strategy"]["rollingUpdate"] == {"maxSurge": 0, "maxUnavailable": 1}


def test_the_scheduler_has_the_right_that_kubernetes_1_36_asks_of_an_allocation(plane):
    binding = {"group": "resource.k8s.io", "resource": "resourceclaims", "subresource": "binding"}
    assert may(plane, "scheduler", "update", **binding) and may(
        plane, "scheduler", "patch", **binding
    )
    assert not may(plane, "agent", "patch", **binding)


def test_under_the_gpu_operator_containers_get_their_gpus_by_cdi(plane, install):
    install("agent.gpuOperator=true")
    (agent,) = spec_of(plane, "ds/kerf-agent")["containers"]
    assert {"--gpu-operator", "--device-list-strategy=cdi-cri"} <= set(agent["args"])
    assert "/driver-root" not in [mount["mountPath"] for mount in agent["volumeMounts"]]
    assert "--runtime-class" not in json.dumps(spec_of(plane, "deploy/kerf-webhook"))
