"""AMD's GPUs under a real kubelet and containerd. A generated sysfs describes four MI300Xs."""

import pytest

from local_cluster.control_plane import PODS
from support.cluster import claims
from support.node.amd_sysfs import AmdSysfs

AMD = "amd.com/gpu"
# Device nodes with the numbers of /dev/null.
MAKE_NODES = """mkdir -p /dev/dri
for node in kfd dri/card0 dri/card8 dri/card16 dri/card24 \\
  dri/renderD128 dri/renderD136 dri/renderD144 dri/renderD152; do
  [ -e /dev/$node ] || mknod -m 666 /dev/$node c 1 3
done
"""
PRINT_NODES = "echo /dev/kf? /dev/dri/* $KERF_GPU_MILLI"
FORGET_STATE = "rm -rf /var/lib/kubelet/device-plugins/kerf"


def nodes_of(*gpus):
    names = [f"card{8 * gpu}" for gpu in gpus] + [f"renderD{128 + 8 * gpu}" for gpu in gpus]
    return " ".join(["/dev/kfd", *(f"/dev/dri/{name}" for name in sorted(names))])


@pytest.mark.parametrize("flags", ["", "--device-list-strategy cdi-cri"])
def test_each_container_has_only_its_own_device_nodes(node, start_kerf, flags):
    AmdSysfs(node.folder / "sys", 4 * ["SPX"], hives=[(1, 3)])
    node.guest.run(MAKE_NODES)

    def run(name, resources, **more):
        node.submit(name, resources, PRINT_NODES, schedulerName="kerf", **more)
        return node.output_of(name)

    # Without its files, an agent knows of this pod as little as of one that AMD's plugin served.
    node.start_amd_agent("", {"gpu": 4})
    node.submit("earlier", {AMD: 1}, PRINT_NODES)
    earlier = node.output_of("earlier")
    (last,) = [gpu for gpu in (0, 2) if nodes_of(gpu) != earlier]
    node.await_checkpoint()
    node.kill_agent()
    node.guest.run(FORGET_STATE)

    node.start_amd_agent(flags, {"gpu": 4})
    node.await_dra_driver()
    start_kerf()
    assert run("pair", {AMD: 2}) == nodes_of(1, 3)
    share = run("share", {"kerf.dev/gpu-milli": 250}, annotations={"kerf.dev/gpu-vendor": "amd"})
    assert share == f"{nodes_of(last)} 250"

    node.plane.create(claims.claim("rocm", claims.request(of="amdgpu.kerf.dev")))
    node.plane.call("DELETE", f"{PODS}/share?gracePeriodSeconds=1")
    assert run("claimant", {}, claims=["rocm"]) == nodes_of(last)
    (container,) = node.plane.pod("earlier")["status"]["containerStatuses"]
    assert "running" in container["state"] and container["restartCount"] == 0
