"""`kerf defrag --apply` under the chart's role, with Kubernetes' own controllers."""

import time
from datetime import datetime

import pytest

from local_cluster.control_plane import NODES
from local_cluster.emulated_nodes import play_the_kubelets
from local_cluster.processes import Daemon, eventually
from support.cluster.objects import (
    gang,
    job,
    node,
    placement,
    pod,
    queue,
    replica_set,
    reservation,
    why_waiting,
)
from support.project import KERF

OWN = "/apis/kerf.dev/v1alpha1/namespaces/default"
BUDGETS = "/apis/policy/v1/namespaces/default/poddisruptionbudgets"


class Scene:
    """Each node has one GPU and one pod of `web`, and a pod that needs a whole GPU waits."""

    def __init__(self, cluster, teams, config, folder):
        self.cluster, self.teams, self.config, self.folder = cluster, teams, config, folder
        self.started = []

    def set_up(self, names, workload=replica_set, wholes=1):
        self.teams.start_controllers()
        like = pod("", milli=400)
        like["metadata"]["annotations"] = {"kerf.dev/movable": "true"}
        self.cluster.create(*(node(name, ["T4"]) for name in names))
        self.cluster.create(*(pod(f"filler-{name}", milli=600) for name in names))
        self.teams.await_bound("filler", len(names))
        self.cluster.create(workload("web", len(names), like))
        self.teams.await_bound("web", len(names))
        for name in names:
            self.cluster.delete_pod(f"filler-{name}")
        for i in range(wholes):
            eventually(lambda: self.submit_blocked(f"whole-{i}"), "the fillers' room", every=1)
        play_the_kubelets(self.cluster)

    def submit_blocked(self, name):
        """Withdraws the pod if it came while a deleted filler's room was still left to its node."""
        self.cluster.create(pod(name, gpus=1))
        why = eventually(lambda: why_waiting(self.cluster.pod(name)), f"{name} to wait")
        if "fragmented" not in why:
            self.cluster.delete_pod(name)
        return "fragmented" in why

    def allow_unavailable(self, count):
        spec = {"maxUnavailable": count, "selector": {"matchLabels": {"app": "web"}}}
        if self.cluster.send("PATCH", f"{BUDGETS}/web", {"spec": spec})[0] == 404:
            self.cluster.call("POST", BUDGETS, {"metadata": {"name": "web"}, "spec": spec})

        def is_counted():
            status = self.cluster.call("GET", f"{BUDGETS}/web")["status"]
            return status["currentHealthy"] and status["disruptionsAllowed"] == count

        eventually(is_counted, "the disruption controller")

    def defrag(self, *flags):
        command = [KERF, "defrag", "--apply", "--kubeconfig", self.config, *flags]
        self.started.append(Daemon(command, self.folder / f"defrag-{len(self.started)}.log"))
        return self.started[-1]

    def migrations(self):
        return self.cluster.call("GET", f"{OWN}/migrations")["items"]

    def migrate_by_hand(self, **spec):
        [moving] = [one for one in self.teams.pods_of("web") if placement(one)[0] == "a"]
        spec = {"pod": moving["metadata"]["name"], "node": "b", **spec}
        head = {"apiVersion": "kerf.dev/v1alpha1", "kind": "Migration"}
        self.cluster.create({**head, "metadata": {"name": "mine"}, "spec": spec})

    def run_until(self, look, what):
        eventually(lambda: play_the_kubelets(self.cluster) or look(), what, every=0.2)

    def names(self):
        return {one["metadata"]["name"] for one in self.teams.pods_of("web")}


@pytest.fixture
def scene(cluster, teams, account, start_scheduler, tmp_path):
    start_scheduler("--keep-room-after=0s")
    scene = Scene(cluster, teams, account("kerf-defrag")[1], tmp_path)
    yield scene
    for daemon in scene.started:
        daemon.kill()
        print(daemon.log())


def test_blocked_pods_run_and_the_budget_and_the_rate_hold(scene, teams, cluster):
    scene.set_up("abcd", wholes=2)
    scene.allow_unavailable(1)
    defrag = scene.defrag("--moves-per-minute=30")
    # While no kubelet starts the first replacement, the budget allows no second eviction.
    defrag.await_log("Succeeded")
    defrag.await_log("disruption budget")
    assert sum(one["status"]["phase"] == "Running" for one in teams.pods_of("web")) == 3
    scene.run_until(lambda: defrag.process.poll() is not None and teams.bound("whole") == 2, "both")

    assert defrag.process.returncode == 0 and teams.bound("web") == 4
    for one in scene.migrations():
        assert one["status"]["phase"] == "Succeeded"
        assert placement(cluster.pod(one["status"]["replacement"]))[0] == one["spec"]["node"]
    first, second = sorted(one["metadata"]["creationTimestamp"] for one in scene.migrations())
    assert (datetime.fromisoformat(second) - datetime.fromisoformat(first)).seconds >= 2
    assert cluster.call("GET", f"{OWN}/reservations")["items"] == []


