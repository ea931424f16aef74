"""Fair shares, notices, time limits, budgets, idle pods and maintenance on a real API server."""

import json
import time

import pytest

from local_cluster.processes import eventually
from support.cluster.cluster_fixtures import BUDGETS
from support.cluster.objects import (
    job,
    node,
    node_usage,
    pod,
    queue,
    reservation,
    seconds_of,
    timestamp,
    why_waiting,
    window,
)

EVICT_AT = "kerf.dev/evict-at"
IN_A = {"kerf.dev/queue": "a"}


def annotations(cluster, name):
    return cluster.pod(name)["metadata"].get("annotations", {})


def is_evicted(cluster, name):
    return "deletionTimestamp" in cluster.pod(name)["metadata"]


def await_messages(cluster, reason, kind):
    selector = f"reason={reason},involvedObject.kind={kind}"
    path = f"/api/v1/namespaces/default/events?fieldSelector={selector}"
    return [
        one["message"] for one in eventually(lambda: cluster.call("GET", path)["items"], reason)
    ]


def test_a_late_team_gets_its_share_after_its_victims_notice(cluster, teams, start_scheduler):
    early = pod("", gpus=1, labels=IN_A)
    owner = job("early", 4, early)
    owner["metadata"]["annotations"] = {"kerf.dev/eviction-notice": "5m", "kerf.dev/gang": "false"}
    cluster.create(node("n", ["T4"] * 4), queue("a"), queue("b"), owner)
    teams.start_controllers()
    start_scheduler("--preempt-for-fair-share")
    teams.await_bound("early", 4)
    cluster.create(*(pod(f"late-{i}", gpus=1, labels={"kerf.dev/queue": "b"}) for i in range(4)))

    def warned():
        return [one for one in teams.pods_of("early") if EVICT_AT in one["metadata"]["annotations"]]

    eventually(lambda: len(warned()) == 2, "two warnings")
    notes = warned()[0]["metadata"]["annotations"]
    assert notes["kerf.dev/evict-cause"] == "fair_share"
    assert 280 < seconds_of(notes[EVICT_AT]) - time.time() <= 300
    assert "has been warned" in await_messages(cluster, "EvictionNotice", "Job")[0]
    assert teams.bound("early") == 4

    cluster.kubectl("annotate", "job", "early", f"kerf.dev/checkpointed-at={timestamp(1)}")
    teams.await_bound("early", 2)
    for kind in ("Pod", "Job"):
        message = await_messages(cluster, "Preempted", kind)[0]
        assert (
            'more than its fair share, and the queue "b" less. The room goes to "late-' in message
        )
    teams.end_terminating_pods()
    teams.await_bound("late", 2)


def test_a_time_limit_holds_across_a_restart(cluster, teams, start_scheduler):
    too_long = pod("too-long", gpus=1, labels=IN_A, activeDeadlineSeconds=60)
    cluster.create(
        node("n", ["T4"] * 2),
        queue("a", maxRunTime="16s"),
        pod("job", gpus=1, labels=IN_A),
        too_long,
    )
    first = start_scheduler()
    cluster.await_placement("job")
    started = seconds_of(cluster.pod("job")["status"]["conditions"][0]["lastTransitionTime"])
    eventually(lambda: "RunTimeTooLong: " in why_waiting(cluster.pod("too-long")), "the reason")
    evict_at = eventually(lambda: annotations(cluster, "job").get(EVICT_AT), "the warning")
    assert seconds_of(evict_at) >= started + 15
    first.kill()
    start_scheduler()
    eventually(lambda: is_evicted(cluster, "job"), "the eviction")
    assert time.time() >= started + 16
    assert annotations(cluster, "job")[EVICT_AT] == evict_at
    assert 'the queue "a" allows' in await_messages(cluster, "TimeLimitExceeded", "Pod")[0]


