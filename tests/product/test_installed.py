"""Kerf's image and chart on a real kubelet, used through kubectl and helm alone.

The tests share one install, which the last of them removes. Only faults and registry pushes reach
into the guest.
"""

import json
import subprocess

import pytest

from support.guest.installed import (
    ON_THE_3090,
    VALUES,
    await_allocatable,
    await_waiting,
    claim_pod,
    containers_of,
    gpus_of,
    install,
    output_of,
    pod,
    remove_workloads,
)
from support.project import KERF
from support.node.tenants import OUT_OF_MEMORY
from support.guest.whole_cluster import GPUS, PATIENCE, UUIDS

THE_3090, THE_3070S = {0}, {1, 2, 3}
OUR_VALUES = VALUES | {"test": {"env": ON_THE_3090, "limits": {"nvidia.com/gpu-3090": 1}}}
WITH_DEFRAG = ("defrag.enabled=true", "defrag.every=10s")


@pytest.fixture(scope="module")
def installed(booted):
    try:
        install(booted, *WITH_DEFRAG, values=OUR_VALUES)
    except Exception:
        booted.describe()
        raise
    return booted


@pytest.fixture
def cluster(installed, request):
    failures = request.session.testsfailed
    yield installed
    if request.session.testsfailed > failures:
        installed.describe()
        installed.set_gpus(GPUS)
    remove_workloads(installed)


def owner_of(template, version, kind, **spec):
    metadata = {"name": template["metadata"].pop("name")}
    spec["template"] = {"metadata": template["metadata"], "spec": template["spec"]}
    return {"apiVersion": version, "kind": kind, "metadata": metadata, "spec": spec}


def pods_of(cluster, app):
    return {one["metadata"]["name"]: one for one in cluster.get("pods", f"-l=app={app}")["items"]}


