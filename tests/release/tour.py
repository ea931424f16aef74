"""Runs every program of Kerf together on a real API server, until each has something to show.

The recorder takes this tour with a release's programs, and the tests take it with today's.
"""

import base64
import contextlib
import http.client
import ssl
import tempfile
from pathlib import Path

from local_cluster.control_plane import NODES, PODS
from local_cluster.processes import eventually, free_port
from support.node.agent_claims import request, with_claims
from support.node.agent_fixtures import Machine
from support.cluster.claims import CLAIMS, claim
from support.node.kernel_files import KernelFiles
from support.cluster.objects import gang, pod, queue, reservation, why_waiting
from support.project import KERF
from support.node.tenants import LIBRARIES, LIMIT, Tenant
from support.cluster.webhook_fixtures import admits_gpu_pods

GPUS = [f"GPU-0a1b2c3d-0000-4000-8000-00000000000{index}" for index in range(8)]
A100 = {"product": "NVIDIA A100-SXM4-40GB", "memoryMiB": 40960, "computeCapability": "8.0"}
A100 |= {"numaNode": 0, "pcieRoot": "pci0000:00", "pcieSwitch": "left"}
GREEDY = {"pid": 4242, "busyPercent": 5, "memoryUsedMiB": 9000}
HALF = {"profile": "2g.12gb", "uuid": "MIG-half", "memoryMiB": 11968, "gpuInstance": 2}
QUARTER = {"profile": "1g.6gb", "memoryMiB": 5952, "gpuInstance": 5}
CARDS = [
    A100 | {"nvlinks": [1, 1], "pciBusId": "00000000:17:00.0", "busyPercent": 40},
    A100 | {"nvlinks": [0, 0], "memoryUsedMiB": 512},
    {"product": "Tesla T4", "memoryMiB": 15360, "numaNode": 1, "processes": [GREEDY]},
    {"product": "NVIDIA L4", "memoryMiB": 23034, "unsupported": ["nvmlDeviceGetPowerUsage"]},
    {"product": "NVIDIA GeForce RTX 3070", "memoryMiB": 8192},
    {"product": "NVIDIA A10", "memoryMiB": 23028, "nvswitchLinks": 2},
    {"product": "NVIDIA A30", "memoryMiB": 24576, "mig": [HALF, QUARTER]},
    {"product": "Tesla K80", "healthy": False, "needsReset": True},
]
OWN = "/apis/kerf.dev/v1alpha1"
SECRET = "/api/v1/namespaces/kerf-system/secrets/kerf-webhook"


def plain_node(name, **more):
    capacity = {"cpu": "16", "memory": "16Gi", "pods": "110", **more}
    head = {"apiVersion": "v1", "kind": "Node", "metadata": {"name": name}}
    return head | {"status": {"capacity": capacity}}


def tenant_of(share, folder):
    """Runs programs as the container would that has this file of a share of the T4."""
    (folder / "shares").mkdir(parents=True)
    (folder / "shares" / share.name).symlink_to(share)
    (folder / "gpus").symlink_to(share.parents[1])
    variables = {"LD_PRELOAD": LIMIT, "LD_LIBRARY_PATH": LIBRARIES, "KERF_LIMIT_DIR": folder}
    variables |= {"KERF_CUDA_DIR": folder, "KERF_CUDA_GPUS": f"{GPUS[2]}=15360"}
    return Tenant(variables)


