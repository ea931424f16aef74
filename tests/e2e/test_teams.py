"""Gangs, queues, preemption and reservations on a real API server, with Kubernetes' own Job and
disruption controllers."""

import time

import pytest

from local_cluster.control_plane import PODS
from local_cluster.processes import eventually
from support.cluster.faulty_proxy import FaultyProxy
from support.cluster.objects import gang, job, node, placement, pod, queue, reservation, why_waiting

GPU = "nvidia.com/gpu"


def test_of_two_gangs_one_runs_and_the_other_follows(cluster, teams, start_scheduler):
    teams.start_controllers()
    cluster.create(node("a", ["T4"] * 4), node("b", ["T4"] * 4))
    start_scheduler()
    cluster.create(job("x", 5, gang("x", 5)), job("y", 5, gang("y", 5)))
    eventually(lambda: sorted(map(teams.bound, "xy")) == [0, 5], "one gang to run")
    first, second = sorted("xy", key=teams.bound, reverse=True)
    teams.await_all_waiting(second, 5, "Unschedulable: The gang")
    cluster.create(pod("small", gpus=3))
    cluster.await_placement("small")
    assert teams.bound(second) == 0

    # A replacement goes alone.
    teams.set_phase(teams.pods_of(first)[0], "Failed")
    eventually(lambda: len(teams.pods_of(first)) == teams.bound(first) == 5, "the replacement")
    for one in teams.pods_of(first):
        teams.set_phase(one, "Succeeded")
    teams.await_bound(second, 5)


@pytest.mark.parametrize("room_is_taken", [False, True])
def test_a_leader_is_killed_in_the_middle_of_a_gang(cluster, teams, start_scheduler, room_is_taken):
    teams.start_controllers()
    cluster.create(node("a", ["T4"] * 8))
    proxy = FaultyProxy(cluster)
    proxy.spoil("/binding", *["pass"] * 3, *[503] * 1000)
    leader = start_scheduler("--lease-seconds=3", server=proxy.url)
    leader.await_log("leading")
    start_scheduler("--lease-seconds=3")
    cluster.create(job("g", 8, gang("g", 8, timeout="3s")))
    teams.await_bound("g", 3)
    started = {one["metadata"]["uid"] for one in teams.pods_of("g") if placement(one)[0]}
    if room_is_taken:
        cluster.create(pod("intruder", gpus=1, nodeName="a"))
    leader.kill()

    if room_is_taken:
        teams.await_bound("g", 0)
        teams.await_event("GangRolledBack")
        teams.end_terminating_pods()
        teams.await_all_waiting("g", 8, "there is not enough room")
        cluster.delete_pod("intruder")
    teams.await_bound("g", 8)
    assert len({placement(one) for one in teams.pods_of("g")}) == 8
    survivors = started & {one["metadata"]["uid"] for one in teams.pods_of("g")}
    assert len(survivors) == (0 if room_is_taken else 3)


def test_a_refused_bind_of_a_gang_is_retried(cluster, teams, start_scheduler):
    cluster.create(node("a", ["T4"] * 3))
    proxy = FaultyProxy(cluster)
    proxy.spoil("g-1/binding", 403, 403)
    cluster.create(*(gang("g", 3, name=f"g-{i}") for i in range(3)), pod("other", gpus=1))
    start_scheduler(server=proxy.url)
    teams.await_bound("g", 3)
    cluster.await_reason("other", "full")


def test_a_large_gang_starts_while_small_pods_stream_in(cluster, teams, start_scheduler):
    teams.start_controllers()
    cluster.create(node("a", ["T4"] * 4), node("b", ["T4"] * 4))
    start_scheduler("--keep-room-after=1s")
    cluster.create(*(pod(f"small-{i}", gpus=1) for i in range(8)))
    teams.await_bound("small", 8)
    cluster.create(job("g", 3, gang("g", 3, gpus=2)))
    teams.await_all_waiting("g", 3, "In line, it is number 1.")
    time.sleep(1)
    for i in range(8):
        cluster.create(pod(f"small-{8 + i}", gpus=1))
        cluster.delete_pod(f"small-{i}")
        time.sleep(0.2)
    teams.await_bound("g", 3)
    teams.await_bound("small", 2)


