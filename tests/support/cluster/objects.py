"""Makes Kubernetes objects, and reads what the scheduler wrote into them."""

import calendar
import json
import time

from local_cluster.emulated_nodes import EMULATE, node_with_agent


def node(name, models=(), cpu="64", memory="256Gi", follows_pods=True, **spec):
    """With Kerf's agent. Each of `models` is a product, or a GPU as in an emulation file.

    In the `cluster` and `ask` fixtures its allocatable and holders follow its pods as a real node's
    do. A test that writes those by itself turns that off.
    """
    cards = [one if isinstance(one, dict) else {"product": one} for one in models]
    cards = [{"memoryMiB": 16000, **card} for card in cards]
    made = node_with_agent(name, cards, {"cpu": cpu, "memory": memory, "pods": "1000"})
    if not follows_pods:
        made["metadata"]["annotations"].pop(EMULATE, None)
    return made | {"spec": spec}


def pod(name, gpus=0, milli=0, models="", limits=None, labels=None, **spec):
    limits = {"nvidia.com/gpu": gpus, "kerf.dev/gpu-milli": milli, **(limits or {})}
    resources = {"limits": {key: str(value) for key, value in limits.items() if value}}
    container = {"name": "main", "image": "none", "resources": resources}
    annotations = {"kerf.dev/gpu-models": models} if models else {}
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": name, "annotations": annotations, "labels": labels},
        "spec": {"schedulerName": "kerf", "containers": [container], **spec},
    }


def gang(gang_name, size, name="", gpus=1, timeout=""):
    member = pod(name, gpus=gpus, labels={"kerf.dev/gang": gang_name})
    member["metadata"]["annotations"] = {"kerf.dev/gang-size": str(size)}
    if timeout:
        member["metadata"]["annotations"]["kerf.dev/gang-timeout"] = timeout
    return member


def job(name, pods, like):
    template = {"metadata": like["metadata"], "spec": {**like["spec"], "restartPolicy": "Never"}}
    spec = {"parallelism": pods, "completions": pods, "template": template}
    # Otherwise the Job controller waits ever longer before it replaces a pod.
    spec |= {"completionMode": "Indexed", "backoffLimitPerIndex": 9}
    return {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": name}, "spec": spec}


def running(name, node_name, gpus, milli=1000, owner="ReplicaSet", cpu=0, labels=None, **notes):
    """As a file has it. `notes` are annotations of kerf.dev."""
    asked = {"milli": milli} if milli < 1000 else {"gpus": len(gpus)}
    one = pod(name, limits={"cpu": cpu}, labels=labels, nodeName=node_name, **asked)
    given = [{"uuid": f"GPU-{node_name}-{gpu}", "milli": milli} for gpu in gpus]
    notes["gpus"] = json.dumps({"version": 1, "containers": {"main": given}})
    one["metadata"]["annotations"] = {f"kerf.dev/{key}": value for key, value in notes.items()}
    one["metadata"]["uid"] = f"uid-{name}"
    if owner:
        one["metadata"]["ownerReferences"] = [{"kind": owner, "name": name, "controller": True}]
    return one | {"status": {"phase": "Running"}}


def replica_set(name, replicas, like):
    labels = {"app": name}
    template = {"metadata": {"labels": labels}, "spec": like["spec"]}
    spec = {"replicas": replicas, "selector": {"matchLabels": labels}, "template": template}
    return {"apiVersion": "apps/v1", "kind": "ReplicaSet", "metadata": {"name": name}, "spec": spec}


def budget(name, allowed):
    return {
        "apiVersion": "policy/v1",
        "kind": "PodDisruptionBudget",
        "metadata": {"name": name},
        "spec": {"selector": {"matchLabels": {"app": name}}},
        "status": {"disruptionsAllowed": allowed},
    }


def queue(name, **spec):
    return {
        "apiVersion": "kerf.dev/v1alpha1",
        "kind": "Queue",
        "metadata": {"name": name},
        "spec": spec,
    }


def window(name, **spec):
    return queue(name, **spec) | {"kind": "MaintenanceWindow"}


def node_group(name, product, gpus, price, mebibytes=16000, **spec):
    labels = {"nvidia.com/gpu.product": product, "nvidia.com/gpu.memory": str(mebibytes)}
    allocatable = {"cpu": 60, "memory": "250Gi", "nvidia.com/gpu": gpus}
    usual = {
        "nodeLabels": {"eks.amazonaws.com/nodegroup": name},
        "maxNodes": 100,
        "pricePerHour": price,
        "template": {"metadata": {"labels": labels}, "status": {"allocatable": allocatable}},
    }
    return queue(name, **usual | spec) | {"kind": "NodeGroup"}


def reservation(name, limits, **spec):
    template = {"spec": {"containers": [{"name": "main", "resources": {"limits": limits}}]}}
    owners = [{"labelSelector": {"matchLabels": {"app": "vip"}}}]
    return queue(name, **{"template": template, "owners": owners, **spec}) | {"kind": "Reservation"}


def grants(pod):
    return json.loads(pod["metadata"]["annotations"]["kerf.dev/gpus"])["containers"].get("main", [])


def placement(pod):
    """As the simulator writes it: the node and the GPU indexes, both empty if the pod waits."""
    if "nodeName" not in pod["spec"]:
        return "", ""
    return pod["spec"]["nodeName"], "|".join(one["uuid"].rsplit("-", 1)[1] for one in grants(pod))


def why_waiting(pod):
    for condition in pod["status"].get("conditions", []):
        if condition["type"] == "PodScheduled" and condition["status"] == "False":
            return f"{condition['reason']}: {condition['message']}"
    return ""


def timestamp(seconds_from_now):
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() + seconds_from_now))


def seconds_of(text):
    return calendar.timegm(time.strptime(text, "%Y-%m-%dT%H:%M:%SZ"))


def node_usage(name, cpu=0, pods=(), age=0, **status):
    """A flat load in thousandths of a core, measured `age` seconds ago."""
    now = timestamp(-age)
    load = {"cpuMilli": cpu, "memoryBytes": 0}
    flat = dict.fromkeys(("mean", "p50", "p90", "p95", "p99"), load)
    return {
        "apiVersion": "kerf.dev/v1alpha1",
        "kind": "NodeUsage",
        "metadata": {"name": name},
        "status": {"measuredAt": now, "windowSeconds": 300, "pods": list(pods), **flat, **status},
    }
