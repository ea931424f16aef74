"""What the CDI spec gives a container, for each way in which a host can have its driver."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from support.node.agent_fixtures import THE_3090, WORKSTATION
from support.node.drivers import (
    MULTIARCH,
    PACKAGED_LIBRARIES,
    debian_driver,
    debian_driver_version,
    install_debian_driver,
    lay_out,
)
from support.project import AGENT

VERSION = "550.54.15"
ELF32, ELF64 = b"\x7fELF\x01" + bytes(11), b"\x7fELF\x02" + bytes(11)
NODES = {f"dev/nvidia{name}": "" for name in ("ctl", "-uvm", "0")}
OPERATORS_HOOK = "/usr/local/nvidia/toolkit/nvidia-cdi-hook"
PROC_DEVICES = """Character devices:
  1 mem
195 nvidia-frontend
236 nvidia-caps
{}
Block devices:
  9 nvidia-uvm
"""


def library(folder, name="libcuda", contents=ELF64):
    file = f"{name}.so.{VERSION}"
    return {f"{folder}/{file}": contents, f"{folder}/{name}.so.1": f"-> {file}"}


def host_with(machine, *groups):
    for files in groups:
        lay_out(machine.folder / "host", files)


def mounts(spec):
    return {one["containerPath"]: one["hostPath"] for one in spec["containerEdits"]["mounts"]}


def hooks(spec):
    return [one["args"] for one in spec["containerEdits"].get("hooks", [])]


def nodes(spec, device):
    (own,) = (one["containerEdits"] for one in spec["devices"] if one["name"] == device)
    return {
        one.pop("path"): one for one in spec["containerEdits"]["deviceNodes"] + own["deviceNodes"]
    }


@pytest.mark.parametrize("is_installed", [True, False])
def test_debians_real_packages(machine, is_installed):
    version = debian_driver_version()
    machine.set_gpus(WORKSTATION, driverVersion=version)
    root = install_debian_driver(machine.folder / "host") if is_installed else debian_driver()
    given = mounts(machine.cdi_spec(f"--host-root {root}"))
    folder = MULTIARCH if is_installed else PACKAGED_LIBRARIES
    for name in ("libcuda", "libnvidia-ml"):
        for ending in ("so", "so.1", f"so.{version}"):
            file = f"/{PACKAGED_LIBRARIES}/{name}.so.{version}"
            assert given.pop(f"/{folder}/{name}.{ending}") == file
            assert given.pop(f"/usr/local/nvidia/lib64/{name}.{ending}") == file
    assert given == {
        "/usr/bin/nvidia-smi": "/usr/lib/nvidia/current/nvidia-smi",
        "/usr/bin/nvidia-cuda-mps-control": "/usr/bin/nvidia-cuda-mps-control",
        "/usr/bin/nvidia-cuda-mps-server": "/usr/sbin/nvidia-cuda-mps-server",
    }


def test_the_real_nvml_is_loaded_and_says_that_it_has_no_kernel_module():
    if Path("/proc/driver/nvidia").exists():
        pytest.skip("this machine has a real driver")
    command = [AGENT, "inspect", "--driver-root", debian_driver()]
    if os.geteuid() == 0:  # As root, NVML would create /dev/nvidiactl.
        command = ["setpriv", "--bounding-set=-mknod", "--inh-caps=-mknod", *command]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 1 and "does not start: Driver Not Loaded" in result.stderr


def test_on_rhel_only_the_64_bit_libraries_are_given_and_the_rest_of_the_driver_too(machine):
    firmware = f"lib/firmware/nvidia/{VERSION}"
    host_with(
        machine,
        {"lib": "-> usr/lib", "lib64": "-> usr/lib64", "var/run": "-> /run"},
        library("usr/lib", contents=ELF32),
        library("usr/lib", "libnvidia-allocator", ELF32),
        library("usr/lib64"),
        {"usr/lib64/libnvidia-nvvm70.so.4": ELF64, "usr/lib64/libcuda.so.470.1": ELF64},
        {f"usr/{firmware}/{name}": "" for name in ("gsp_tu10x.bin", "readme.txt")},
        {f"run/nvidia-{name}/socket": "" for name in ("persistenced", "fabricmanager")},
    )
    names = {f"libcuda.{ending}": f"libcuda.so.{VERSION}" for ending in ("so", "so.1")}
    names |= {name: name for name in (f"libcuda.so.{VERSION}", "libnvidia-nvvm70.so.4")}
    assert mounts(machine.cdi_spec("--host-root host")) == {
        **{
            f"{folder}/{name}": f"/usr/lib64/{file}"
            for folder in ("/usr/lib64", "/usr/local/nvidia/lib64")
            for name, file in names.items()
        },
        f"/{firmware}/gsp_tu10x.bin": f"/usr/{firmware}/gsp_tu10x.bin",
        "/run/nvidia-persistenced/socket": "/run/nvidia-persistenced/socket",
        "/run/nvidia-fabricmanager/socket": "/run/nvidia-fabricmanager/socket",
    }


def test_on_gke_the_nodes_are_the_hosts_own(machine):
    root = "home/kubernetes/bin/nvidia"
    host_with(machine, NODES, library(f"{root}/lib64"), {f"{root}/bin/nvidia-smi": ""})
    spec = machine.cdi_spec(f"--host-root host --nvidia-driver-root /{root}")
    assert nodes(spec, THE_3090) == {f"/{path}": {"hostPath": f"/{path}"} for path in NODES}
    assert mounts(spec)["/usr/bin/nvidia-smi"] == f"/{root}/bin/nvidia-smi"
    assert mounts(spec)["/usr/local/nvidia/lib64/libcuda.so.1"].startswith(f"/{root}/lib64/")


def test_an_agent_that_sees_only_the_drivers_files_gives_the_nodes_by_number(machine):
    host_with(machine, library("lib64"))
    lay_out(machine.folder, {"proc/devices": PROC_DEVICES.format("511 nvidia-uvm")})
    spec = machine.cdi_spec("--container-driver-root host --nvidia-driver-root /opt/nvidia")
    found = nodes(spec, THE_3090)
    for name, (major, minor) in {"ctl": (195, 255), "0": (195, 0), "-uvm": (511, 0)}.items():
        path = f"/dev/nvidia{name}"
        assert found[path] == {"hostPath": path, "type": "c", "major": major, "minor": minor}


def test_under_the_operator_it_waits_for_the_toolkit_and_uses_the_drivers_container(machine):
    root = "run/nvidia/driver"
    host_with(machine, library("usr/lib64"), library(f"{root}/{MULTIARCH}"))
    lay_out(machine.folder / "host" / root, NODES)
    flags = "--host-root host --gpu-operator"
    assert "toolkit-ready" in machine.inspect(flags, status=1)
    agent = machine.start(f"{flags} --device-list-strategy cdi-cri --cdi-spec-dir cdi")
    agent.await_log("has not written /run/nvidia/validations/toolkit-ready yet")
    assert not machine.kubelet.plugins

    roots = f"IS_HOST_DRIVER=false\nNVIDIA_DRIVER_ROOT=/{root}\nNVIDIA_DEV_ROOT=/{root}\n"
    validations = {"driver-ready": roots, "toolkit-ready": ""}
    host_with(machine, {OPERATORS_HOOK[1:]: ""})
    lay_out(machine.folder / "host/run/nvidia/validations", validations)
    machine.kubelet.await_counts({"gpu": 4})
    spec = json.loads(next((machine.folder / "cdi").iterdir()).read_text())
    assert nodes(spec, THE_3090)["/dev/nvidia0"] == {"hostPath": f"/{root}/dev/nvidia0"}
    assert set(mounts(spec).values()) == {f"/{root}/{MULTIARCH}/libcuda.so.{VERSION}"}
    assert {one["path"] for one in spec["containerEdits"]["hooks"]} == {OPERATORS_HOOK}


def test_the_hooks_come_in_the_toolkits_order_and_can_be_turned_off(machine):
    host_with(machine, library("usr/lib64"), {"opt/nvidia-ctk": ""})
    spec = machine.cdi_spec("--host-root host", NVIDIA_CDI_HOOK_PATH="/opt/nvidia-ctk")
    assert [one[:3] for one in hooks(spec)] == [
        ["nvidia-ctk", "hook", name]
        for name in ("create-symlinks", "enable-cuda-compat", "update-ldcache")
    ]
    assert hooks(spec)[1][3:] == [f"--host-driver-version={VERSION}"]
    assert {one["hookName"] for one in spec["containerEdits"]["hooks"]} == {"createContainer"}
    assert "no hooks" not in machine.agents[-1].log()

    flags = "--host-root host --nvidia-cdi-hook-path /opt/nvidia-ctk --cdi-disable-hooks"
    spec = machine.cdi_spec(f"{flags} create-symlinks,update-ldcache")
    assert [one[2] for one in hooks(spec)] == ["enable-cuda-compat"]
    assert "/usr/local/nvidia/lib64/libcuda.so.1" in mounts(spec)
    assert not hooks(machine.cdi_spec(f"{flags} all"))
    assert "no hooks" not in machine.agents[-1].log()


def test_a_hook_that_the_host_lacks_is_left_out_with_one_warning(machine):
    host_with(machine, library("usr/lib64"))
    flags = "--nvidia-cdi-hook-path /opt/hook"
    assert not hooks(machine.cdi_spec(f"--host-root host {flags}"))
    assert machine.agents[-1].log().count("no hooks, because the host has no /opt/hook") == 1
    # An agent that cannot see the host's files trusts the flag.
    assert hooks(machine.cdi_spec(f"--container-driver-root host --driver-root /driver {flags}"))


@pytest.mark.parametrize(
    "flags, message",
    [
        ("--nvidia-cdi-hook-path hook", "not an absolute path"),
        ("--host-root nowhere", "nothing is mounted there"),
        ("--gpu-operator --container-driver-root . --driver-root /a", "give --host-root"),
        ("--context-mib much", "not auto, and not a whole number"),
    ],
)
def test_bad_flags(machine, flags, message):
    assert message in machine.inspect(flags, status=2)


@pytest.mark.parametrize(
    "minors",
    [
        {
            f"proc/driver/nvidia/capabilities/gpu0/mig/{instance}/access": (
                f"DeviceFileMinor: {minor}\nDeviceFileMode: 292\nDeviceFileModify: 1\n"
            )
            for instance, minor in (("gi2", 21), ("gi2/ci0", 22))
        },
        {"proc/driver/nvidia-caps/mig-minors": "gpu0/gi2/access 21\ngpu0/gi2/ci0/access 22\n"},
    ],
)
def test_the_runtime_is_told_to_make_the_missing_nodes_of_a_mig_instance(machine, minors):
    instance = {"profile": "3g.20gb", "uuid": "MIG-a", "gpuInstance": 2}
    machine.set_gpus([{"product": "A100", "mig": [instance]}])
    host_with(machine, NODES, {"dev/nvidia-caps/nvidia-cap21": ""})
    lay_out(machine.folder, {"proc/devices": PROC_DEVICES.format(""), **minors})
    found = nodes(machine.cdi_spec("--host-root host --mig-strategy mixed"), "MIG-a")
    there, made = (f"/dev/nvidia-caps/nvidia-cap{minor}" for minor in (21, 22))
    assert found[there] == {"hostPath": there}
    assert found[made] == {"hostPath": made, "type": "c", "major": 236, "minor": 22}


@pytest.mark.parametrize("flags", ["--pass-device-specs", "--device-list-strategy cdi-cri"])
def test_an_agent_that_passes_the_nodes_waits_for_nvidia_uvm(machine, flags):
    host_with(machine, {"dev/nvidiactl": "", "dev/nvidia0": ""})
    paths = "--host-root host --proc-root proc --cdi-spec-dir cdi"
    # NVIDIA's runtime loads the module itself.
    assert machine.inspect(paths)["resources"] == {"nvidia.com/gpu": 4}
    agent = machine.start(f"{paths} {flags}")
    machine.kubelet.await_counts({"gpu": 0})
    host_with(machine, {"dev/nvidia-uvm": ""})
    machine.kubelet.await_counts({"gpu": 4})
    assert agent.log().count("/dev/nvidia-uvm is missing, and CUDA needs it. Run") == 1