@pytest.mark.parametrize("phase", ["Reserving", "Evicting", "Landing"])
def test_it_goes_on_after_being_killed(scene, teams, phase):
    scene.set_up("ab")
    before = scene.names()
    first = scene.defrag()
    eventually(lambda: phase in first.log(), phase, every=0.005)
    first.kill()
    second = scene.defrag()
    scene.run_until(lambda: second.process.poll() is not None and teams.bound("whole"), "the move")
    assert [one["status"]["phase"] for one in scene.migrations()] == ["Succeeded"]
    assert second.process.returncode == 0 and len(before - scene.names()) == 1


def test_the_controller_moves_a_jobs_pod_past_the_room_kept_for_the_waiting_one(scene, teams):
    scene.set_up("ab", workload=job)
    controller = scene.defrag("--every=1s")
    scene.run_until(lambda: teams.bound("whole") and teams.bound("web") == 2, "the move")
    controller.await_log("Succeeded")
    time.sleep(3)
    assert len(scene.migrations()) == 1 and controller.stop() == 0


@pytest.mark.parametrize("killed_in", [None, "Landing"])
def test_a_gang_moves_as_a_whole_to_free_its_rack(scene, teams, cluster, killed_in):
    def in_its_rack(name):
        one = node(name, ["T4"])
        one["metadata"]["labels"] = {"nvidia.com/gpu.clique": name[0]}
        return one

    def racks():
        return [placement(one)[0][0] for one in teams.pods_of("g", bound=True)]

    teams.start_controllers()
    member = gang("g", 3)
    member["metadata"]["annotations"] |= {
        "kerf.dev/movable": "true",
        "kerf.dev/gang-topology": "nvidia.com/gpu.clique",
    }
    cluster.create(*map(in_its_rack, ("a0", "a1", "a2")), job("g", 3, member))
    scene.run_until(lambda: racks() == ["a"] * 3, "the gang")
    cluster.create(*map(in_its_rack, ("b0", "b1", "b2", "b3")), pod("stays", gpus=1))
    cluster.await_placement("stays")
    play_the_kubelets(cluster)
    defrag = scene.defrag("--goal=racks")
    if killed_in:
        eventually(lambda: killed_in in defrag.log(), killed_in, every=0.005)
        defrag.kill()
        defrag = scene.defrag("--goal=racks")
    scene.run_until(lambda: defrag.process.poll() is not None, "the move")
    assert [one["status"]["phase"] for one in scene.migrations()] == ["Succeeded"] * 3
    assert racks() == ["b"] * 3


def test_no_pod_of_an_incomplete_batch_is_evicted(scene):
    scene.set_up("ab", wholes=0)
    before = scene.names()
    scene.migrate_by_hand(batch={"name": "x", "size": 2})
    scene.defrag("--max-moves=0").await_log("Evicting. Its batch lacks")
    assert scene.names() == before


@pytest.mark.parametrize("fate", ["deleted", "cordoned", "timed out"])
def test_the_pod_stays_if_its_destination_vanishes(scene, cluster, fate):
    scene.set_up("ab", wholes=0)
    scene.allow_unavailable(0)
    before = scene.names()
    scene.migrate_by_hand(timeout="5s" if fate == "timed out" else "10m")
    defrag = scene.defrag("--max-moves=0")
    defrag.await_log("disruption budget")
    if fate == "deleted":
        cluster.call("DELETE", f"{NODES}/b")
    if fate == "cordoned":
        cluster.kubectl("cordon", "b")
    if fate != "timed out":
        scene.allow_unavailable(1)
    defrag.await_log("The pod was not evicted")
    defrag.process.wait(30)
    assert scene.names() == before
    assert [one["status"]["phase"] for one in scene.migrations()] == ["Failed"]
    assert cluster.call("GET", f"{OWN}/reservations")["items"] == []


def test_who_may_reserve_may_not_pose_as_a_move(cluster, teams, account):
    token = account("kerf-reserve")[0]
    plain = reservation("r", {"nvidia.com/gpu": 1}, node="a")
    eventually(
        lambda: cluster.send("POST", f"{OWN}/reservations?dryRun=All", plain, token)[0] == 201,
        "the role",
    )
    plain["spec"]["movingFrom"] = "b"
    assert (
        b"only those who may create Migrations"
        in cluster.send("POST", f"{OWN}/reservations", plain, token)[1]
    )


def test_the_reservation_is_in_the_queue_that_the_pod_inherits(scene, cluster):
    def in_a_queue(*arguments):
        made = replica_set(*arguments)
        made["metadata"]["labels"] = {"kerf.dev/queue": "team"}
        made["metadata"]["annotations"] = {"kerf.dev/gpu-models": "T4|A10"}
        return made

    cluster.create(queue("team"))
    scene.set_up("ab", workload=in_a_queue)
    scene.allow_unavailable(0)
    scene.migrate_by_hand()
    scene.defrag()
    eventually(lambda: scene.migrations()[0].get("status", {}).get("phase") == "Evicting", "room")
    [made] = cluster.call("GET", f"{OWN}/reservations")["items"]
    assert made["spec"]["template"]["metadata"]["labels"] == {"kerf.dev/queue": "team"}