def test_the_first_job_is_told_when_it_will_start(cluster, teams, start_scheduler):
    cluster.create(node("a", ["T4"] * 2), pod("old", gpus=1, activeDeadlineSeconds=3600))
    start_scheduler("--keep-room-after=0s")
    cluster.await_placement("old")
    cluster.create(pod("large", gpus=2))
    cluster.await_reason("large", "It is expected to start by 20")
    cluster.create(pod("long", gpus=1), pod("short", gpus=1, activeDeadlineSeconds=60))
    cluster.await_placement("short")
    cluster.await_reason("long", "In line, it is number 2.")


def test_a_guarantee_is_lent_and_taken_back_within_the_budget(cluster, teams, start_scheduler):
    teams.start_controllers()
    cluster.create(node("a", ["T4"] * 4))
    cluster.create(queue("x", guarantee={GPU: 2}), queue("y", guarantee={GPU: 2}, limit={GPU: 2}))
    start_scheduler()
    cluster.create(job("x", 4, pod("", gpus=1, labels={"kerf.dev/queue": "x"})))
    teams.await_bound("x", 4)
    for one in teams.pods_of("x"):
        teams.set_phase(one, "Running")
    teams.await_status("x", used="4", borrowed="2", waiting="0")
    teams.set_budget("x", min_available=4, allowed=0)

    cluster.create(job("y", 3, pod("", gpus=1, labels={"kerf.dev/queue": "y"})))
    teams.await_condition("queue", "y", "ReclaimBlocked", "True", '"default/x"')
    teams.await_status("y", used="0", waiting="3")
    assert teams.bound("x") == 4

    teams.set_budget("x", min_available=1)
    teams.await_bound("x", 2)
    eventually(
        lambda: [one["status"].get("nominatedNodeName") for one in teams.pods_of("y")].count("a")
        == 2,
        "two nominations",
    )
    teams.await_event("Preempted")
    teams.end_terminating_pods()
    teams.await_bound("y", 2)
    teams.await_condition("queue", "y", "ReclaimBlocked", "False")
    teams.await_status("x", used="2", borrowed="0", waiting="2")
    eventually(
        lambda: any("QueueAtLimit" in why_waiting(one) for one in teams.pods_of("y")), "the limit"
    )
    assert cluster.kubectl("get", "queue", "y", "--no-headers").split()[:6] == "y 2 2 2 0 1".split()

    name = teams.pods_of("x", bound=True)[0]["metadata"]["name"]
    relabel = {"metadata": {"labels": {"kerf.dev/queue": "y"}}}
    assert b"cannot be changed" in cluster.send("PATCH", f"{PODS}/{name}", relabel)[1]


def test_a_refused_eviction_is_retried_and_the_room_kept(cluster, teams, start_scheduler):
    teams.create_priority("high", 9)
    cluster.create(node("a", ["T4"]), pod("low-0", milli=600), pod("low-1", milli=200))
    proxy = FaultyProxy(cluster)
    proxy.spoil("/eviction", 429, 429)
    start_scheduler(server=proxy.url)
    teams.await_bound("low", 2)
    cluster.create(pod("high", milli=700, priorityClassName="high"))
    cluster.await_reason("high", "Preempting")
    cluster.create(pod("thief", milli=200))
    teams.await_bound("low", 1)
    assert "deletionTimestamp" in cluster.pod("low-0")["metadata"]
    teams.end_terminating_pods()
    cluster.await_placement("high")
    cluster.await_reason("thief", "Unschedulable")


def test_invalid_objects_are_refused_or_say_why_and_harm_no_other(cluster, teams, start_scheduler):
    for faulty, words in [
        (queue("q", parent="q"), "its own parent"),
        (queue("q", guarantee={"memory": "2Gi"}, limit={"memory": "1024Mi"}), "above its limit"),
        (queue("q", limit={"cpu": "-1"}), "spec.limit.cpu"),
        (queue("q", minRunTime="soon"), "a duration"),
        (reservation("r", {GPU: 1}, owners=[{}]), "at least 1"),
    ]:
        with pytest.raises(RuntimeError, match=words):
            cluster.create(faulty)
    cluster.create(
        node("a", ["T4"] * 2), queue("orphan", parent="gone"), queue("good", guarantee={GPU: 4})
    )
    cluster.create(reservation("r", {"kerf.dev/gpu-milli": 1500}))
    start_scheduler()
    cluster.create(
        *(pod(name, gpus=1, labels={"kerf.dev/queue": name}) for name in ("orphan", "good"))
    )
    teams.await_condition("queue", "orphan", "Ready", "False", 'no queue "gone"')
    teams.await_condition("reservation", "r", "Ready", "False", "kerf.dev/gpu-milli")
    teams.await_condition("queue", "good", "GuaranteeScaled", "True")
    cluster.await_reason("orphan", "QueueNotReady")
    cluster.await_placement("good")


