import itertools
import json
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest

from support.node.agent_fixtures import THE_3070S, THE_3090
from support.node.drivers import debian_driver, mps_daemon
from local_cluster.processes import eventually

BOTH = {"gpu": 4, "gpu-3090": 1, "gpu-3070": 3}
SLICES = "sharing: {timeSlicing: {resources: [{name: nvidia.com/gpu, replicas: 3}]}}"


def serve(machine, counts, *arguments, **variables):
    machine.start(*arguments, **variables)
    machine.kubelet.await_counts(counts)
    return machine.kubelet.plugins


def mounts(grant):
    return {mount.container_path: mount.host_path for mount in grant.mounts}


def test_the_variable_names_uuids_or_indexes(machine):
    grant = serve(machine, {"gpu": 4})["gpu"].allocate(THE_3070S[1], THE_3090)
    assert dict(grant.variables) == {"NVIDIA_VISIBLE_DEVICES": f"{THE_3090},{THE_3070S[1]}"}
    assert not grant.mounts and not grant.device_nodes and not grant.cdi_devices
    machine.agents[0].stop()
    machine.kubelet.await_counts({})
    grant = serve(machine, {"gpu": 4}, DEVICE_ID_STRATEGY="index")["gpu"].allocate(THE_3070S[1])
    assert grant.variables["NVIDIA_VISIBLE_DEVICES"] == "2"


def test_mounts_and_device_specs(machine):
    (machine.folder / "root/dev").mkdir(parents=True)
    for name in ("nvidiactl", "nvidia-uvm", "nvidia0", "nvidia1"):
        (machine.folder / "root/dev" / name).touch()
    flags = "--device-list-strategy volume-mounts --pass-device-specs --container-driver-root root"
    grant = serve(machine, {"gpu": 4}, flags, NVIDIA_DRIVER_ROOT="/run/driver")["gpu"].allocate(
        THE_3090
    )
    assert grant.variables["NVIDIA_VISIBLE_DEVICES"] == "/var/run/nvidia-container-devices"
    assert mounts(grant) == {f"/var/run/nvidia-container-devices/{THE_3090}": "/dev/null"}
    nodes = {node.container_path: node.host_path for node in grant.device_nodes}
    assert (
        nodes.items()
        >= {f"/dev/{n}": f"/run/driver/dev/{n}" for n in ("nvidiactl", "nvidia0")}.items()
    )
    assert "/dev/nvidia1" not in nodes


def test_cdi_names_a_device_of_the_spec(machine):
    flags = (
        "--device-list-strategy cdi-cri --device-list-strategy cdi-annotations --cdi-spec-dir cdi"
    )
    grant = serve(machine, {"gpu": 4}, flags)["gpu"].allocate(THE_3090)
    (file,) = (machine.folder / "cdi").iterdir()
    spec = json.loads(file.read_text())
    assert THE_3090 in [device["name"] for device in spec["devices"]]
    assert (
        [device.name for device in grant.cdi_devices]
        == list(grant.annotations.values())
        == [f"{spec['kind']}={THE_3090}"]
    )
    assert not grant.variables


def test_a_mig_instance_is_given_by_its_own_uuid(machine):
    machine.set_gpus(
        [{"product": "A100", "numaNode": 1, "mig": [{"profile": "3g.20gb", "uuid": "MIG-a"}]}]
    )
    plugin = serve(machine, {"mig-3g.20gb": 1}, "--mig-strategy mixed")["mig-3g.20gb"]
    assert plugin.allocate("MIG-a").variables["NVIDIA_VISIBLE_DEVICES"] == "MIG-a"
    assert plugin.devices[0].topology.nodes[0].id == 1
    with pytest.raises(grpc.RpcError, match='has no device .*"MIG-b'):
        plugin.allocate("MIG-b")


def test_the_preferred_set_has_the_most_nvlinks_of_any(machine):
    links = {(0, 1): 1, (0, 2): 1, (0, 3): 2, (0, 4): 2, (1, 2): 2, (1, 3): 1, (1, 5): 2,
             (2, 3): 2, (2, 6): 1, (3, 7): 1, (4, 5): 1, (4, 6): 1, (4, 7): 2, (5, 6): 2,
             (5, 7): 1, (6, 7): 2}  # fmt: skip
    peers = [
        [a + b - i for (a, b), n in links.items() if i in (a, b) for _ in range(n)]
        for i in range(8)
    ]
    machine.set_gpus([{"uuid": str(i), "product": "V100", "nvlinks": peers[i]} for i in range(8)])
    plugin = serve(machine, {"gpu": 8})["gpu"]

    def within(ids):
        return sum(links.get(pair, 0) for pair in itertools.combinations(sorted(map(int, ids)), 2))

    for available in ("01234567", "013567", "02457"):
        for size in range(1, 5):
            chosen = plugin.prefer(size, list(available))
            assert len(chosen) == size and set(chosen) <= set(available)
            assert within(chosen) == max(map(within, itertools.combinations(available, size)))
    assert plugin.prefer(2, list("1235"), required=["5"]) == ["1", "5"]


