import fcntl
import signal
import subprocess
import sys
import termios
import threading
from collections import Counter

import pytest

from local_cluster.control_plane import PODS
from local_cluster.processes import eventually
from support.cluster.cluster_fixtures import LEASE
from support.cluster.objects import budget, grants, node, pod
from support.cluster.probes import get, metric
from support.project import KERF


def leader_among(replicas):
    return eventually(
        lambda: next((one for one in replicas if "leading" in one.log()), None), "a leader"
    )


def unread_bytes(pipe):
    return int.from_bytes(fcntl.ioctl(pipe, termios.FIONREAD, bytes(4)), sys.byteorder)


def await_renewals(cluster, count):
    """Returns who held the Lease meanwhile."""
    seen = {}

    def has_enough():
        spec = cluster.call("GET", LEASE)["spec"]
        seen[spec["renewTime"]] = spec["holderIdentity"]
        return len(seen) > count

    eventually(has_enough, "the Lease to be renewed")
    return set(seen.values())


def test_a_standby_is_warm_and_takes_over_at_once_after_a_clean_stop(cluster, start_scheduler):
    cluster.create(node("a", ["T4", "T4"]), pod("first", gpus=1))
    leader = start_scheduler("--lease-seconds=15")
    cluster.await_placement("first")
    standby = start_scheduler("--lease-seconds=15", "--listen=127.0.0.1:0")
    eventually(
        lambda: metric(standby, 'kerf_allocated_gpus{namespace="default",model="t4"}'), "its view"
    )
    assert metric(standby, "kerf_leader") == 0
    standby.process.send_signal(signal.SIGSTOP)
    assert leader.stop() == 0
    assert cluster.call("GET", LEASE)["spec"]["holderIdentity"] == ""
    standby.process.send_signal(signal.SIGCONT)
    cluster.create(pod("second", gpus=1))
    assert cluster.await_placement("second") == ("a", "1")


def test_a_deposed_leader_binds_nothing(cluster, start_scheduler):
    cluster.create(node("a", ["T4"] * 8), pod("first", gpus=1))
    old = start_scheduler("--lease-seconds=3")
    cluster.await_placement("first")
    old_term = cluster.pod("first")["metadata"]["annotations"]["kerf.dev/term"]
    old.process.send_signal(signal.SIGSTOP)
    cluster.create(*(pod(f"pod-{i}", gpus=1) for i in range(3)), pod("late", schedulerName="none"))
    start_scheduler("--lease-seconds=3").await_log("bound a pod", times=3)
    old.process.send_signal(signal.SIGCONT)
    old.await_log("lost the Lease")
    cluster.create(pod("last", gpus=1))
    cluster.await_placement("last")
    assert old.log().count("bound a pod") == 1 and "cannot bind" not in old.log()

    # One that it had already handed to the network when it froze is stopped by the API server.
    metadata = {"name": "late", "annotations": {"kerf.dev/term": old_term}}
    binding = {"metadata": metadata, "target": {"name": "a"}}
    status, reply = cluster.send("POST", f"{PODS}/late/binding", binding, cluster.tokens["kerf"])
    assert status == 422 and b"no longer the leader" in reply


def test_preemptors_that_budgets_block_hold_up_nothing(cluster, teams, start_scheduler):
    shards = [f"shard-{i}" for i in range(80)]
    cluster.create_at_once(node(f"node-{i}", ["T4"] * 8) for i in range(10))
    cluster.create_at_once(budget(name, 0) for name in shards)
    cluster.create_at_once(
        pod(name, gpus=1, labels={"app": name}, nodeName=f"node-{i // 8}")
        for i, name in enumerate(shards)
    )
    for shard in teams.pods_of("shard"):
        teams.set_phase(shard, "Running")
    teams.create_priority("pressing", 1000)
    scheduler = start_scheduler("--lease-seconds=15", "--listen=127.0.0.1:0")

    # They are more than one step attempts, and no two have the same request.
    cluster.create_at_once(
        pod(f"urgent-{i}", gpus=2, limits={"memory": f"{i + 1}Mi"}, priorityClassName="pressing")
        for i in range(70)
    )
    cluster.create(pod("small", limits={"cpu": 1}))
    cluster.await_placement("small")
    teams.await_all_waiting("urgent", 70, "disruption budget")
    assert teams.bound("shard") == 80 and "evict a pod" not in scheduler.log()
    assert get(scheduler, "/readyz")[0] == 200
    assert len(await_renewals(cluster, 1)) == 1 and "lost the Lease" not in scheduler.log()


@pytest.mark.long
def test_a_main_loop_that_hangs_keeps_the_lease_only_for_a_while(
    cluster, start_scheduler, tmp_path
):
    """The leader hangs in writing its log to a pipe that nobody reads."""
    cluster.create(node("a", ["T4"]), pod("first", gpus=1))
    flags = ["--lease-namespace=kerf-system", "--lease-seconds=6"]
    config = cluster.kubeconfig(tmp_path / "config", {"token": cluster.tokens["kerf"]})
    command = [KERF, "scheduler", f"--kubeconfig={config}", *flags]
    with subprocess.Popen(command, stderr=subprocess.PIPE, bufsize=0) as leader:
        try:
            fcntl.fcntl(leader.stderr, fcntl.F_SETPIPE_SZ, 4096)
            cluster.await_placement("first")
            holder = await_renewals(cluster, 0)
            standby = start_scheduler(*flags[1:])
            cluster.create_at_once(pod(f"{'long-name-' * 20}{i}") for i in range(60))
            eventually(lambda: unread_bytes(leader.stderr) > 3700, "the pipe to fill")
            await_renewals(cluster, 1)
            cluster.create(pod("last"))
            # That takes longer than the Lease lasts.
            assert await_renewals(cluster, 8) == holder
            assert "nodeName" not in cluster.pod("last")["spec"]
            cluster.await_placement("last")
            assert "leading" in standby.log()
        finally:
            leader.kill()
            print(leader.stderr.read().decode())


@pytest.mark.long
def test_killing_the_leader_twenty_times_in_a_burst_double_books_nothing(cluster, start_scheduler):
    cluster.create_at_once(node(f"node-{i}", ["T4"] * 8) for i in range(100))
    sizes = [{"milli": 300}, {"milli": 450}, {"gpus": 1}, {"milli": 125}, {"milli": 700}]
    # Every replica has a seed of its own, so no successor would choose as its predecessor did.
    flags = ("--lease-seconds=2", "--policy=random")
    replicas = [start_scheduler(*flags, f"--seed={seed}") for seed in (100, 101)]
    for kill in range(20):
        leader = leader_among(replicas)
        bound = leader.log().count("bound a pod")
        batch = [pod(f"pod-{kill}-{i}", **sizes[i % 5]) for i in range(60)]
        burst = threading.Thread(target=cluster.create_at_once, args=(batch,))
        burst.start()
        eventually(lambda: leader.log().count("bound a pod") > bound + 5, "binds", every=0.002)
        leader.kill()
        burst.join()
        replicas.remove(leader)
        replicas.append(start_scheduler(*flags, f"--seed={kill}", wait=False))

    def all_decided():
        pods = cluster.pods().values()
        return all(one["status"].get("conditions") for one in pods) and pods

    bound = [
        one for one in eventually(all_decided, "every pod", every=1) if "nodeName" in one["spec"]
    ]
    booked = Counter()
    for one in bound:
        booked.update({grant["uuid"]: grant["milli"] for grant in grants(one)})
    assert max(booked.values()) <= 1000
    assert len(bound) > 1000
    assert len({one["metadata"]["annotations"]["kerf.dev/term"] for one in bound}) >= 20
