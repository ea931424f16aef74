"""Workloads with nothing of Kerf's in their manifests, under the chart's webhooks and roles, with
Kubernetes' own Job and StatefulSet controllers. support/cluster/operators.py plays the
operators."""

import json

from local_cluster.control_plane import PODS
from local_cluster.processes import eventually
from support.cluster import operators
from support.cluster.objects import gang, job, node, placement, pod, queue
from support.cluster.operators import JOBS, STATEFUL_SETS, template

EVENTS = "/api/v1/namespaces/default/events"


def replicas(count, gpus):
    return {"replicas": count, "template": template(gpus)}


def replicated(name, pods, gpus):
    spec = {"parallelism": pods, "completions": pods, "template": template(gpus)}
    return {"name": name, "replicas": 1, "template": {"spec": spec}}


JOB_SET = {"replicatedJobs": [replicated("driver", 1, 0), replicated("worker", 3, 1)]}
MPI_JOB = {"mpiReplicaSpecs": {"Launcher": replicas(1, 0), "Worker": replicas(3, 1)}}
GROUP = {"size": 4, "leaderTemplate": template(0), "workerTemplate": template(1)}
RAY = {
    "headGroupSpec": {"template": template(0)},
    "workerGroupSpecs": [{"groupName": "gpu"} | replicas(3, 1)],
}
# Each has three pods with a GPU and one without.
WORKLOADS = [
    (
        "PyTorchJob",
        "kubeflow.org/v1",
        operators.pytorch_job,
        [{"pytorchReplicaSpecs": {"Master": replicas(1, 0), "Worker": replicas(3, 1)}}],
    ),
    (
        "MPIJob",
        "kubeflow.org/v2beta1",
        operators.mpi_job,
        [MPI_JOB, MPI_JOB | {"launcherCreationPolicy": "WaitForWorkersReady"}],
    ),
    (
        "JobSet",
        "jobset.x-k8s.io/v1alpha2",
        operators.job_set,
        [JOB_SET, JOB_SET | {"startupPolicy": {"startupPolicyOrder": "InOrder"}}],
    ),
    ("RayCluster", "ray.io/v1", operators.ray_cluster, [RAY]),
    (
        "LeaderWorkerSet",
        "leaderworkerset.x-k8s.io/v1",
        operators.leader_worker_set,
        [
            {"leaderWorkerTemplate": GROUP, "startupPolicy": one}
            for one in ("LeaderCreated", "LeaderReady")
        ],
    ),
]


def events_on(cluster, name, reason):
    path = f"{EVENTS}?fieldSelector=involvedObject.name={name},reason={reason}"
    return [one["message"] for one in cluster.call("GET", path)["items"]]


def run_rivals(cluster, teams, operator, rivals):
    """Returns the name of the one that gets to run whole."""

    def reconcile():
        for one in rivals:
            operator(cluster, one)
        for one in cluster.pods().values():
            if "nodeName" in one["spec"] and one["status"]["phase"] == "Pending":
                teams.set_phase(one, "Running")
        return [one for one in rivals if teams.bound(one["metadata"]["name"]) == 4]

    eventually(reconcile, "one of the rivals to run whole")
    return reconcile()[0]["metadata"]["name"]


def remove_workloads(cluster):
    cluster.call("DELETE", STATEFUL_SETS)
    cluster.call("DELETE", f"{JOBS}?propagationPolicy=Background")

    def are_gone():
        return not cluster.call("DELETE", PODS, {"gracePeriodSeconds": 0})["items"]

    eventually(are_gone, "the pods to go")