class Tour:
    def __init__(self, cluster, machine, kernel):
        self.cluster, self.machine, self.kernel = cluster, machine, kernel
        self.ports = {part: free_port() for part in ("scheduler", "webhook", "agent", "defrag")}
        self.journal = machine.folder / "journal"
        self.daemons, self.cgroups = {}, {}

    def start_programs(self):
        cluster, ports = self.cluster, self.ports
        values = ["usage.tiers=true", "usage.loadAware=true", "usage.cpuBurstPercent=200"]
        values += ["defrag.enabled=true", f"webhook.url=https://127.0.0.1:{ports['webhook']}"]
        cluster.install_chart(*values)
        cluster.create(plain_node("mine"))
        config = cluster.kubeconfig(
            self.machine.folder / "config", {"token": cluster.agent_token("mine")}
        )
        flags = {"scheduler": ["--journal", self.journal, "--seed=7", "--min-run-time=90s"]}
        for part in ("scheduler", "webhook", "defrag"):
            command = [*cluster.command_of(part, KERF, ports[part]), *flags.get(part, [])]
            self.daemons[part] = cluster.run(command, part)
        gpus = [card | {"uuid": GPUS[i], "minorNumber": 7 - i} for i, card in enumerate(CARDS)]
        self.machine.set_gpus(gpus, driverVersion="560.35.03", cudaVersion=12060)
        (self.machine.folder / "plugins_registry").mkdir()
        self.agent_flags = f"""--kubeconfig {config} --node-name mine --cdi-spec-dir cdi
            --listen 127.0.0.1:{ports['agent']} --model-resources both --mig-strategy mixed --tiers
            --cpu-burst-percent 200 --sample-seconds 1 {self.kernel.flags}"""
        self.machine.start(self.agent_flags)
        self.driver = self.machine.kubelet.find_dra_driver()
        eventually(lambda: len(self.machine.kubelet.counts()) == 10, "every resource")
        eventually(lambda: admits_gpu_pods(cluster), "the webhook")

    def stop_programs(self):
        for daemon in [*self.daemons.values(), *self.machine.agents]:
            daemon.kill()
            print(daemon.log()[-2000:])

    def report_allocatable(self):
        """As the kubelet does with the agent's lists of devices."""
        counts = {
            name if "/" in name else f"nvidia.com/{name}": str(count)
            for name, count in self.machine.kubelet.counts().items()
        }
        self.cluster.call("PATCH", f"{NODES}/mine/status", {"status": {"allocatable": counts}})

    def start_pod(self, name, **use):
        def is_bound():
            self.report_allocatable()
            return "nodeName" in self.cluster.pod(name)["spec"]

        eventually(is_bound, f"{name} to be bound", every=0.2)
        variables = self.machine.kubelet.admit(self.cluster.pod(name))
        assert isinstance(variables, dict), variables
        self.cgroups[name] = self.kernel.run_pod(self.cluster, self.cluster.pod(name), **use)

    def run_workloads(self):
        """Each pod names a model of which there are just enough, so its GPUs never vary."""
        cluster = self.cluster
        self.report_allocatable()
        cluster.create(
            queue("lab", limit={"nvidia.com/gpu": 12, "cpu": "14500m"}),
            queue(
                "vision",
                parent="lab",
                guarantee={"nvidia.com/gpu": 1, "memory": "2Gi"},
                limit={"nvidia.com/gpu-t4": 1},
                weight=3,
                lend=False,
                namespaces=["default"],
                namespaceSelector={"matchLabels": {"team": "vision"}},
                minRunTime="10m",
            ),
        )
        on_an_a100 = {"spec": pod("", limits={"nvidia.com/gpu-a100-sxm4-40gb": 1})["spec"]}
        cluster.create(*(gang("train", 2, f"train-{i}") | on_an_a100 for i in range(2)))
        self.start_pod("train-0")
        self.start_pod("train-1")

        asked = {"kerf.dev/gpu-milli": "250", "cpu": "1"}
        room = reservation("desk", asked, lifetime="0s", allocateOnce=False, node="mine")
        room["spec"]["gpus"] = [GPUS[2]]
        cluster.create(room)
        path = f"{OWN}/namespaces/default/reservations/desk"
        eventually(lambda: cluster.call("GET", path).get("status", {}).get("nodeName"), "the room")
        notebook = pod("notebook", milli=250, models="T4", limits={"cpu": 1}, labels={"app": "vip"})
        resources = {"limits": {"kerf.dev/gpu-milli": "100"}}
        notebook["spec"]["initContainers"] = [
            {"name": "fetch", "image": "none", "resources": resources}
        ]
        cluster.create(notebook)
        self.start_pod("notebook", gib=1, pid=4242)
        self.share_grant = self.machine.kubelet.last_grant

        cluster.create(claim("card", request(model="l4")), with_claims(pod("claimant"), ["card"]))
        self.start_pod("claimant")
        assert not self.driver.prepare(cluster.call("GET", f"{CLAIMS}/card")).error

        cluster.create(pod("unscheduled", limits={"nvidia.com/gpu-3070": 1}, nodeName="mine"))
        self.start_pod("unscheduled")
        cluster.create(pod("too-large", gpus=9))
        eventually(lambda: why_waiting(cluster.pod("too-large")), "its reason")
        senseless = pod("senseless", milli=1500)
        assert cluster.send("POST", f"{PODS}?dryRun=All", senseless)[0] >= 400

    def call(self, part, method, path, body=None):
        """The status and the text of a program's answer."""
        if part == "webhook":
            secret = self.cluster.call("GET", SECRET)["data"]
            context = ssl.create_default_context(
                cadata=base64.b64decode(secret["tls.crt"]).decode()
            )
            connection = http.client.HTTPSConnection("127.0.0.1", self.ports[part], context=context)
        else:
            connection = http.client.HTTPConnection("127.0.0.1", self.ports[part])
        with contextlib.closing(connection):
            connection.request(method, path, body)
            response = connection.getresponse()
            return response.status, response.read().decode()


@contextlib.contextmanager
def taking_the_tour(cluster):
    with contextlib.ExitStack() as stack:
        machine = Machine(Path(stack.enter_context(tempfile.TemporaryDirectory())))
        stack.callback(machine.kubelet.stop)
        kernel = KernelFiles(machine.folder)
        stack.callback(kernel.stop)
        kernel.cores = 2
        tour = Tour(cluster, machine, kernel)
        stack.callback(tour.stop_programs)
        tour.start_programs()
        tour.run_workloads()
        yield tour
