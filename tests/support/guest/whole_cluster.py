"""A cluster on which the chart's own pods run: a control plane with its controllers, and the guest
as its one node, with one RTX 3090 and three RTX 3070s."""

import contextlib
import json
import shutil
import subprocess
import tarfile

from local_cluster.control_plane import ControlPlane
from local_cluster.processes import eventually
from support.guest import network as guest_network
from support.node.agent_fixtures import WORKSTATION
from support.guest.machine import Guest
from support.guest.kubelet import DRIVER_LIBRARY, GuestNode

# CUDA knows a GPU by the 16 bytes of its UUID, so these are well formed.
UUIDS = [f"GPU-0a1b2c3d-0000-4000-8000-00000000000{index}" for index in range(4)]
GPUS = [gpu | {"uuid": uuid} for gpu, uuid in zip(WORKSTATION, UUIDS)]
CONTROLLERS = """daemonset deployment replicaset job serviceaccount endpointslice garbagecollector
    root-ca-certificate-publisher-controller disruption resource-claim-controller""".split()
KUBELET = {
    "enableServer": True,
    "authentication": {"anonymous": {"enabled": True}, "webhook": {"enabled": False}},
    "podLogsDir": "/var/log/pods",
    "nodeStatusUpdateFrequency": "4s",
}
# The longest wait for anything. The guest's processors are emulated, and some twenty times slower.
PATIENCE = 400


class WholeCluster(ControlPlane):
    disabled_plugins = "TaintNodesByCondition"

    def boot(self, cleanup):
        (self.folder / "guest").mkdir()
        self.guest = Guest(
            self.folder / "guest", self.port, more_modules=guest_network.MODULES, processors=1
        )
        cleanup.callback(self.guest.qemu.kill)
        proxy = guest_network.EgressProxy(self.folder, self.guest.inbound_port)
        cleanup.callback(proxy.shutdown)
        self.api_flags = proxy.api_flags
        cleanup.callback(self.stop)
        self.start()
        self.start_stock("kube-scheduler")
        self.start_stock(
            "kube-controller-manager",
            f"--controllers={','.join(CONTROLLERS)}",
            f"--root-ca-file={self.certificate}",
        )
        self.node = GuestNode(self, self.guest, KUBELET, guest_network.CNI)
        guest_network.start_services(self, self.guest)
        self.guest.run(f"cp /build/lib/kerf/libcuda.so.1 {DRIVER_LIBRARY}")
        self.set_gpus(GPUS)
        self.kubectl("label", "node", "guest", "nvidia.com/gpu.present=true")

    def load_image(self, archive):
        """In place of pushing it to a registry."""
        shutil.copy(archive, self.guest.folder / "loaded.tar")
        self.node.import_image("loaded.tar")
        with tarfile.open(archive) as parts:
            self.image_name = json.load(parts.extractfile("manifest.json"))[0]["RepoTags"][0]

    def tag_image(self, name):
        """Gives the last image that was loaded a second name."""
        names = (f"docker.io/library/{one}" for one in (self.image_name, name))
        self.guest.run(f"ctr -n k8s.io images tag {' '.join(names)}")

    def set_gpus(self, gpus):
        (self.guest.folder / "gpus.json").write_text(json.dumps({"gpus": gpus}))
        self.guest.run("cp /shared/gpus.json /driver/draft; mv /driver/draft /driver/gpus.json")

    def apply(self, *objects):
        path = self.folder / "objects.json"
        path.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}))
        self.kubectl("apply", "--validate=false", "-f", path)

    def get(self, *arguments):
        return json.loads(self.kubectl("get", "-o=json", *arguments))

    def wait(self, condition, *objects):
        self.kubectl("wait", f"--timeout={PATIENCE}s", f"--for={condition}", *objects)

    def until(self, look, what):
        return eventually(look, what, PATIENCE, every=1.5)

    def describe(self):
        """What helps to see why a test has failed."""
        logs = "-n kerf-system logs --prefix --tail=60 -l app.kubernetes.io/name=kerf"
        for command in ("get pods -A -o wide", "events -A", logs):
            with contextlib.suppress(subprocess.CalledProcessError):
                print(self.kubectl(*command.split())[-12000:])
        print(
            self.guest.qemu.log()[-1000:], (self.guest.folder / "kubelet.log").read_text()[-3000:]
        )


@contextlib.contextmanager
def whole_cluster(folder):
    with contextlib.ExitStack() as cleanup:
        cluster = WholeCluster(folder)
        cluster.boot(cleanup)
        yield cluster
