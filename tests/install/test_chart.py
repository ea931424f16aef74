import json
import re
import subprocess

import pytest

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
        if not one.startswith(("--config-file", "--listen", "--kubelet-dir"))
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