def test_of_two_rivals_of_each_kind_one_runs_whole(cluster, teams, start_webhook, start_scheduler):
    start_webhook()
    teams.start_controllers()
    # The kinds are installed after the scheduler has started.
    start_scheduler()
    kinds = [teams.define(kind, version) for kind, version, _, _ in WORKLOADS]
    cluster.create(node("cpu"))
    rounds = [(kind, one[2], spec) for kind, one in zip(kinds, WORKLOADS) for spec in one[3]]
    for number, (kind, operator, spec) in enumerate(rounds):
        cluster.create(node(f"gpu-{number}", ["T4"] * 4))
        names = {f"x{number}", f"y{number}"}
        rivals = [kind.create(name, spec) for name in sorted(names)]
        winner = run_rivals(cluster, teams, operator, rivals)
        (loser,) = names - {winner}
        nodes = sorted(placement(one)[0] for one in teams.pods_of(winner))
        assert nodes == ["cpu"] + [f"gpu-{number}"] * 3, spec
        eventually(lambda: events_on(cluster, loser, "FailedScheduling"), "an event on the loser")
        assert teams.bound(loser) == 0, spec
        assert {one["spec"]["schedulerName"] for one in teams.pods_of(loser)} == {"kerf"}
        cluster.call("DELETE", f"/api/v1/nodes/gpu-{number}")
        remove_workloads(cluster)


def indexed_job(name, pods, **annotations):
    made = job(name, pods, template(1, subdomain="peers") | {"metadata": {}})
    made["metadata"]["annotations"] = {
        f"kerf.dev/{k.replace('_', '-')}": v for k, v in annotations.items()
    }
    return made


def test_a_lost_members_room_is_kept_until_the_gang_runs_out_of_time(
    cluster, teams, start_webhook, start_scheduler, kerf
):
    start_webhook()
    teams.start_controllers()
    cluster.create(node("a", ["T4"] * 2), node("b", ["T4"]))
    start_scheduler()
    made = indexed_job("j", 3, gang_timeout="15s")
    cluster.create(made)
    teams.await_bound("j", 3)
    cluster.create(pod("notebook", gpus=1))
    teams.set_phase(teams.pods_of("j")[0], "Failed")
    eventually(lambda: len(teams.pods_of("j")) == teams.bound("j") == 3, "the replacement")
    assert "nodeName" not in cluster.pod("notebook")["spec"]
    answer = kerf("explain", "job/j", "--kubeconfig", cluster.admin_config).stdout
    assert "The Job default/j has 3 pods running and 0 waiting." in answer

    (on_b,) = [one for one in teams.pods_of("j") if placement(one)[0] == "b"]
    cluster.call("DELETE", "/api/v1/nodes/b")
    cluster.call(
        "PATCH", f"{JOBS}/j", {"metadata": {"annotations": {"kerf.dev/gang-timeout": "2s"}}}
    )
    teams.set_phase(on_b, "Failed")
    eventually(lambda: events_on(cluster, "j", "GangRolledBack"), "the gang to be evicted")
    assert "lost a member" in events_on(cluster, "j", "GangRolledBack")[0]
    assert "backoffLimit" in events_on(cluster, "j", "GangRolledBack")[0]
    cluster.await_placement("notebook")


def test_a_gang_whose_members_succeed_in_turn_finishes(cluster, teams, start_scheduler):
    teams.start_controllers()
    cluster.create(node("a", ["T4"] * 2))
    start_scheduler()
    cluster.create(*(gang("bare", 2, f"bare-{i}", timeout="1s") for i in range(2)))
    teams.await_bound("bare", 2)
    teams.set_phase(cluster.pod("bare-0"), "Succeeded")
    cluster.create(pod("next", gpus=1))
    cluster.await_placement("next")
    assert teams.bound("bare") == 1
    cluster.call("DELETE", PODS, {"gracePeriodSeconds": 0})

    made = job("j", 2, gang("j", 2))
    made["spec"]["completions"] = 3
    cluster.create(made)
    teams.await_bound("j", 2)
    for one in teams.pods_of("j"):
        teams.set_phase(one, "Succeeded")
    eventually(lambda: len(teams.pods_of("j")) == teams.bound("j") == 1, "the last completion")


def test_relabelling_a_job_does_not_move_its_running_pods(cluster, teams, start_scheduler):
    teams.start_controllers()
    cluster.create(node("a", ["T4"] * 4), queue("first"), queue("second"))
    scheduler = start_scheduler()
    made = job("j", 2, template(1, schedulerName="kerf") | {"metadata": {}})
    made["metadata"]["labels"] = {"kerf.dev/queue": "first"}
    made["spec"]["parallelism"] = 1
    cluster.create(made)
    teams.await_bound("j", 1)
    scheduler.stop()
    moved = {"metadata": {"labels": {"kerf.dev/queue": "second"}}, "spec": {"parallelism": 2}}
    cluster.call("PATCH", f"{JOBS}/j", moved)
    start_scheduler()
    teams.await_bound("j", 2)
    teams.await_status("second", used="1")
    teams.await_status("first", used="1")


