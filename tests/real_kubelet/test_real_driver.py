"""NVIDIA's real libcuda from Debian's packages, in a CentOS container that containerd starts."""

import json
import shutil
import subprocess

from support.node.agent_fixtures import WORKSTATION
from support.node.centos_image import make_centos_image
from support.node.drivers import HOOK, debian_driver_version, install_debian_driver
from support.guest.machine import image_of
from support.node.tenants import GPUS, words_by_line

CENTOS = "kerf.test/centos:7"
NO_DRIVER = "35"  # What CUDA's runtime says when it cannot load libcuda.


def import_centos_image(node, folder):
    shutil.copy(node.guest.busybox, make_centos_image(folder))
    layer = subprocess.check_output(["tar", "-C", folder, "-c", "."])
    (node.folder / "centos.tar").write_bytes(image_of(CENTOS, layer))
    node.import_image("centos.tar")


def test_cudas_runtime_finds_and_loads_the_driver_of_another_distribution(
    node, start_kerf, tmp_path
):
    import_centos_image(node, tmp_path / "image")
    shutil.copy(HOOK, install_debian_driver(node.folder / "debian") / "nvidia-cdi-hook")
    node.guest.run("cp -a /shared/debian /debian")
    gpus = [WORKSTATION[0] | {"uuid": GPUS[0]}, *WORKSTATION[1:]]
    machine = {"gpus": gpus, "driverVersion": debian_driver_version()}
    (node.folder / "gpus.json").write_text(json.dumps(machine))
    flags = "--device-list-strategy cdi-cri --nvidia-dev-root /driver"
    node.start_agent(
        f"{flags} --nvidia-cdi-hook-path /debian/nvidia-cdi-hook", {"gpu": 4}, driver_root="/debian"
    )
    start_kerf()

    script = "/cuda-program; /cuda-program libcuda.so; /busybox sed 's/^/preload /' /etc/*.preload"
    options = {"image": CENTOS, "schedulerName": "kerf"}
    node.submit("without", {}, script, **options)
    node.submit("whole", {"gpu": 1}, script, models="3070", **options)
    node.submit("share", {"kerf.dev/gpu-milli": 250}, script, models="3090", **options)

    assert words_by_line(node.output_of("without"))["status"] == [NO_DRIVER]
    for name in ("whole", "share"):
        said = words_by_line(node.output_of(name))
        assert said["glibc"] == ["2.17"]
        assert int(said["driver"][0]) >= 12000 and said["status"] != [NO_DRIVER]
        assert said["libcuda.so"] == ["/usr/local/nvidia/driver/libcuda.so"]
        assert ("preload" in said) == (name == "share")
