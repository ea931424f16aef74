"""An agent between a real API server and a stand-in kubelet."""

import json

from local_cluster.control_plane import NODES, PODS
from local_cluster.processes import eventually
from support.cluster.objects import node

SHARES = "kerf.dev/gpu-milli"


class Bench:
    """Plays the scheduler too, so that a test can choose what the agent is told."""

    def __init__(self, cluster, machine):
        self.cluster, self.machine, self.kubelet = cluster, machine, machine.kubelet
        cluster.create(node("mine"))
        self.config = cluster.kubeconfig(
            machine.folder / "config", {"token": cluster.agent_token("mine")}
        )
        self.start_agent(gpu=4)
        # The kubelet may hear of the GPUs before the API server does.
        eventually(lambda: self.inventory()["gpus"], "the inventory")

    def start_agent(self, gpu, config=None, flags=""):
        for agent in self.machine.agents:
            agent.kill()
        self.kubelet.await_counts({})
        flags += f" --kubeconfig {config or self.config} --listen 127.0.0.1:0 --cdi-spec-dir cdi"
        self.agent = self.machine.start(flags, NODE_NAME="mine")
        self.await_whole(gpu)

    def await_whole(self, count):
        self.kubelet.await_counts({"gpu": count, SHARES: 4000})

    def bind(self, manifest, **chosen):
        """`chosen` has each container's UUIDs and thousandths."""
        name = manifest["metadata"]["name"]
        self.cluster.create(manifest)
        grants = {
            container: [{"uuid": uuid, "milli": milli} for uuid, milli in gpus.items()]
            for container, gpus in chosen.items()
        }
        annotations = {"kerf.dev/gpus": json.dumps({"version": 1, "containers": grants})}
        binding = {
            "metadata": {"name": name, "annotations": annotations},
            "target": {"name": "mine"},
        }
        assert (
            self.cluster.send(
                "POST", f"{PODS}/{name}/binding", binding, self.cluster.tokens["kerf"]
            )[0]
            == 201
        )
        return self.cluster.pod(name)

    def run(self, manifest, **chosen):
        return self.kubelet.admit(self.bind(manifest, **chosen))

    def inventory(self):
        annotations = self.cluster.call("GET", f"{NODES}/mine")["metadata"]["annotations"]
        return json.loads(annotations["kerf.dev/inventory"])

    def holders(self):
        return self.inventory().get("holders")
