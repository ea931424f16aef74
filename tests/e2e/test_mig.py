"""MIG instances on demand, and AMD's GPUs, with the scheduler, the agent and a real API server.

The kubelet is a stand-in, and the GPUs are emulated.
"""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from local_cluster.control_plane import NODES, PODS
from local_cluster.processes import eventually
from support.cluster import claims
from support.cluster.objects import grants, node, pod, queue
from support.node.agent_bench import SHARES
from support.node.agent_claims import SLICES, published, with_claims
from support.node.amd_sysfs import address_of
from support.node.mig_cards import A100, H100, MigCards
from support.node.tenants import GPUS

MIG_CLASS = "mig.kerf.dev"


class LiveNode:
    """Does what the kubelet would: reports the agent's devices, and admits bound pods."""

    def __init__(self, cluster, machine, start_scheduler, flags="--mig-strategy dynamic"):
        self.cluster, self.machine, self.kubelet, self.flags = (
            cluster,
            machine,
            machine.kubelet,
            flags,
        )
        (machine.folder / "plugins_registry").mkdir()
        cluster.create(node("mine", follows_pods=False))
        token = {"token": cluster.agent_token("mine")}
        self.config = cluster.kubeconfig(machine.folder / "config", token)
        self.start_agent()
        start_scheduler()

    def start_agent(self):
        self.kubelet.await_counts({})
        flags = f"{self.flags} --kubeconfig {self.config} --listen 127.0.0.1:0 --cdi-spec-dir cdi"
        self.agent = self.machine.start(flags, NODE_NAME="mine")
        eventually(lambda: SHARES in self.kubelet.counts(), "the agent")

    def report_devices(self):
        counts = {
            name if "/" in name else f"nvidia.com/{name}": str(count)
            for name, count in self.kubelet.counts().items()
        }
        status = {"status": {"allocatable": counts, "capacity": counts}}
        self.cluster.kubectl(
            "patch", "node", "mine", "--subresource=status", "-p", json.dumps(status)
        )

    def bound(self, manifest):
        name = manifest["metadata"]["name"]
        self.cluster.create(manifest)

        def is_bound():
            self.report_devices()
            return "nodeName" in self.cluster.pod(name)["spec"]

        eventually(is_bound, f"{name} to be bound")
        return self.cluster.pod(name)

    def run(self, manifest):
        """Returns the container's variables, or why the pod was rejected."""
        bound = self.bound(manifest)
        result = self.kubelet.admit(bound)
        if isinstance(result, str):
            return result
        bound["status"] |= {"phase": "Running", "startTime": "2026-01-01T00:00:00Z"}
        self.cluster.call("PUT", f"{PODS}/{manifest['metadata']['name']}/status", bound)
        return result.get("main", {})

    def end(self, name):
        self.kubelet.admitted.pop(name, None)
        self.kubelet.write_checkpoint()
        self.cluster.delete_pod(name)

    def inventory(self):
        annotations = self.cluster.call("GET", f"{NODES}/mine")["metadata"]["annotations"]
        return json.loads(annotations["kerf.dev/inventory"])

    def await_event(self, reason, text):
        def is_there():
            events = self.cluster.call("GET", f"/api/v1/events?fieldSelector=reason={reason}")
            return any(text in one["message"] for one in events["items"])

        eventually(is_there, f"the event {reason}")


@pytest.fixture
def live_node(cluster, machine, start_scheduler):
    yield lambda **options: LiveNode(cluster, machine, start_scheduler, **options)
    for agent in machine.agents:
        agent.kill()
    cluster.call("DELETE", PODS, {"gracePeriodSeconds": 0})
    for path in (SLICES, claims.CLAIMS):
        cluster.call("DELETE", path)


def instance(name, profile, **options):
    return pod(name, limits={f"nvidia.com/mig-{profile}": 1}, **options)


def annotated(manifest, **notes):
    manifest["metadata"]["annotations"] |= {
        f"kerf.dev/{key.replace('_', '-')}": value for key, value in notes.items()
    }
    return manifest


