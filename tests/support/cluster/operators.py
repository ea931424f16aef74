"""Stand-ins for the operators of workloads. Each creates what the real one would create by now,
with the same labels, owners and order, and is called again until the workload runs. Kubernetes' own
Job and StatefulSet controllers make the pods of the Jobs and StatefulSets among those."""

import copy

from local_cluster.control_plane import PODS

JOBS = "/apis/batch/v1/namespaces/default/jobs"
STATEFUL_SETS = "/apis/apps/v1/namespaces/default/statefulsets"
KUBEFLOW = "training.kubeflow.org"
LWS = "leaderworkerset.sigs.k8s.io"


def template(gpus, **spec):
    """Names no scheduler and nothing of Kerf's."""
    limits = {"nvidia.com/gpu": str(gpus)} if gpus else {"cpu": "1"}
    container = {"name": "main", "image": "none", "resources": {"limits": limits}}
    return {"spec": {"containers": [container], "terminationGracePeriodSeconds": 0, **spec}}


def metadata_under(owner, name, labels):
    reference = {key: owner[key] for key in ("apiVersion", "kind")}
    reference |= {key: owner["metadata"][key] for key in ("name", "uid")} | {"controller": True}
    return {"name": name, "labels": labels, "ownerReferences": [reference]}


def ensure(cluster, path, made):
    status, body = cluster.send("POST", path, made)
    assert status in (201, 409), body


def ensure_pod(cluster, owner, name, pod_template, labels):
    ensure(cluster, PODS, pod_template | {"metadata": metadata_under(owner, name, labels)})


def ensure_job(cluster, owner, name, spec, labels):
    spec = copy.deepcopy(spec)
    spec["template"]["metadata"] = {"labels": labels}
    spec["template"]["spec"]["restartPolicy"] = "Never"
    ensure(cluster, JOBS, {"metadata": metadata_under(owner, name, labels), "spec": spec})


def are_ready(cluster, prefix, count):
    pods = [one for name, one in cluster.pods().items() if name.startswith(prefix)]
    return sum(one["status"]["phase"] == "Running" for one in pods) >= count


def pytorch_job(cluster, job):
    for kind, replicas in job["spec"]["pytorchReplicaSpecs"].items():
        for index in range(replicas["replicas"]):
            labels = {
                f"{KUBEFLOW}/replica-type": kind.lower(),
                f"{KUBEFLOW}/replica-index": str(index),
            }
            name = f"{job['metadata']['name']}-{kind.lower()}-{index}"
            ensure_pod(cluster, job, name, replicas["template"], labels)


def mpi_job(cluster, job):
    name, specs = job["metadata"]["name"], job["spec"]["mpiReplicaSpecs"]
    workers = specs["Worker"]["replicas"]
    for index in range(workers):
        labels = {f"{KUBEFLOW}/job-role": "worker"}
        ensure_pod(cluster, job, f"{name}-worker-{index}", specs["Worker"]["template"], labels)
    waits = job["spec"].get("launcherCreationPolicy") == "WaitForWorkersReady"
    if not waits or are_ready(cluster, f"{name}-worker-", workers):
        spec = {"template": specs["Launcher"]["template"]}
        ensure_job(cluster, job, f"{name}-launcher", spec, {f"{KUBEFLOW}/job-role": "launcher"})


def job_set(cluster, jobs):
    name = jobs["metadata"]["name"]
    for replicated in jobs["spec"]["replicatedJobs"]:
        spec = replicated["template"]["spec"] | {"completionMode": "Indexed"}
        labels = {"jobset.sigs.k8s.io/replicatedjob-name": replicated["name"]}
        ensure_job(cluster, jobs, f"{name}-{replicated['name']}-0", spec, labels)
        in_order = jobs["spec"].get("startupPolicy", {}).get("startupPolicyOrder") == "InOrder"
        if in_order and not are_ready(
            cluster, f"{name}-{replicated['name']}-", spec["parallelism"]
        ):
            return


def ray_cluster(cluster, ray):
    name, spec = ray["metadata"]["name"], ray["spec"]
    labels = {"ray.io/node-type": "head", "ray.io/group": "headgroup"}
    ensure_pod(cluster, ray, f"{name}-head", spec["headGroupSpec"]["template"], labels)
    for group in spec["workerGroupSpecs"]:
        labels = {"ray.io/node-type": "worker", "ray.io/group": group["groupName"]}
        for index in range(group["replicas"]):
            ensure_pod(cluster, ray, f"{name}-worker-{index}", group["template"], labels)


def ensure_stateful_set(cluster, owner, name, replicas, pod_template, labels):
    spec = {
        "replicas": replicas,
        "podManagementPolicy": "Parallel",
        "selector": {"matchLabels": labels},
        "template": pod_template | {"metadata": {"labels": labels}},
    }
    ensure(cluster, STATEFUL_SETS, {"metadata": metadata_under(owner, name, labels), "spec": spec})


def leader_worker_set(cluster, lws):
    """For one group. The real operator's webhook numbers the pods, which its templates do here."""
    name, group = lws["metadata"]["name"], lws["spec"]["leaderWorkerTemplate"]
    labels = {f"{LWS}/name": name, f"{LWS}/group-index": "0"}
    leaders = labels | {f"{LWS}/worker-index": "0"}
    ensure_stateful_set(cluster, lws, name, 1, group["leaderTemplate"], leaders)
    leader = cluster.pods().get(f"{name}-0")
    waits = lws["spec"].get("startupPolicy") == "LeaderReady"
    if leader and (not waits or leader["status"]["phase"] == "Running"):
        owner = leader | {"apiVersion": "v1", "kind": "Pod"}
        workers = labels | {f"{LWS}/worker-index": "1"}
        ensure_stateful_set(
            cluster, owner, f"{name}-0", group["size"] - 1, group["workerTemplate"], workers
        )
