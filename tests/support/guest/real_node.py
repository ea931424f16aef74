"""A node with a real kubelet and containerd, and kerf-agent on emulated GPUs."""

import re

from local_cluster.control_plane import NODES, PODS
from support.node.agent_claims import with_claims
from support.cluster.claims import CLAIMS
from support.guest.machine import IMAGE
from support.guest.kubelet import GuestNode
from support.cluster.objects import pod
from local_cluster.processes import eventually

CHECKPOINT = "/var/lib/kubelet/device-plugins/kubelet_internal_checkpoint"
PRINT_GPUS = 'echo "gpus=$NVIDIA_VISIBLE_DEVICES"'
# The same for GPUs that come through CDI, as a claim's do.
PRINT_CDI_GPUS = 'set -- $KERF_GPU_0 $KERF_GPU_1 $KERF_GPU_2 $KERF_GPU_3; (IFS=,; echo "gpus=$*")'


class RealNode(GuestNode):
    def __init__(self, plane, guest):
        super().__init__(plane, guest)
        self.agent_runs = False
        self.write_kubeconfig("agent", plane.agent_token("guest"))

    def restart_kubelet(self, allocatable):
        self.await_checkpoint()
        self.guest.kill("kubelet")
        # So that what is awaited below can only be the new kubelet's word.
        nothing = {f"nvidia.com/{name}": "0" for name in allocatable}
        self.plane.call("PATCH", f"{NODES}/guest/status", {"status": {"allocatable": nothing}})
        self.start_kubelet()
        self.await_allocatable(allocatable)

    def await_checkpoint(self):
        """The kubelet may leave a pod out of it, until the agent's next round has it rewritten."""
        for one in self.plane.pods().values():
            limits = one["spec"]["containers"][0]["resources"].get("limits", {})
            if one["status"]["phase"] == "Running" and any(
                re.search("/gpu|/mig", name) for name in limits
            ):
                uid = one["metadata"]["uid"]
                self.guest.run(f"until grep -q {uid} {CHECKPOINT}; do sleep 0.5; done")

    def kill_agent(self):
        if self.agent_runs:
            self.guest.kill("agent")
            self.await_allocatable({})
        self.agent_runs = False

    def start_agent(self, flags, allocatable, driver_root="/driver"):
        """In place of the last one, which is killed."""
        flags += f" --emulate /shared/gpus.json --nvidia-driver-root {driver_root}"
        self._start_agent(flags, allocatable)

    def start_amd_agent(self, flags, allocatable):
        """As start_agent(), for the GPUs that /shared/sys describes."""
        self._start_agent(f"{flags} --sysfs-root /shared/sys", allocatable)

    def _start_agent(self, flags, allocatable):
        self.kill_agent()
        self.agent_runs = True
        self.log_before = len(self._agent_log())
        flags += " --node-name guest --kubeconfig /shared/agent.kubeconfig"
        self.guest.start("agent", f"kerf-agent {flags}")
        self.await_allocatable(allocatable)

    def await_dra_driver(self):
        """The kubelet takes over a minute to try again for a claim that came before its driver."""
        words = "registered the DRA driver"
        eventually(lambda: words in self._agent_log()[self.log_before :], "the DRA driver", 300)

    def _agent_log(self):
        log = self.folder / "agent.log"
        return log.read_text() if log.exists() else ""

    def node(self):
        return self.plane.call("GET", f"{NODES}/guest")

    def await_allocatable(self, expected):
        """`expected` has the resources above zero, by their names without the vendor."""

        def look():
            amounts = self.node()["status"]["allocatable"].items()
            return expected == {
                name.split("/")[1]: int(n)
                for name, n in amounts
                if name.startswith(("nvidia.com/", "amd.com/")) and n != "0"
            }

        eventually(look, f"allocatable to be {expected}", 300)

    def submit(
        self,
        name,
        resources,
        script=PRINT_GPUS,
        in_init_container=False,
        variables=None,
        claims=(),
        folders=None,
        models="",
        annotations=None,
        image=IMAGE,
        **spec,
    ):
        """`claims` are as for with_claims(). For Kerf's scheduler, give schedulerName="kerf"."""
        limits = {f"nvidia.com/{k}" if k.startswith("gpu") else k: n for k, n in resources.items()}
        spec = {
            "schedulerName": "default-scheduler",
            "hostNetwork": True,
            "terminationGracePeriodSeconds": 0,
            **spec,
        }
        manifest = pod(name, limits=limits, models=models, **spec)
        manifest["metadata"].setdefault("annotations", {}).update(annotations or {})
        command = ["/busybox", "sh", "-c", f"{script}; echo done; exec /busybox sleep 86400"]
        env = [{"name": key, "value": value} for key, value in (variables or {}).items()]
        manifest["spec"]["containers"][0] |= {"image": image, "command": command, "env": env}
        for number, (outside, inside) in enumerate((folders or {}).items()):
            volume = {"name": f"v{number}", "hostPath": {"path": outside}}
            manifest["spec"].setdefault("volumes", []).append(volume)
            mount = {"name": f"v{number}", "mountPath": inside}
            manifest["spec"]["containers"][0].setdefault("volumeMounts", []).append(mount)
        if claims:
            with_claims(manifest, claims)
        if in_init_container:
            manifest["spec"]["initContainers"] = manifest["spec"]["containers"]
            manifest["spec"]["containers"] = [{"name": "never", "image": IMAGE}]
        self.plane.create(manifest)

    def printed(self, name):
        """The container's output once it is complete, or why the kubelet rejected the pod."""
        current = self.plane.pod(name)
        if current["status"]["phase"] == "Failed":
            return "rejected: " + current["status"]["message"]
        for log in self.folder.glob(f"pods/default_{name}_{current['metadata']['uid']}/main/0.log"):
            lines = [line.split(" ", 3)[-1] for line in log.read_text().splitlines()]
            if lines[-1:] == ["done"]:
                return "\n".join(lines[:-1])

    def output_of(self, name):
        return eventually(lambda: self.printed(name), f"{name} to print", 300)

    def gpus_of(self, name):
        output = self.output_of(name)
        assert output.startswith("gpus="), output
        return set(output.removeprefix("gpus=").split(","))

    def remove_pods(self):
        # With a grace period, a pod goes only once the kubelet has stopped it.
        self.plane.call("DELETE", PODS, {"gracePeriodSeconds": 1})
        eventually(lambda: not self.plane.pods(), "the pods to go", 300)
        self.remove_claims()

    def remove_claims(self):
        # No controller runs that would take their finalizers off.
        for claim in self.plane.call("DELETE", CLAIMS)["items"] or []:
            path = f"{CLAIMS}/{claim['metadata']['name']}"
            self.plane.send("PATCH", path, {"metadata": {"finalizers": None}})