def test_one_gpu_serves_instances_and_then_a_share_and_then_a_whole_pod(machine, live_node, teams):
    cards = MigCards(machine, H100 | {"hidesMigProfiles": True})
    mine = live_node()
    small = mine.run(instance("small", "1g.10gb"))
    before = mine.inventory()
    half = mine.run(annotated(pod("half", milli=450), isolation="mig"))
    mine.cluster.create(queue("strict", isolation="mig"))
    eventually(
        lambda: mine.cluster.kubectl("get", "queue.kerf.dev/strict", "-o=jsonpath={.status}"),
        "the queue",
    )
    mine.run(pod("tenant", milli=200, labels={"kerf.dev/queue": "strict"}))
    assert cards.instances() == [("1g.10gb", 6), ("2g.20gb", 4), ("4g.40gb", 0)]
    seen = [one["NVIDIA_VISIBLE_DEVICES"] for one in (small, half)]
    assert all(one.startswith("MIG-") for one in seen) and len(set(seen)) == 2
    assert grants(mine.cluster.pod("half"))[0]["mig"] == {"profile": "4g.40gb", "start": 0}
    assert 'profile="4g.40gb",start="0"} 1' in machine.get("/metrics")[1]
    assert mine.inventory()["gpus"] == before["gpus"]

    mine.end("half")
    eventually(lambda: cards.instances() == [("1g.10gb", 6), ("2g.20gb", 4)], "the instance to go")
    mine.end("small")
    mine.end("tenant")
    assert mine.run(pod("share", milli=300))["KERF_GPU_MILLI"] == "300"
    assert cards.state() == {"instances": [], "on": False}
    mine.end("share")
    assert mine.run(pod("whole", gpus=1))["NVIDIA_VISIBLE_DEVICES"] == cards.cards[0]["uuid"]


def test_a_failed_creation_gives_the_reason_and_the_next_pod_goes_elsewhere(machine, live_node):
    broken = A100 | {"mig": [], "unsupported": ["nvmlGpuInstanceCreateComputeInstance"]}
    cards = MigCards(machine, broken, A100 | {"mig": []})
    mine = live_node()
    assert "creating the compute instance: Not Supported" in mine.run(instance("first", "2g.10gb"))
    mine.await_event("MigChangeFailed", "creating the compute instance")
    eventually(lambda: "migFailure" in mine.inventory()["gpus"][0], "the GPU to be withdrawn")
    mine.end("first")
    assert "NVIDIA_VISIBLE_DEVICES" in mine.run(instance("second", "2g.10gb"))
    assert (cards.instances(0), cards.instances(1)) == ([], [("2g.10gb", 4)])


def test_a_crash_leaks_nothing_and_spares_busy_and_foreign_instances(machine, live_node):
    cards = MigCards(machine, H100, H100)
    cards.create_by_hand("7g.80gb", 0)
    mine = live_node()
    mine.run(instance("busy", "3g.40gb"))
    cards.change(1, killAfter=["nvmlDeviceCreateGpuInstanceWithPlacement"], migBusy=[4])
    assert "rejected" in mine.run(instance("unlucky", "2g.20gb"))
    assert mine.agent.process.wait(10) < 0 and len(cards.instances(1)) == 2
    mine.end("unlucky")
    mine.end("busy")
    cards.change(1, killAfter=[])
    mine.start_agent()
    eventually(lambda: cards.instances(1) == [("3g.40gb", 4)], "the half-made instance to go")
    cards.change(1, migBusy=[])
    eventually(lambda: cards.state(1) == {"instances": [], "on": False}, "the idle instance to go")
    assert mine.run(instance("static", "7g.80gb"))["NVIDIA_VISIBLE_DEVICES"].startswith("MIG-")
    assert cards.instances(0) == [("7g.80gb", 0)]


def test_after_a_reboot_the_instance_is_back_and_a_pod_whose_uuid_changed_is_evicted(
    machine, live_node
):
    cards = MigCards(machine, H100)
    mine = live_node()
    mine.run(instance("lasting", "2g.20gb"))

    def reboot(**fields):
        mine.agent.kill()
        cards.file.unlink()
        cards.change(0, **fields)
        mine.start_agent()
        eventually(lambda: cards.instances() == [("2g.20gb", 4)], "the instance")

    reboot()
    assert "deletionTimestamp" not in mine.cluster.pod("lasting")["metadata"]
    reboot(migUuidSeed=7)
    mine.await_event("EvictedWithoutMigInstance", "another UUID")


