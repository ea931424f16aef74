"""Measurement, tiers and bursts under a real kubelet, on both versions of cgroups."""

import csv
import io
import json
import statistics

import pytest

from local_cluster.control_plane import PODS
from local_cluster.processes import eventually
from support.node.agent_fixtures import WORKSTATION
from support.cluster.cluster_fixtures import running_cluster
from support.guest.machine import Guest
from support.project import KERF
from support.guest.real_node import RealNode

# The loops are children, so that a test can end them and leave the pod running.
BUSY = "/busybox yes {0} >/dev/null & echo started"
# The emulated processors are slow, and the kubelet alone takes a good part of them.
FLAGS = "--sample-seconds 1 --batch-cpu-percent 85"
# For what reads and writes no other cgroup files than the tests that run on both versions.
on_v2_only = pytest.mark.parametrize("measured_node", [2], ids=["v2"], indirect=True)


@pytest.fixture(scope="module", params=[2, 1], ids=["v2", "v1"])
def measured_node(request, tmp_path_factory):
    with running_cluster() as plane:
        values = ["webhook.enabled=false", "usage.tiers=true", "usage.cpuBurstPercent=200"]
        plane.install_chart(*values)
        guest = Guest(tmp_path_factory.mktemp("guest"), plane.port, request.param)
        try:
            (guest.folder / "gpus.json").write_text(json.dumps({"gpus": WORKSTATION}))
            node = RealNode(plane, guest)
            node.cgroup_version = request.param
            plane.run(plane.command_of("scheduler", KERF), "kerf")
            node.start_agent(f"--tiers {FLAGS}", {"gpu": 4})
            yield node
        finally:
            guest.qemu.kill()


@pytest.fixture
def node(measured_node):
    yield measured_node
    print((measured_node.folder / "agent.log").read_text()[-4000:])
    measured_node.remove_pods()


def start_busy(node, name, limits, loops=1):
    node.submit(name, limits, "; ".join([BUSY.format(name)] * loops), schedulerName="kerf")
    assert node.output_of(name).startswith("started")
    eventually(lambda: node.plane.pod(name)["status"]["phase"] == "Running", "its status", 120)


def in_the_guest(look, what):
    """Each look starts programs there, and many would themselves be the measured load."""
    return eventually(look, what, 300, every=2)


def cgroup_file(node, name, controller, new_name, old_name):
    """The words in a file of the container's cgroup."""
    (status,) = node.plane.pod(name)["status"]["containerStatuses"]
    root, file = (controller, old_name) if node.cgroup_version == 1 else ("", new_name)
    container = status["containerID"].split("//")[1]
    return node.guest.run(f"cat $(find /sys/fs/cgroup/{root}/ -name {container})/{file}").split()


def quota_of(node, name):
    return int(
        cgroup_file(node, name, "cpu", "cpu.max", "cpu.cfs_quota_us")[0].replace("max", "-1")
    )


def times_throttled(node, name):
    words = cgroup_file(node, name, "cpu", "cpu.stat", "cpu.stat")
    return int(words[words.index("nr_throttled") + 1])


def cores_of(node, name, seconds=3):
    """By the kernel's count for the process, which is kept apart from that of its cgroup."""
    look = f"cut -d' ' -f1 /proc/uptime /proc/$(pgrep -f 'yes {name}$' | tail -1)/schedstat"
    start, before, end, after = map(
        float, node.guest.run(f"{look}; sleep {seconds}; {look}").split()
    )
    return (after - before) / 1e9 / (end - start)


def history_of(node, name):
    rows = csv.DictReader(io.StringIO(node.guest.run(f"kerf-agent history default/{name}")))
    return [row for row in rows if row["container"] == "main"]


def test_a_busy_containers_cpu_is_measured_within_a_tenth(node):
    start_busy(node, "busy", {"cpu": "400m"})
    eventually(lambda: history_of(node, "busy"), "the first sample", 120)
    counted = cores_of(node, "busy", 10)
    rows = history_of(node, "busy")[-11:]
    measured = statistics.mean(int(row["cpu_milli"]) for row in rows) / 1000
    print(f"measured {measured:.3f} cores, and the kernel counts {counted:.3f}")
    assert measured == pytest.approx(counted, rel=0.1)
    assert any(int(row["throttled_milli"]) > 0 for row in rows)
    assert f"cgroup_version={node.cgroup_version}" in node.guest.run("kerf-agent history --facts")


def test_a_batch_pod_runs_on_reclaimed_capacity_and_yields(node):
    """It asks only what holds at any speed: limits, and that two busy loops leave no idle time."""
    asked = {"kubernetes.io/batch-cpu": 200, "kubernetes.io/batch-memory": 64 << 20}
    start_busy(node, "batch", asked)
    in_the_guest(lambda: quota_of(node, "batch") == 20000, "its own limit")
    memory_limit = cgroup_file(node, "batch", "memory", "memory.max", "memory.limit_in_bytes")
    assert memory_limit == [str(64 << 20)]
    in_the_guest(lambda: times_throttled(node, "batch") > 0, "it to run into its limit")
    start_busy(node, "production", {"cpu": "1900m"}, loops=2)
    in_the_guest(lambda: quota_of(node, "batch") <= 5000, "its limit to be cut")
    in_the_guest(lambda: cores_of(node, "batch") < 0.1, "it to yield")
    node.plane.call("DELETE", f"{PODS}/production")
    in_the_guest(lambda: quota_of(node, "batch") == 20000, "its limit to be back")


@on_v2_only
def test_a_full_disk_leaves_a_gap_in_the_history(node):
    node.guest.run("mkdir /small; mount -t tmpfs -o size=1m small /small")
    node.guest.run("dd if=/dev/zero of=/small/other bs=1k count=800")
    node.start_agent(f"--measure {FLAGS} --history /small/history.db", {"gpu": 4})
    eventually(lambda: "disk is full" in (node.folder / "agent.log").read_text(), "a warning", 120)

    def samples():
        return node.guest.run("kerf-agent history --history /small/history.db").count("\n")

    node.guest.run("rm /small/other")
    before = samples()
    eventually(lambda: samples() > before > 1, "the history to go on", 120)


@on_v2_only
def test_a_throttled_pod_is_resized_and_restored_also_by_the_next_agent(node):
    def resources():
        return node.plane.pod("tight")["spec"]["containers"][0]["resources"]

    node.start_agent(f"--cpu-burst-percent 200 {FLAGS}", {"gpu": 4})
    start_busy(node, "tight", {"cpu": "100m", "memory": "64Mi"})
    in_the_guest(lambda: quota_of(node, "tight") == 20000, "twice the limit")
    assert resources()["limits"]["cpu"] == resources()["requests"]["cpu"] == "200m"
    node.start_agent(f"--cpu-burst-percent 200 {FLAGS}", {"gpu": 4})
    node.guest.run("pkill -f 'yes tight$'")
    in_the_guest(lambda: quota_of(node, "tight") == 10000, "its own limit")
    assert resources()["requests"]["cpu"] == "100m"
    status = node.plane.pod("tight")["status"]
    assert (status["qosClass"], status["containerStatuses"][0]["restartCount"]) == ("Guaranteed", 0)
