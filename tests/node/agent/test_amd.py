"""The agent on a node with AMD's GPUs, which a generated sysfs describes."""

import json
import re
import shutil

import pytest

from local_cluster.processes import eventually
from support.node.amd_sysfs import address_of

AMD = "amd.com/gpu"


def nodes_of(grant):
    return sorted(one.container_path for one in grant.device_nodes)


def test_gpus_and_partitions_have_the_ids_of_amds_plugin(machine):
    machine.install_amd_gpus("SPX", "CPX")
    found = machine.inspect("--model-resources both")
    assert found["resources"] == {AMD: 9, f"{AMD}-mi300x": 1, f"{AMD}-mi300x-cpx": 8}
    assert [one["uuid"] for one in found["gpus"]] == [
        address_of(0),
        address_of(1),
        *(f"amdgpu_xcp_{number}" for number in range(7, 14)),
    ]
    assert [one["memoryMiB"] for one in found["gpus"]] == [196608] + 8 * [24576]
    assert {one["vendor"] for one in found["gpus"]} == {"amd"}
    assert (found["driverVersion"], found["warnings"]) == ("6.10.5", "")
    named = machine.inspect("--resource_naming_strategy mixed")["resources"]
    assert named == {"amd.com/spx_nps1": 1, "amd.com/cpx_nps4": 8}


def test_a_container_gets_its_device_nodes_from_the_kubelet_or_by_cdi(machine):
    machine.install_amd_gpus("SPX", "SPX")
    agent = machine.start()
    machine.kubelet.await_counts({AMD: 2})
    grant = machine.kubelet.plugins[AMD].allocate(address_of(1))
    own = ["/dev/dri/card8", "/dev/dri/renderD136"]
    assert (nodes_of(grant), dict(grant.variables)) == ([*own, "/dev/kfd"], {})
    agent.stop()
    machine.kubelet.await_counts({})

    machine.start("--device-list-strategy cdi-cri --cdi-spec-dir cdi")
    machine.kubelet.await_counts({AMD: 2})
    grant = machine.kubelet.plugins[AMD].allocate(address_of(1))
    assert [one.name for one in grant.cdi_devices] == [f"gpu.kerf.dev/amd={address_of(1)}"]
    spec = json.loads((machine.folder / "cdi/gpu.kerf.dev-amd.json").read_text())
    edits = {one["name"]: one["containerEdits"] for one in spec["devices"]}[address_of(1)]
    assert [one["path"] for one in edits["deviceNodes"]] == own
    assert spec["containerEdits"] == {"deviceNodes": [{"path": "/dev/kfd", "hostPath": "/dev/kfd"}]}


def test_the_choice_prefers_xgmi_and_then_one_gpus_partitions(machine):
    machine.install_amd_gpus(*4 * ["SPX"], hives=[(0, 3)])
    agent = machine.start()
    machine.kubelet.await_counts({AMD: 4})
    assert machine.kubelet.plugins[AMD].prefer(2) == [address_of(0), address_of(3)]
    agent.stop()
    machine.kubelet.await_counts({})
    shutil.rmtree(machine.folder / "device-plugins/kerf")

    machine.install_amd_gpus("DPX", "DPX", hives=[(0, 1)])
    machine.start()
    machine.kubelet.await_counts({AMD: 4})
    chosen = machine.kubelet.plugins[AMD].prefer(2, required=[address_of(1)])
    assert chosen == [address_of(1), "amdgpu_xcp_7"]