def test_without_nvlink_a_switch_beats_a_numa_node_and_a_pair_is_left_whole(machine):
    places = [(0, "a"), (0, ""), (0, "a"), (1, "")]
    machine.set_gpus(
        [
            {"uuid": str(i), "product": "T4", "numaNode": n, "pcieSwitch": s}
            for i, (n, s) in enumerate(places)
        ]
    )
    plugin = serve(machine, {"gpu": 4})["gpu"]
    assert [plugin.prefer(size) for size in (1, 2, 3)] == [["3"], ["0", "2"], ["0", "1", "2"]]


def test_two_replicas_are_of_two_gpus_unless_packed(machine):
    plugin = serve(machine, {"gpu": 12}, "", SLICES)["gpu"]
    available = [f"{THE_3090}::{n}" for n in range(3)] + [f"{THE_3070S[0]}::2"]
    assert plugin.prefer(2, available) == [f"{THE_3070S[0]}::2", f"{THE_3090}::0"]
    assert plugin.allocate(*available[:2]).variables["NVIDIA_VISIBLE_DEVICES"] == THE_3090
    machine.write(
        "config.yaml", SLICES + "\nflags: {plugin: {sharedDevicesAllocationPolicy: packed}}"
    )
    machine.agents[0].await_log("read config.yaml again")
    machine.kubelet.await_counts({"gpu": 12})
    eventually(lambda: plugin.prefer(1, available) == [f"{THE_3070S[0]}::2"], "the fullest GPU")


def test_mps_replicas_are_offered_while_their_daemon_answers_and_one_at_a_time(machine):
    root = machine.folder / "mps"
    flags = f"--mps-root {root} --driver-root {debian_driver()}"
    plugin = serve(machine, {"gpu": 0}, flags, SLICES.replace("timeSlicing", "mps"))["gpu"]
    with mps_daemon(root / "nvidia.com/gpu"):
        (root / "nvidia.com/gpu/.started").touch()
        machine.kubelet.await_counts({"gpu": 12})
    grant = plugin.allocate(f"{THE_3090}::1")
    pipe = grant.variables["CUDA_MPS_PIPE_DIRECTORY"]
    assert mounts(grant) == {pipe: f"{root}/nvidia.com/gpu/pipe", "/dev/shm": f"{root}/shm"}
    with pytest.raises(grpc.RpcError, match="may ask for 1, not 2"):
        plugin.allocate(f"{THE_3090}::1", f"{THE_3090}::2")
    machine.agents[0].await_log("pipe/control does not answer; start it again")
    machine.kubelet.await_counts({"gpu": 0})


def test_a_gpu_is_never_given_under_two_names(machine):
    plugins = serve(machine, BOTH, "--model-resources both")
    assert plugins["gpu"].prefer(3) == THE_3070S
    plugins["gpu"].allocate(THE_3070S[0])
    machine.kubelet.holders["any"] = ("gpu", [THE_3070S[0]])
    with pytest.raises(grpc.RpcError, match="was just taken as nvidia.com/gpu"):
        plugins["gpu-3070"].allocate(*THE_3070S)
    assert plugins["gpu-3070"].prefer(2, THE_3070S) == THE_3070S[1:]
    machine.kubelet.await_counts(BOTH | {"gpu-3070": 2})
    machine.kubelet.holders.clear()
    machine.kubelet.await_counts(BOTH)


def test_containers_of_one_call_get_their_own_and_an_init_containers_gpu_is_reused(machine):
    plugin = serve(machine, BOTH, "--model-resources both")["gpu-3070"]
    plugin.allocate(THE_3070S[2])
    assert THE_3070S[2] in plugin.prefer(2, required=[THE_3070S[2]])
    grants = plugin.allocate_for_each([THE_3070S[2]], [THE_3070S[0]])
    assert [grant.variables["NVIDIA_VISIBLE_DEVICES"] for grant in grants] == THE_3070S[::-2]


def test_of_two_calls_at_once_for_one_gpu_exactly_one_succeeds(machine):
    machine.set_gpus([{"uuid": str(i), "product": "T4"} for i in range(64)])
    plugins = serve(machine, {"gpu": 64, "gpu-t4": 64}, "--model-resources both").values()
    with ThreadPoolExecutor(2) as pool:
        for gpu in map(str, range(64)):
            calls = [pool.submit(plugin.allocate, gpu) for plugin in plugins]
            assert sum(call.exception() is None for call in calls) == 1


def test_the_kubelet_gets_a_list_after_an_allocation_so_that_it_rewrites_its_checkpoint(machine):
    plugin = serve(machine, {"gpu": 4})["gpu"]
    before = plugin.lists_received
    machine.kubelet.holders["new"] = ("gpu", [THE_3090])
    eventually(lambda: plugin.lists_received > before, "another list")
    assert len(plugin.healthy()) == 4


def test_gpus_held_from_nvidias_plugin_stay_held_after_the_swap(machine):
    machine.kubelet.holders["running"] = ("gpu", [THE_3090, f"{THE_3070S[0]}::1"])
    serve(machine, {"gpu-3090": 0, "gpu-3070": 2}, "--model-resources split")