def test_a_reservation_outlives_its_leader_and_is_used_up_or_expires(
    cluster, teams, start_scheduler
):
    cluster.create(node("a", ["T4"]), reservation("r", {"kerf.dev/gpu-milli": 600}))
    leader = start_scheduler("--lease-seconds=2")
    teams.await_condition("reservation", "r", "Ready", "True", "kept on a")
    leader.kill()
    cluster.create(pod("other", milli=500))
    start_scheduler("--lease-seconds=2")
    cluster.await_reason("other", "Unschedulable")
    cluster.create(pod("vip", milli=500, labels={"app": "vip"}))
    cluster.await_placement("vip")
    teams.await_condition("reservation", "r", "Ready", "False", "A pod has taken it")
    cluster.await_placement("other")

    cluster.delete_pod("other")
    cluster.create(reservation("brief", {"kerf.dev/gpu-milli": 500}))
    teams.await_condition("reservation", "brief", "Ready", "True")
    cluster.create(pod("last", milli=500))
    cluster.await_reason("last", "Unschedulable")
    cluster.kubectl("patch", "reservation/brief", "--type=merge", '-p={"spec":{"lifetime":"8s"}}')
    cluster.await_placement("last")
    teams.await_condition("reservation", "brief", "Ready", "False", "lifetime has passed")


def test_other_systems_objects_are_read_once_they_are_defined(cluster, teams, start_scheduler):
    cluster.create(node("a", ["T4"] * 8))
    start_scheduler()
    groups = teams.define("PodGroup", "scheduling.volcano.sh/v1beta1")
    quotas = teams.define("ElasticQuota", "scheduling.sigs.k8s.io/v1alpha1")
    quotas.create("team", {"max": {GPU: 3}})
    jobs = teams.define("Job", "batch.volcano.sh/v1alpha1")
    for name, scheduler in (("volcanos", "volcano"), ("g", "kerf")):
        jobs.create(name, {"schedulerName": scheduler, "tasks": [{"template": {"spec": {}}}]})
        owner = jobs.head | {"name": name, "uid": name, "controller": True}
        metadata = {"name": name, "ownerReferences": [owner]}
        group = groups.head | {"metadata": metadata, "spec": {"minMember": 2}}
        cluster.call("POST", groups.path, group)
    groups.create("ownerless", {"minMember": 2})
    eventually(lambda: groups.status("g").get("phase") == "Inqueue", "the group to be let in")
    cluster.create(pod("large", gpus=4, labels={"kerf.dev/queue": "team"}))
    cluster.await_reason("large", "limit of 3 GPUs")
    members = [pod(f"g-{i}", gpus=1) for i in range(4)]
    for member in members:
        member["metadata"]["annotations"] = {"scheduling.k8s.io/group-name": "g"}
    cluster.create(members[0])
    cluster.await_reason("g-0", "GangIncomplete")
    cluster.create(*members[1:])
    cluster.await_reason("g-3", "QueueAtLimit")
    teams.await_bound("g", 3)
    assert groups.status("volcanos") == groups.status("ownerless") == {}


def test_without_volcanos_scheduler_every_group_can_be_let_in(teams, start_scheduler):
    groups = teams.define("PodGroup", "scheduling.volcano.sh/v1beta1")
    groups.create("anybodys", {"minMember": 2})
    start_scheduler("--enqueue-all-volcano-groups")
    eventually(lambda: groups.status("anybodys").get("phase") == "Inqueue", "it to be let in")


def test_recent_use_survives_a_restart(cluster, teams, start_scheduler):
    cluster.create(node("n", ["T4"]), queue("a"), queue("b"))
    saved = '{"version":1,"queues":{"a":500000000}}'
    maps = "/api/v1/namespaces/kerf-system/configmaps"
    cluster.call(
        "POST", maps, {"metadata": {"name": "kerf-scheduler-use"}, "data": {"use.json": saved}}
    )
    cluster.create(*(pod(name, gpus=1, labels={"kerf.dev/queue": name}) for name in "ab"))
    scheduler = start_scheduler()
    cluster.await_placement("b")
    scheduler.stop()
    assert '\n"a":' in cluster.call("GET", f"{maps}/kerf-scheduler-use")["data"]["use.json"]
