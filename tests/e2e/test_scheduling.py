import json

from local_cluster.control_plane import NODES, PODS
from support.cluster.objects import grants, node, pod, why_waiting
from support.cluster.probes import metric
from local_cluster.processes import eventually


def test_the_binding_names_the_gpus_of_the_model_asked_for(cluster, start_scheduler):
    cluster.create(node("a", ["NVIDIA GeForce RTX 3090"] + ["NVIDIA GeForce RTX 3070"] * 3))
    start_scheduler()
    cluster.create(pod("three", limits={"nvidia.com/gpu-3070": 3}), pod("quarter", milli=250))
    assert cluster.await_placement("three") == ("a", "1|2|3")
    cluster.await_placement("quarter")
    assert json.loads(cluster.pod("quarter")["metadata"]["annotations"]["kerf.dev/gpus"]) == {
        "version": 1,
        "containers": {"main": [{"uuid": "GPU-a-0", "milli": 250, "memoryMiB": 4000}]},
    }


def test_a_node_without_an_inventory_is_read_from_its_count_and_label(cluster, start_scheduler):
    plain = node("a", ["", ""])
    plain["metadata"] = {"name": "a", "labels": {"nvidia.com/gpu.product": "NVIDIA-A100-SXM4-40GB"}}
    cluster.create(plain, pod("a10", gpus=1, models="A10"), pod("a100", gpus=2, models="A100"))
    start_scheduler()
    cluster.await_reason("a10", "Unschedulable: Can never fit")
    eventually(lambda: "nodeName" in cluster.pod("a100")["spec"], "the binding")
    assert [one["uuid"] for one in grants(cluster.pod("a100"))] == ["index:0", "index:1"]


def test_a_waiting_pod_says_why_and_starts_when_room_is_freed(cluster, start_scheduler):
    cluster.create(node("a", ["T4", "T4"]), *(pod(f"share-{i}", milli=600) for i in range(3)))
    start_scheduler()
    cluster.await_reason("share-2", "Unschedulable: GPUs are fragmented")
    eventually(lambda: "FailedScheduling" in cluster.kubectl("describe", "pod/share-2"), "an event")

    # A pod that is terminating still holds its GPU; one that has finished does not.
    cluster.call("DELETE", f"{PODS}/share-0")
    cluster.create(pod("witness"))
    cluster.await_placement("witness")
    cluster.call("PATCH", f"{PODS}/share-1/status", {"status": {"phase": "Succeeded"}})
    assert cluster.await_placement("share-2") == ("a", "1")
    assert why_waiting(cluster.pod("share-2")) == ""


def test_pods_of_other_schedulers_count_and_are_left_alone(cluster, start_scheduler):
    other = {"schedulerName": "default-scheduler"}
    cluster.create(node("a", ["T4", "T4"]), pod("running", gpus=1, nodeName="a", **other))
    cluster.create(pod("not-ours", gpus=1, **other), pod("ours", gpus=2))
    start_scheduler()
    cluster.await_reason("ours", "The cluster is full")
    cluster.delete_pod("running")
    assert cluster.await_placement("ours") == ("a", "0|1")
    assert "conditions" not in cluster.pod("not-ours")["status"]


def test_a_higher_priority_goes_first(cluster, start_scheduler):
    cluster.kubectl("create", "priorityclass", "urgent", "--value=10")
    cluster.create(node("a", ["T4"]), pod("early", gpus=1))
    cluster.create(pod("urgent", gpus=1, priorityClassName="urgent"))
    start_scheduler()
    assert cluster.await_placement("urgent") == ("a", "0")


def test_cordons_taints_and_gates_are_honoured(cluster, start_scheduler):
    cluster.create(node("a", ["T4"], unschedulable=True))
    cluster.create(node("b", ["T4"] * 4, taints=[{"key": "team", "effect": "NoSchedule"}]))
    member = {"gpus": 1, "tolerations": [{"key": "team", "operator": "Exists"}]}
    cluster.create(pod("gated", schedulingGates=[{"name": "example.com/gate"}], **member))
    cluster.create(pod("member", **member), pod("outsider", gpus=1))
    start_scheduler()
    assert cluster.await_placement("member") == ("b", "0")
    cluster.await_reason("outsider", "is cordoned or has a taint")
    cluster.kubectl("uncordon", "a")
    assert cluster.await_placement("outsider") == ("a", "0")
    cluster.await_reason("gated", "SchedulingGated")
    cluster.call("PATCH", f"{PODS}/gated", {"spec": {"schedulingGates": None}})
    assert cluster.await_placement("gated") == ("b", "1")