def test_a_fault_in_an_owner_holds_only_the_pods_that_depend_on_it(cluster, teams, start_scheduler):
    teams.start_controllers()
    cluster.create(node("a", ["T4"] * 4), queue("team"))
    start_scheduler()
    for name, labels in (("plain", {}), ("labelled", {"kerf.dev/queue": "team"})):
        made = job(name, 1, template(1, schedulerName="kerf") | {"metadata": {"labels": labels}})
        # A Job without labels would get those of its template.
        made["metadata"] |= {"labels": {"app": name}, "annotations": {"kerf.dev/queue": "team"}}
        cluster.create(made)
    teams.await_all_waiting("plain", 1, 'In its Job "plain"')
    teams.await_bound("labelled", 1)
    (message,) = eventually(lambda: events_on(cluster, "labelled", "NotHonoured"), "the event")
    assert "kerf.dev/queue" in message


def test_an_owner_passes_on_cpu_burst_and_hears_of_a_misspelt_key(cluster, teams, start_scheduler):
    teams.start_controllers()
    cluster.create(node("a", ["T4"] * 4))
    start_scheduler()
    for name, own in (("silent", {}), ("outspoken", {"kerf.dev/cpu-burst": "true"})):
        made = job(name, 1, template(1, schedulerName="kerf") | {"metadata": {"annotations": own}})
        made["metadata"]["annotations"] = {"kerf.dev/cpu-burst": "false", "kerf.dev/runtime": "1h"}
        cluster.create(made)
        teams.await_bound(name, 1)
    assert {
        one["metadata"]["labels"]["job-name"]: one["metadata"]["annotations"]["kerf.dev/cpu-burst"]
        for one in cluster.call("GET", PODS)["items"]
    } == {"silent": "false", "outspoken": "true"}
    (message,) = eventually(lambda: events_on(cluster, "silent", "NotHonoured"), "the event")
    assert "kerf.dev/runtime" in message


def test_a_share_tolerates_the_taint_of_the_vendor_that_its_owner_names(
    cluster, teams, start_webhook
):
    start_webhook()
    made = job("rocm", 1, pod("", milli=250))
    made["metadata"]["annotations"] = {"kerf.dev/gpu-vendor": "amd"}
    member = pod("", milli=250)
    member["metadata"] = operators.metadata_under(cluster.call("POST", JOBS, made), "p", {})
    admitted = cluster.call("POST", f"{PODS}?dryRun=All", member)
    keys = [one["key"] for one in admitted["spec"]["tolerations"]]
    assert [key for key in keys if key.endswith("/gpu")] == ["amd.com/gpu"]


def test_which_pods_without_gpus_go_to_kerf(cluster, teams, start_webhook):
    webhook = start_webhook()
    cluster.call(
        "POST",
        "/api/v1/namespaces",
        {"metadata": {"name": "all", "labels": {"kerf.dev/schedule": "all"}}},
    )
    on_cpus = cluster.call("POST", JOBS, job("cpus", 2, template(0) | {"metadata": {}}))
    on_gpus = cluster.call("POST", JOBS, indexed_job("gpus", 2))

    def scheduler_of(metadata, namespace="default", **spec):
        made = template(0, **spec) | {"metadata": {"name": "p"} | metadata}
        path = f"/api/v1/namespaces/{namespace}/pods?dryRun=All"
        return cluster.call("POST", path, made)["spec"]["schedulerName"]

    member = operators.metadata_under(on_gpus, "p", {})
    eventually(lambda: scheduler_of({}, "all") == "kerf", "the namespace to be known")
    assert scheduler_of(member) == "kerf"
    assert scheduler_of({"labels": {"scheduling.x-k8s.io/pod-group": "g"}}) == "kerf"
    volcanos = {"annotations": {"scheduling.k8s.io/group-name": "g"}}
    assert scheduler_of(volcanos, schedulerName="volcano") == "kerf"
    launcher = operators.metadata_under(on_cpus, "p", {"scheduling.x-k8s.io/pod-group": "g"})
    assert scheduler_of(launcher) == "kerf"
    assert scheduler_of({}) == "default-scheduler"
    assert scheduler_of(operators.metadata_under(on_cpus, "p", {})) == "default-scheduler"
    assert scheduler_of(member, schedulerName="another") == "another"

    webhook.kill()
    assert scheduler_of(member) == scheduler_of({}, "all") == "default-scheduler"
    cluster.call("POST", f"{JOBS}?dryRun=All", indexed_job("later", 2))