def test_a_budget_is_counted_once_across_a_crash(cluster, teams, start_scheduler):
    budget = {"gpuHours": 1, "window": "24h", "modelWeights": {"t4": 36}}
    team = queue("a", budget=budget, guarantee={"nvidia.com/gpu": 4})
    cluster.create(node("n", ["T4"] * 4), team, queue("b"), pod("holder", gpus=4, labels=IN_A))
    first = start_scheduler()
    cluster.await_placement("holder")
    started = seconds_of(cluster.pod("holder")["status"]["conditions"][0]["lastTransitionTime"])
    cluster.create(pod("other", gpus=1, labels={"kerf.dev/queue": "b"}))
    eventually(lambda: cluster.send("GET", BUDGETS)[0] == 200, "the use to be saved")
    first.kill()
    second = start_scheduler()
    eventually(lambda: is_evicted(cluster, "holder"), "the budget to be spent", 60)
    teams.await_condition("queue", "a", "OverBudget", "True")
    assert second.stop() == 0
    saved = json.loads(cluster.call("GET", BUDGETS)["data"]["budgets.json"])
    used = sum(one["used"] for one in saved["queues"]["a"]["slices"]) / 1000 / (4 * 36)
    assert used == pytest.approx(saved["counted_until"] // 1000 - started, abs=2)


def test_an_idle_pod_is_evicted_only_on_a_measurement_after_its_warning(
    cluster, teams, start_scheduler
):
    def measure(idle_seconds):
        gpu = {"observedSeconds": 600, "idleSeconds": idle_seconds}
        usage = node_usage(
            "n", pods=[{"uid": cluster.pod("notebook")["metadata"]["uid"], "gpu": gpu}]
        )
        usage["metadata"] = cluster.call("GET", f"{usages}/n")["metadata"]
        cluster.call("PUT", f"{usages}/n", usage)

    usages = "/apis/kerf.dev/v1alpha1/nodeusages"
    teams.to_delete.append(usages)
    team = queue("a", idle={"after": "2s", "action": "Evict"})
    cluster.create(node("n", ["T4"]), node_usage("n"), team, pod("notebook", gpus=1, labels=IN_A))
    start_scheduler()
    cluster.await_placement("notebook")
    measure(2)
    eventually(lambda: EVICT_AT in annotations(cluster, "notebook"), "the warning")
    measure(0)
    eventually(lambda: EVICT_AT not in annotations(cluster, "notebook"), "its withdrawal")
    assert not is_evicted(cluster, "notebook")
    eventually(lambda: measure(10) or is_evicted(cluster, "notebook"), "the eviction", every=0.5)
    assert "have been idle" in await_messages(cluster, "IdleGpus", "Pod")[0]


def test_a_drain_at_a_set_time_lets_short_jobs_in(cluster, teams, start_scheduler, account, kerf):
    admin = ["--kubeconfig", account("cluster-admin")[1]]
    cluster.create(node("n", ["T4"] * 4), pod("old", gpus=1))
    start_scheduler()
    cluster.await_placement("old")
    assert "--force" in kerf("drain", "n", "--at", "+2h", "--for", "1h", *admin, status=1).stderr
    drained = kerf("drain", "n", "--at", "+2h", "--for", "1h", "--force", *admin)
    assert "n will be drained at 20" in drained.stdout

    def probe():
        name = f"long-{len(cluster.pods())}"
        cluster.create(pod(name, limits={"cpu": "1m"}))
        return (
            eventually(
                lambda: why_waiting(cluster.pod(name)) or "nodeName" in cluster.pod(name)["spec"],
                "it",
            )
            is not True
            and name
        )

    long = eventually(probe, "the scheduler to see the window")
    assert "due for it before the pod would end" in why_waiting(cluster.pod(long))
    cluster.create(pod("short", gpus=1, activeDeadlineSeconds=3600))
    cluster.await_placement("short")
    assert not is_evicted(cluster, "old")
    kerf("uncordon", "n", *admin)
    cluster.await_placement(long)


def test_a_drain_now_empties_and_cordons_a_rack(cluster, teams, start_scheduler, account, kerf):
    admin = ["--kubeconfig", account("cluster-admin")[1]]
    nodes = [node(name, ["T4"]) for name in "mn"]
    for one in nodes:
        one["metadata"]["labels"]["rack"] = "r1"
    at_once = {"terminationGracePeriodSeconds": 0}
    foreign = pod("foreign", nodeName="m", schedulerName="other", **at_once)
    cluster.create(*nodes, pod("ours", gpus=1, **at_once), foreign)
    start_scheduler()
    cluster.await_placement("ours")
    assert kerf("drain", "-l", "rack=r1", "--force", *admin).stdout == "m drained\nn drained\n"
    assert not cluster.pods()
    assert "drain-m-and-1" in await_messages(cluster, "Maintenance", "Pod")[0]
    kerf("uncordon", "n", *admin)
    cluster.create(pod("first", gpus=1), pod("second", gpus=1))
    assert cluster.await_placement("first")[0] == "n"
    assert cluster.call("GET", "/api/v1/nodes/m")["spec"]["unschedulable"]


def test_a_reservation_begins_at_its_start_time(cluster, teams, start_scheduler):
    cluster.create(
        node("n", ["T4"]), reservation("demo", {"nvidia.com/gpu": 1}, startTime=timestamp(8))
    )
    begins = time.time() + 7
    start_scheduler()
    cluster.create(pod("endless", gpus=1))
    eventually(
        lambda: teams.status_of("reservation", "demo").get("phase") == "Available", "its start"
    )
    assert time.time() >= begins - 1
    assert why_waiting(cluster.pod("endless"))


@pytest.mark.parametrize(
    "wrong, cause",
    [
        (queue("q", maxRunTime="0s"), "from 1s to 87600h"),
        (queue("q", maxRunTime="1h", defaultRunTime="2h"), "defaultRunTime cannot be above"),
        (queue("q", maxRunTime="1h", minRunTime="2h"), "minRunTime cannot be above"),
        (queue("q", budget={"gpuHours": -1, "window": "1h"}), "gpuHours"),
        (queue("q", budget={"gpuHours": 10}), "window: Required"),
        (queue("q", budget={"gpuHours": 10, "window": "a month"}), "must be a duration"),
        (queue("q", idle={"after": "1h", "action": "Kill"}), "PreemptFirst"),
        (window("w", duration="1h"), "needs nodes or a nodeSelector"),
        (window("w", nodeSelector={}), "would select every node"),
        (window("w", nodes=["n"], duration="-1h"), "must be a duration"),
        (window("w", nodes=["n"], startTime="Tuesday"), "date-time"),
        (reservation("r", {"cpu": 1}, startTime="soon"), "date-time"),
    ],
)
def test_a_senseless_setting_is_refused_when_it_is_applied(cluster, teams, wrong, cause):
    with pytest.raises(Exception, match=cause):
        cluster.create(wrong)
