"""What a user does on a WholeCluster with kubectl and helm: install Kerf, and run pods."""

import json

from local_cluster.control_plane import CHART
from support.guest.machine import IMAGE
from support.guest.whole_cluster import GPUS, PATIENCE, UUIDS

# The stand-in for CUDA cannot see which GPU a container was given, so it is told.
ON_THE_3090 = {"KERF_CUDA_DIR": "/dev/shm", "KERF_CUDA_GPUS": f"{UUIDS[0]}={GPUS[0]['memoryMiB']}"}
AGENT_FLAGS = [
    "--emulate=/driver-root/gpus.json",
    "--device-list-strategy=cdi-cri",
    "--health-recovery-seconds=1",
]
VALUES = {"agent": {"driverRoot": "/driver", "extraArgs": AGENT_FLAGS}}
PRINT_GPUS = "echo /dev/nvidia[0-9]"


def install(cluster, *settings, chart=CHART, values=VALUES, flags=()):
    """Installs or upgrades the chart, and returns once the node offers its GPUs."""
    (cluster.folder / "values.json").write_text(json.dumps(values))
    command = f"upgrade --install --create-namespace --wait --timeout={2 * PATIENCE}s kerf".split()
    flags = [
        *flags,
        f"--values={cluster.folder}/values.json",
        *(f"--set={one}" for one in settings),
    ]
    cluster.helm(*command, chart, *flags)
    cluster.kubectl("-n=kerf-system", "rollout", "status", "daemonset/kerf-agent")
    await_allocatable(cluster, "kerf.dev/gpu-milli", lambda amount: amount != "0")


def await_allocatable(cluster, resource, is_right):
    def look():
        return is_right(cluster.get("node/guest")["status"]["allocatable"].get(resource, "0"))

    cluster.until(look, f"the node's {resource}")


def pod(name, limits, script=PRINT_GPUS, annotations=None, **spec):
    """Prints the device nodes of its GPUs, and stays. It names no scheduler."""
    container = {
        "name": "main",
        "image": IMAGE,
        "command": ["/busybox", "sh", "-c", f"{script}; exec /busybox sleep 86400"],
        "resources": {"limits": limits},
    }
    # Setting up a network is the slowest part of starting a pod in the guest.
    spec |= {"containers": [container], "hostNetwork": True, "terminationGracePeriodSeconds": 1}
    metadata = {"name": name, "labels": {"app": name}, "annotations": annotations or {}}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}


def claim_pod(name, model, count):
    """A pod and the template of its claim."""
    selector = {"cel": {"expression": f"device.attributes['gpu.kerf.dev'].model == '{model}'"}}
    exactly = {"deviceClassName": "gpu.kerf.dev", "count": count, "selectors": [selector]}
    template = {
        "apiVersion": "resource.k8s.io/v1",
        "kind": "ResourceClaimTemplate",
        "metadata": {"name": name},
        "spec": {"spec": {"devices": {"requests": [{"name": "gpus", "exactly": exactly}]}}},
    }
    claims = [{"name": "gpus", "resourceClaimTemplateName": name}]
    user = pod(name, {}, schedulerName="kerf", resourceClaims=claims)
    user["spec"]["containers"][0]["resources"] = {"claims": [{"name": "gpus"}]}
    return template, user


def output_of(cluster, name, lines=1):
    def look():
        status = cluster.get("pod", name)["status"]
        assert status["phase"] != "Failed", status
        if status["phase"] == "Pending":
            return None
        printed = cluster.kubectl("logs", name).splitlines()
        return len(printed) >= lines and printed

    return cluster.until(look, f"{name} to print")


def gpus_of(cluster, name):
    """The indexes of the GPUs that its container really has."""
    return {int(path.removeprefix("/dev/nvidia")) for path in output_of(cluster, name)[0].split()}


def await_waiting(cluster, name):
    """Returns the reason that Kerf gives."""
    cluster.wait("condition=PodScheduled=false", f"pod/{name}")
    return cluster.get("pod", name)["status"]["conditions"][0]["message"]


def containers_of(cluster, *names):
    """Which containers run. That stays the same for as long as the pods are left alone."""
    cluster.wait("condition=Ready", *(f"pod/{name}" for name in names))
    statuses = [cluster.get("pod", name)["status"]["containerStatuses"][0] for name in names]
    return [(one["containerID"], one["state"]["running"]) for one in statuses]


def remove_workloads(cluster):
    cluster.kubectl("delete", "deployments,jobs", "--all")
    cluster.kubectl("delete", "pods", "--all", f"--timeout={PATIENCE}s")