def test_claims_and_pods_of_the_device_plugin_share_one_gpus_slices(machine, live_node):
    cards = MigCards(machine, H100)
    mine = live_node()
    driver = machine.kubelet.find_dra_driver()
    eventually(lambda: published(mine.cluster, "mine"), "the slices")
    mine.run(instance("plugin", "3g.40gb"))
    of_profile = "device.attributes['gpu.kerf.dev'].profile == '2g.20gb'"
    for name in ("one", "two", "three"):
        mine.cluster.create(
            claims.claim(name, claims.request(of=MIG_CLASS, selectors=[of_profile]))
        )
    for name in ("one", "two"):
        mine.bound(with_claims(pod(name), [name]))
    allocated = [mine.cluster.call("GET", f"{claims.CLAIMS}/{name}") for name in ("one", "two")]
    with ThreadPoolExecutor() as pool:
        assert [one.error for one in pool.map(driver.prepare, allocated)] == ["", ""]
    assert cards.instances() == [("2g.20gb", 0), ("2g.20gb", 2), ("3g.40gb", 4)]
    spec = (
        machine.folder / f"cdi/gpu.kerf.dev-claim_{allocated[0]['metadata']['uid']}.json"
    ).read_text()
    assert "=MIG-" in spec
    mine.cluster.create(with_claims(pod("three"), ["three"]))
    mine.cluster.await_reason("three", "Unschedulable")

    def is_all_closed():
        return all(one["heldByPlugin"] for one in published(mine.cluster, "mine").values())

    eventually(is_all_closed, "other schedulers to be kept off")
    assert not driver.unprepare(allocated[0]).error
    eventually(lambda: len(cards.instances()) == 2, "the claim's instance to go")


def test_amd_gpus_are_given_whole_in_shares_and_by_claim_beside_a_pod_of_amds_plugin(
    machine, live_node, kerf
):
    machine.install_amd_gpus(*4 * ["SPX"], hives=[(1, 3)])
    earlier = pod("earlier", limits={"amd.com/gpu": 1}, nodeName="mine", schedulerName="other")
    mine = live_node(flags="--model-resources both")
    mine.cluster.create(earlier)
    machine.kubelet.admitted["earlier"] = (
        mine.cluster.pod("earlier"),
        {"main": ("amd.com/gpu", [address_of(0)])},
    )
    machine.kubelet.write_checkpoint()
    eventually(lambda: mine.inventory().get("holders"), "the earlier pod to be reported")

    mine.run(pod("pair", limits={"amd.com/gpu-mi300x": 2}))
    assert {one["uuid"] for one in grants(mine.cluster.pod("pair"))} == {
        address_of(1),
        address_of(3),
    }
    share = mine.run(annotated(pod("share", milli=250), gpu_vendor="amd"))
    assert share == {"KERF_GPU_MILLI": "250", "KERF_GPU_MEMORY_MIB": "49152"}
    assert "/dev/dri/renderD144" in [
        one.container_path for one in machine.kubelet.last_grant.device_nodes
    ]
    mine.cluster.create(pod("cuda", milli=250))
    mine.cluster.await_reason("cuda", "no node offers such a GPU")
    labels = mine.cluster.call("GET", f"{NODES}/mine")["metadata"]["labels"]
    assert (labels["amd.com/gpu.vram"], labels["gpu.kerf.dev/mi300x.count"]) == ("192G", "4")
    assert not [key for key in labels if key.startswith("nvidia.com/")]

    mine.end("share")
    driver = machine.kubelet.find_dra_driver()
    mine.cluster.create(claims.claim("rocm", claims.request(of="amdgpu.kerf.dev")))
    mine.bound(with_claims(pod("claimer"), ["rocm"]))
    assert not driver.prepare(mine.cluster.call("GET", f"{claims.CLAIMS}/rocm")).error
    [spec] = (machine.folder / "cdi").glob("gpu.kerf.dev-claim_*")
    assert "/dev/dri/renderD144" in spec.read_text()
    drain = ["drain", "mine", address_of(2), "--kubeconfig", mine.cluster.admin_config]
    assert "would create default/claimer again" in kerf(*drain, status=1).stderr


def test_a_gpu_that_cannot_leave_mig_mode_is_offered_only_for_instances(machine, live_node):
    MigCards(machine, H100 | {"mig": [], "monitored": True})
    mine = live_node()
    mine.await_event("MigChangeFailed", "takes only MIG instances")
    eventually(
        lambda: SHARES not in mine.inventory()["gpus"][0]["resources"], "shares to be withdrawn"
    )
    assert mine.run(instance("small", "1g.10gb"))["NVIDIA_VISIBLE_DEVICES"].startswith("MIG-")


def test_the_gpus_of_the_other_vendors_plugin_are_not_reported_as_held(machine, live_node):
    MigCards(machine, H100)
    mine = live_node(flags="")
    held = {"rocm": ("amd.com/gpu", "0000:c1:00.0"), "cuda": ("nvidia.com/gpu", GPUS[0])}
    for name, (resource, device) in held.items():
        mine.cluster.create(pod(name, limits={resource: 1}, nodeName="mine", schedulerName="other"))
        machine.kubelet.admitted[name] = (mine.cluster.pod(name), {"main": (resource, [device])})
    machine.kubelet.write_checkpoint()
    holders = eventually(lambda: mine.inventory().get("holders"), "the holders")
    assert list(holders.values()) == [[GPUS[0]]]