def test_a_pod_that_no_node_would_help_is_not_called_unschedulable(cluster, start_scheduler):
    cluster.create(node("a", ["T4"]), pod("member", labels={"kerf.dev/gang": "g"}))
    cluster.create(pod("hami", gpus=1, limits={"nvidia.com/gpumem": 100}))
    cluster.create(
        pod("stored", volumes=[{"name": "v", "persistentVolumeClaim": {"claimName": "c"}}])
    )
    start_scheduler()
    cluster.await_reason("member", 'GangIncomplete: The gang "default/g" is not ready')
    cluster.await_reason("hami", "MissedWebhook: It asks for a GPU by HAMi's nvidia.com/gpumem")
    cluster.await_reason("stored", 'VolumeNotReady: Its PersistentVolumeClaim "default/c"')


def test_the_metrics_count_gpu_hours_by_namespace_and_the_log_is_json(cluster, start_scheduler):
    cluster.create(node("a", ["Tesla T4"]), pod("half", milli=500), pod("whole", gpus=1))
    scheduler = start_scheduler("--listen=127.0.0.1:0", "--log-format=json", wait=False)
    cluster.await_reason("whole", "Of 1 node: 1 short of free GPU.")
    labels = '{namespace="default",model="t4"}'
    eventually(lambda: metric(scheduler, "kerf_gpu_hours_total" + labels) > 1 / 3600, "a second")
    assert metric(scheduler, "kerf_allocated_gpus" + labels) == 0.5
    assert metric(scheduler, 'kerf_waiting_pods{reason="full"}') == 1
    assert metric(scheduler, "kerf_binds_total") == metric(scheduler, "kerf_leader") == 1
    lines = map(json.loads, scheduler.log().splitlines())
    assert [line["pod"] for line in lines if line.get("node") == "a"] == ["default/half"]
    assert "Scheduled" in cluster.kubectl(
        "get", "events", "--field-selector=involvedObject.name=half"
    )


def test_an_overbooked_node_is_reported_and_takes_nothing_new(cluster, start_scheduler):
    cluster.create(node("a", cpu="4"), pod("intruder", limits={"cpu": 6}, nodeName="a"))
    cluster.create(pod("modest"))
    scheduler = start_scheduler("--listen=127.0.0.1:0")
    scheduler.await_log("Its pods ask for 2000m CPU more than it has")
    cluster.await_reason("modest", "1 overbooked")
    eventually(lambda: metric(scheduler, "kerf_nodes_with_problems") == 1, "the metric")
    cluster.call("DELETE", f"{PODS}/intruder?gracePeriodSeconds=0")
    cluster.await_placement("modest")
    scheduler.await_log("problem has ended")


def test_only_the_scheduler_may_say_which_gpus_a_pod_has(cluster, start_scheduler):
    forged = {"annotations": {"kerf.dev/gpus": '{"version":1}'}}
    preset, copy = pod("preset", milli=1, nodeName="a"), pod("copy", milli=1)
    for one in (preset, copy):
        one["metadata"] |= forged
    eventually(lambda: cluster.send("POST", PODS + "?dryRun=All", preset)[0] == 422, "the policy")
    cluster.create(node("a", ["T4"]), copy, pod("other", schedulerName="another"))
    start_scheduler()
    assert cluster.await_placement("copy") == ("a", "0")
    for path in ("copy", "copy/status"):
        assert cluster.send("PATCH", f"{PODS}/{path}", {"metadata": forged})[0] == 422
    binding = {"metadata": {"name": "other", **forged}, "target": {"name": "a"}}
    assert cluster.send("POST", f"{PODS}/other/binding", binding)[0] == 422
    cluster.call("PATCH", f"{PODS}/copy", {"metadata": {"labels": {"still": "editable"}}})


def test_a_bad_object_stops_nothing(cluster, start_scheduler):
    broken = node("a", ["T4"])
    broken["metadata"]["annotations"]["kerf.dev/inventory"] = '{"version": 1, "gpus": ['
    cluster.create(
        broken, node("b", ["T4"]), pod("greedy", milli=1500), pod("huge", limits={"cpu": "1e30"})
    )
    cluster.create(pod("sane-1", gpus=1), pod("sane-2", gpus=1))
    scheduler = start_scheduler()
    cluster.await_reason("greedy", "is 1500, but a share of one GPU is from 1 to 1000")
    cluster.await_reason("huge", "InvalidRequest: spec.containers[0].resources.requests.cpu")
    assert cluster.await_placement("sane-1") == ("b", "0")
    scheduler.await_log("placing nothing on node a: metadata.annotations")
    cluster.call("PATCH", f"{NODES}/a", node("a", ["T4"]))
    assert cluster.await_placement("sane-2") == ("a", "0")