def test_a_job_gets_the_failure_policy_that_it_asks_for(cluster, teams, start_webhook):
    start_webhook()
    made = cluster.call(
        "POST", f"{JOBS}?dryRun=All", indexed_job("j", 2, ignore_disruptions="true")
    )
    (rule,) = made["spec"]["podFailurePolicy"]["rules"]
    assert (rule["action"], rule["onPodConditions"][0]["type"]) == ("Ignore", "DisruptionTarget")

    def warning_for(one):
        connection = cluster.connect()
        headers = {
            "Authorization": f"Bearer {cluster.tokens['admin']}",
            "Content-Type": "application/json",
        }
        connection.request("POST", f"{JOBS}?dryRun=All", json.dumps(one), headers)
        return connection.getresponse().getheader("Warning", "")

    assert "backoffLimit" in warning_for(indexed_job("j", 2))
    assert "backoffLimit" not in warning_for(indexed_job("j", 2, ignore_disruptions="true"))
    assert "backoffLimit" not in warning_for(job("cpus", 2, template(0) | {"metadata": {}}))


def test_a_pod_waits_for_no_owner_that_kerf_cannot_get(cluster, teams, start_scheduler):
    cluster.create(node("a", ["T4"] * 2))
    scheduler = start_scheduler()
    orphan = pod("orphan", gpus=1)
    gone = {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "gone", "uid": "1"}}
    orphan["metadata"] = operators.metadata_under(gone, "orphan", {})
    cluster.create(orphan)
    cluster.await_placement("orphan")
    scheduler.stop()

    role = "/apis/rbac.authorization.k8s.io/v1/clusterroles/kerf-scheduler"
    rules = cluster.call("GET", role)["rules"]
    try:
        cluster.call(
            "PATCH", role, {"rules": [one for one in rules if one["apiGroups"] != ["batch"]]}
        )
        scheduler = start_scheduler()
        owner = cluster.call("POST", JOBS, indexed_job("j", 2))
        cluster.create(
            pod("j-0", gpus=1) | {"metadata": operators.metadata_under(owner, "j-0", {})}
        )
        cluster.await_placement("j-0")
        (line,) = [one for one in scheduler.log().splitlines() if "/apis/batch/v1/jobs" in one]
        assert " info may not list" in line
    finally:
        cluster.call("PATCH", role, {"rules": rules})


def test_each_pod_on_a_failed_gpu_is_told(cluster, teams, start_scheduler, kerf):
    cluster.create(node("a", ["T4"] * 2, follows_pods=False))
    start_scheduler()
    cluster.create(pod("p", milli=400), pod("q", milli=400))
    (gpu,) = {cluster.await_placement(name)[1] for name in "pq"}
    annotations = cluster.call("GET", "/api/v1/nodes/a")["metadata"]["annotations"]
    inventory = json.loads(annotations["kerf.dev/inventory"])
    inventory["gpus"][int(gpu)] |= {"healthy": False}
    patch = {"metadata": {"annotations": {"kerf.dev/inventory": json.dumps(inventory)}}}
    cluster.call("PATCH", "/api/v1/nodes/a", patch)
    eventually(lambda: all(events_on(cluster, name, "GpuFailed") for name in "pq"), "the events")
    top = json.loads(kerf("top", "-o", "json", "--kubeconfig", cluster.admin_config).stdout)
    assert [one["pod"] for one in top["failed_gpus"]] == ["default/p", "default/q"]
