"""A CentOS image on a Debian host. The test applies the CDI spec to a folder, and runs chroot."""

import json
import os
import shutil
import subprocess

import pytest

from support.node.agent_fixtures import WORKSTATION
from support.node.centos_image import compile_for_old_glibc, make_centos_image, run_in_root
from support.node.drivers import HOOK, debian_driver_version, install_debian_driver, lay_out
from support.node.tenants import words_by_line

DRIVER_FOLDER = "/usr/local/nvidia/driver"
COMPAT_FOLDER = "/usr/local/cuda/compat"
AS_IN_CUDAS_IMAGES = {"LD_LIBRARY_PATH": "/usr/local/nvidia/lib:/usr/local/nvidia/lib64"}


class Container:
    def __init__(self, machine, bundle):
        self.machine, self.bundle = machine, bundle
        self.root = make_centos_image(bundle / "rootfs")
        self.host = install_debian_driver(bundle / "host")
        shutil.copy(HOOK, self.host / "usr/bin/nvidia-cdi-hook")
        machine.set_gpus(WORKSTATION, driverVersion=debian_driver_version())

    def create(self, flags=""):
        edits = self.machine.cdi_spec(f"--host-root {self.host} {flags}")["containerEdits"]
        for mount in edits["mounts"]:
            inside = self.root / mount["containerPath"][1:]
            inside.parent.mkdir(parents=True, exist_ok=True)
            os.link(self.host / mount["hostPath"][1:], inside)
        (self.bundle / "config.json").write_text(json.dumps({"root": {"path": "rootfs"}}))
        state = json.dumps({"bundle": str(self.bundle)}).encode()
        for hook in edits.get("hooks", []):
            program = self.host / hook["path"][1:]
            subprocess.run(hook["args"], executable=program, input=state, env={}, check=True)

    def run(self, *libraries, **variables):
        result = run_in_root(self.root, "/cuda-program", *libraries, **variables)
        return {first: rest[0] for first, rest in words_by_line(result.stdout).items()}

    def add_compat_library(self, version):
        file = f"libcuda.so.{version}"
        folder = self.root / COMPAT_FOLDER[1:]
        flags = ["-shared", "-Wl,-soname,libcuda.so.1"]
        compile_for_old_glibc("int compat;", folder / file, *flags)
        lay_out(folder, {"libcuda.so.1": f"-> {file}"})


@pytest.fixture
def container(machine, tmp_path):
    return Container(machine, tmp_path)


def test_cudas_runtime_finds_the_driver_through_the_hooks(container):
    assert container.run() == {"glibc": "2.17", "driver": "0", "status": "35"}
    container.create()
    said = container.run()
    assert int(said["driver"]) >= 12000 and said["status"] != "35"
    # Triton takes the driver's folder from the linker's cache, and links libcuda.so there.
    for name in ("libcuda.so.1", "libcuda.so", "libnvidia-ml.so.1"):
        assert container.run(name)[name] == f"{DRIVER_FOLDER}/{name}"


def test_without_hooks_only_the_library_path_of_cudas_images_leads_to_the_driver(container):
    container.create("--cdi-disable-hooks all")
    assert container.run()["driver"] == "0"
    assert int(container.run(**AS_IN_CUDAS_IMAGES)["driver"]) >= 12000


def test_an_older_compat_library_loses_though_the_image_has_it_in_its_cache(container):
    container.add_compat_library("470.57.02")
    lay_out(container.root, {"etc/ld.so.conf.d/000_cuda.conf": f"{COMPAT_FOLDER}\n"})
    container.create()
    assert container.run("libcuda.so.1")["libcuda.so.1"] == f"{DRIVER_FOLDER}/libcuda.so.1"


def test_a_newer_compat_library_wins_whatever_the_library_path(container):
    container.add_compat_library("990.10.01")
    container.create()
    found = container.run("libcuda.so.1", **AS_IN_CUDAS_IMAGES)
    assert found["libcuda.so.1"] == f"{COMPAT_FOLDER}/libcuda.so.1"