@pytest.mark.parametrize(
    "file, text, cause",
    [
        ("kfd/properties", None, "properties"),
        ("kfd/properties", "", "simd_count is missing"),
        ("kfd/properties", "simd_count many", "properties:1: "),
        ("kfd/properties", "simd_count 8\nlocation_id 99999999999999999999999", "properties:2: "),
        ("kfd/mem_banks/0/properties", "size_in_bytes -1", "mem_banks/0/properties:1: "),
        ("pci/drm", None, "has no render device"),
        ("pci/current_compute_partition", "../x", "should be like SPX"),
    ],
)
def test_a_bad_file_costs_only_its_gpu(machine, file, text, cause):
    sysfs = machine.install_amd_gpus("SPX", "SPX", "SPX", hives=[(0, 1, 2)])
    place, _, name = file.partition("/")
    path = (sysfs.pci(1) if place == "pci" else sysfs.kfd_nodes[address_of(1)]) / name
    if text is not None:
        path.write_text(text)
    else:
        path.rename(path.with_name("gone"))
    found = machine.inspect()
    assert [one["uuid"] for one in found["gpus"]] == [address_of(0), address_of(2)]
    assert cause in found["warnings"] and f"GPU {address_of(1)} is left out" in found["warnings"]


def test_a_gpu_that_vanishes_or_has_a_memory_error_is_unhealthy_until_it_recovers(machine):
    sysfs = machine.install_amd_gpus("SPX", "SPX", "SPX")
    agent = machine.start("--health-recovery-seconds 2")
    machine.kubelet.await_counts({AMD: 3})
    drm = sysfs.pci(0) / "drm"
    drm.rename(drm.with_name("gone"))
    machine.kubelet.await_counts({AMD: 2})
    drm.with_name("gone").rename(drm)
    machine.kubelet.await_counts({AMD: 3})
    (sysfs.pci(2) / "ras/umc_err_count").write_text("ue: 1\nce: 0\n")
    eventually(lambda: "an uncorrectable memory error" in agent.log(), "the fault")


def test_a_node_with_an_nvidia_card_is_not_taken_for_amds_unless_told(machine):
    sysfs = machine.install_amd_gpus("SPX")
    card = sysfs.root / "bus/pci/devices/0000:01:00.0"
    card.mkdir(parents=True)
    (card / "vendor").write_text("0x10de\n")
    (card / "class").write_text("0x030200\n")
    assert "libnvidia-ml.so.1" in machine.inspect(status=1)
    assert machine.inspect("--gpu-vendor amd")["resources"] == {AMD: 1}


def test_a_change_of_vendor_forgets_the_other_vendors_gpus(machine):
    def offered_by_an_agent(counts):
        agent = machine.start()
        machine.kubelet.await_counts(counts)
        assert agent.stop() == 0
        machine.kubelet.await_counts({})
        return set(re.findall(r"registered (\S+) with", agent.log()))

    assert offered_by_an_agent({"gpu": 4}) == {"nvidia.com/gpu"}
    machine.install_amd_gpus("SPX")
    assert offered_by_an_agent({AMD: 1}) == {AMD}
    machine.sysfs = None
    assert offered_by_an_agent({"gpu": 4}) == {"nvidia.com/gpu"}


def test_amds_gpus_are_remembered_while_their_driver_is_gone(machine):
    sysfs = machine.install_amd_gpus("SPX")
    agent = machine.start()
    machine.kubelet.await_counts({AMD: 1})
    assert agent.stop() == 0
    shutil.rmtree(sysfs.root)
    agent = machine.start("--fail-on-init-error=false")
    eventually(lambda: f"{address_of(0)}) is unhealthy" in agent.log(), "the fault")


def test_check_names_the_device_nodes_that_the_host_lacks(machine):
    machine.install_amd_gpus("SPX", "SPX", hives=[(0, 1)])
    dev = machine.folder / "host/dev"
    (dev / "dri").mkdir(parents=True)
    for name in ("kfd", "dri/card0"):
        (dev / name).touch()
    findings = machine.check("--host-root host")
    assert findings["device nodes"]["detail"] == "the host has no /dev/dri/renderD128"
    assert findings["size"]["detail"].startswith("196608 MiB and 304 compute units, with XGMI to 1")
    (dev / "dri/renderD128").touch()
    assert machine.check("--host-root host")["device nodes"]["result"] == "passed"


def test_nvidias_operator_is_not_awaited(machine):
    machine.install_amd_gpus("SPX")
    flags = "--gpu-operator --host-root ."
    assert machine.inspect(flags)["resources"] == {AMD: 1}
    machine.start(flags)
    machine.kubelet.await_counts({AMD: 1})
