"""A real kubelet and containerd in the guest, on a machine with a made-up NVIDIA driver."""

import json

from local_cluster.control_plane import NODES
from local_cluster.processes import eventually
from support.guest.machine import API_SERVER, IMAGE

CONTAINERD = f"""version = 2
[plugins."io.containerd.grpc.v1.cri"]
  sandbox_image = "{IMAGE}"
  enable_cdi = true
  disable_apparmor = true
  cni.bin_dir = "/usr/lib/cni"
"""

KUBELET = {
    "apiVersion": "kubelet.config.k8s.io/v1beta1",
    "kind": "KubeletConfiguration",
    "enableServer": False,
    "healthzPort": 0,
    "makeIPTablesUtilChains": False,
    "localStorageCapacityIsolation": False,
    "podLogsDir": "/shared/pods",
    "nodeStatusUpdateFrequency": "2s",
    "authentication": {"webhook": {"enabled": False}},
    "authorization": {"mode": "AlwaysAllow"},
}

LOOPBACK_ONLY = {"name": "lo", "type": "loopback"}

# Device nodes with the numbers of /dev/null, and a library with a link to it, as a driver has.
DRIVER_LIBRARY = "/driver/usr/lib64/libcuda.so.550.54.15"
MAKE_DRIVER = f"""mkdir -p /driver/dev /driver/usr/lib64
for node in nvidiactl nvidia-uvm nvidia0 nvidia1 nvidia2 nvidia3; do
  mknod -m 666 /driver/dev/$node c 1 3
done
echo the-driver >{DRIVER_LIBRARY}
ln -s libcuda.so.550.54.15 /driver/usr/lib64/libcuda.so.1
"""


class GuestNode:
    def __init__(self, plane, guest, kubelet_settings=None, cni=None):
        self.plane, self.guest, self.folder = plane, guest, guest.folder
        (self.folder / "containerd.toml").write_text(CONTAINERD)
        self.configure_kubelet(kubelet_settings or {})
        network = {"cniVersion": "1.0.0", **(cni or LOOPBACK_ONLY)}
        (self.folder / "cni.conf").write_text(json.dumps(network))
        self.write_kubeconfig("kubelet", plane.tokens["admin"])
        guest.run("mkdir -p /etc/cni/net.d; cp /shared/cni.conf /etc/cni/net.d")
        guest.start_node_service("containerd", "containerd --config /shared/containerd.toml")
        guest.run(MAKE_DRIVER)
        guest.run("until [ -S /run/containerd/containerd.sock ]; do sleep 0.5; done")
        self.start_kubelet()
        self.import_image("image.tar")
        eventually(lambda: plane.send("GET", f"{NODES}/guest")[0] == 200, "the node", 300)

    def configure_kubelet(self, settings):
        """For its next start."""
        (self.folder / "kubelet.json").write_text(json.dumps(KUBELET | settings))

    def import_image(self, name):
        self.guest.run(f"ctr -n k8s.io images import /shared/{name}")

    def write_kubeconfig(self, name, token):
        server = {
            "server": API_SERVER,
            "certificate-authority": "/shared/server.crt",
            "tls-server-name": "api.kerf.test",
        }
        (self.folder / "server.crt").write_text(self.plane.certificate.read_text())
        self.plane.kubeconfig(self.folder / f"{name}.kubeconfig", {"token": token}, **server)

    def start_kubelet(self):
        self.guest.start_node_service(
            "kubelet",
            "kubelet --config /shared/kubelet.json --kubeconfig /shared/kubelet.kubeconfig"
            " --housekeeping-interval 5m",
        )