def test_helm_test_runs_a_cuda_program_and_the_doctor_is_content(cluster):
    printed = cluster.helm("test", "kerf", "--logs", f"--timeout={PATIENCE}s")
    assert f"info {UUIDS[0]} " in printed and "\nlaunch " in printed
    doctor = [KERF, "doctor", f"--kubeconfig={cluster.admin_config}"]
    result = subprocess.run(doctor, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def test_a_model_request_gets_its_model_and_a_share_is_held_to_its_limit(cluster):
    tenant = pod("tenant", {"kerf.dev/gpu-milli": 250})
    variables = ON_THE_3090 | {"LD_LIBRARY_PATH": "/usr/local/nvidia/lib64"}
    tenant["spec"]["containers"][0] |= {
        "image": cluster.image_name,
        "command": "/usr/lib/kerf/kerf-probe info take 4000 take 3000 sleep 86400000".split(),
        "env": [{"name": name, "value": value} for name, value in variables.items()],
    }
    cluster.apply(pod("three", {"nvidia.com/gpu-3070": 3}))
    assert gpus_of(cluster, "three") == THE_3070S
    cluster.apply(tenant)
    info, within, beyond = output_of(cluster, "tenant", lines=3)
    assert info.split()[3] == str(24576 // 4)
    assert (within, beyond) == ("take 0", f"take {OUT_OF_MEMORY}")
    assert {one["spec"]["schedulerName"] for one in cluster.get("pods")["items"]} == {"kerf"}


def test_a_claim_gets_the_gpus_that_it_selects(cluster):
    cluster.apply(*claim_pod("claimant", "3070", 3))
    assert gpus_of(cluster, "claimant") == THE_3070S


def test_a_jobs_gang_holds_nothing_until_all_of_it_fits(cluster):
    cluster.apply(pod("first", {"nvidia.com/gpu": 1}))
    cluster.wait("condition=PodScheduled", "pod/first")
    size = {"kerf.dev/gang-size": "2"}
    member = pod("train", {"nvidia.com/gpu": 2}, annotations=size, restartPolicy="Never")
    member["metadata"]["labels"]["kerf.dev/gang"] = "train"
    cluster.apply(owner_of(member, "batch/v1", "Job", parallelism=2, completions=2))
    cluster.until(lambda: len(pods_of(cluster, "train")) == 2, "the Job's pods")
    members = list(pods_of(cluster, "train"))
    for name in members:
        assert "gang" in await_waiting(cluster, name).lower()
    cluster.kubectl("delete", "pod", "first")
    assert set.union(*(gpus_of(cluster, name) for name in members)) == THE_3090 | THE_3070S


def test_a_whole_gpu_preempts_a_share_and_a_share_a_whole_gpu(cluster):
    for name, value in (("high", 100), ("higher", 200)):
        cluster.kubectl("create", "priorityclass", name, f"--value={value}")
    share, models = {"kerf.dev/gpu-milli": 200}, {"kerf.dev/gpu-models": "3090"}
    cluster.apply(pod("notebook", share, annotations=models))
    assert gpus_of(cluster, "notebook") == THE_3090
    await_allocatable(cluster, "nvidia.com/gpu", lambda amount: amount == "3")

    cluster.apply(pod("trainer", {"nvidia.com/gpu": 4}, priorityClassName="high"))
    assert gpus_of(cluster, "trainer") == THE_3090 | THE_3070S
    assert not pods_of(cluster, "notebook")

    cluster.apply(pod("service", share, annotations=models, priorityClassName="higher"))
    assert gpus_of(cluster, "service") == THE_3090
    assert not pods_of(cluster, "trainer")


def test_the_defragmenter_moves_a_share_for_a_pod_that_waits(cluster):
    # The web server can go only to a second 3070, since the first is full until the filler leaves.
    first = {"nvidia.com/use-gpuuuid": UUIDS[1]}
    for name, milli in (("anchor", 400), ("filler", 600)):
        cluster.apply(pod(name, {"kerf.dev/gpu-milli": milli}, annotations=first))
    cluster.wait("condition=PodScheduled", "pod/anchor", "pod/filler")
    web = pod("web", {"kerf.dev/gpu-milli": 500}, annotations={"kerf.dev/gpu-models": "3070"})
    cluster.apply(owner_of(web, "apps/v1", "Deployment", selector={"matchLabels": {"app": "web"}}))
    (before,) = cluster.until(lambda: pods_of(cluster, "web"), "the web server")
    assert gpus_of(cluster, before) < {2, 3}
    cluster.kubectl("delete", "pod", "filler")

    cluster.apply(pod("pair", {"nvidia.com/gpu-3070": 2}))
    assert gpus_of(cluster, "pair") == {2, 3}
    (after,) = pods_of(cluster, "web")
    assert after != before and gpus_of(cluster, after) == {1}
    cluster.wait("jsonpath={.status.phase}=Succeeded", "migrations", "--all")


def test_a_failed_gpu_is_given_to_nobody_until_it_recovers(cluster):
    cluster.set_gpus([*GPUS[:3], GPUS[3] | {"xids": [79], "needsReset": True}])
    await_allocatable(cluster, "nvidia.com/gpu-3070", lambda amount: amount == "2")
    cluster.apply(pod("two", {"nvidia.com/gpu-3070": 2}))
    assert gpus_of(cluster, "two") == {1, 2}
    cluster.apply(pod("third", {"nvidia.com/gpu-3070": 1}))
    await_waiting(cluster, "third")
    assert "GpuUnhealthy" in cluster.kubectl("describe", "node/guest")
    cluster.set_gpus(GPUS)
    assert gpus_of(cluster, "third") == {3}


def test_a_new_leader_goes_on_from_where_a_killed_one_was(cluster):
    def leader():
        return cluster.get("-n=kerf-system", "lease/kerf-scheduler")["spec"]["holderIdentity"]

    cluster.apply(pod("before", {"kerf.dev/gpu-milli": 600}))
    taken = gpus_of(cluster, "before")
    dead = leader()
    in_its_pod = f"grep -l HOSTNAME={dead.split('_')[0]} /proc/[0-9]*/environ 2>/dev/null"
    cluster.guest.run(f"kill -9 $({in_its_pod} | cut -d/ -f3)")
    cluster.apply(pod("after", {"nvidia.com/gpu": 3}))
    assert gpus_of(cluster, "after") == (THE_3090 | THE_3070S) - taken
    assert leader() != dead


def test_an_upgrade_and_an_uninstall_leave_running_pods_alone(cluster):
    models = {"kerf.dev/gpu-models": "3090"}
    cluster.apply(
        pod("whole", {"nvidia.com/gpu-3070": 2}),
        pod("share", {"kerf.dev/gpu-milli": 700}, annotations=models),
    )
    running = containers_of(cluster, "whole", "share")

    cluster.tag_image("kerf:next")
    install(cluster, "image.tag=next", values=OUR_VALUES)
    agent = cluster.get("-n=kerf-system", "pods", "-l=app.kubernetes.io/component=agent")
    assert '"image": "kerf:next"' in json.dumps(agent["items"][0]["spec"])
    cluster.apply(pod("newcomer", {"kerf.dev/gpu-milli": 700}))
    assert gpus_of(cluster, "newcomer") == THE_3070S - gpus_of(cluster, "whole")
    assert containers_of(cluster, "whole", "share") == running

    cluster.helm("uninstall", "kerf", "--wait", "--cascade=foreground", f"--timeout={PATIENCE}s")
    await_allocatable(cluster, "kerf.dev/gpu-milli", lambda amount: amount == "0")
    kinds = "mutatingwebhookconfigurations,validatingwebhookconfigurations,clusterroles"
    assert "kerf" not in cluster.kubectl("get", f"{kinds},validatingadmissionpolicies")
    cluster.apply(pod("plain", {}, "echo hello"), pod("later", {"nvidia.com/gpu": 1}))
    assert output_of(cluster, "plain") == ["hello"]
    assert cluster.get("pod/later")["spec"]["schedulerName"] == "default-scheduler"
    assert containers_of(cluster, "whole", "share") == running
