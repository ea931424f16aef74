"""MIG instances on demand, under a real kubelet and containerd. The GPU is an emulated H100."""

import json

from local_cluster.control_plane import PODS
from local_cluster.processes import eventually
from support.node.mig_cards import H100

DYNAMIC = "--mig-strategy dynamic"
INSTANCES = {"1g.10gb": 7, "1g.20gb": 4, "2g.20gb": 3, "3g.40gb": 2, "4g.40gb": 1, "7g.80gb": 1}
TOKENS = {f"mig-{profile}": count for profile, count in INSTANCES.items()}


def test_instances_come_and_go_beside_a_neighbour_across_restarts(node, start_kerf):
    gpu = {"uuid": "GPU-h100", "migCapable": True, **H100}
    machine = {"gpus": [gpu], "migState": "/shared/mig.json"}
    (node.folder / "gpus.json").write_text(json.dumps(machine))

    def profiles():
        state = json.loads((node.folder / "mig.json").read_text())["gpus"]["GPU-h100"]
        return sorted(one["profile"] for one in state["instances"])

    def run(name, profile):
        node.submit(name, {f"nvidia.com/mig-{profile}": 1}, schedulerName="kerf")
        (uuid,) = node.gpus_of(name)
        assert uuid.startswith("MIG-")
        return uuid

    node.start_agent(DYNAMIC, TOKENS | {"gpu": 1})
    start_kerf()
    assert run("lasting", "3g.40gb") != run("brief", "4g.40gb")
    node.start_agent(DYNAMIC, TOKENS)
    node.restart_kubelet(TOKENS)
    assert profiles() == ["3g.40gb", "4g.40gb"]

    node.plane.call("DELETE", f"{PODS}/brief")
    run("next", "2g.20gb")
    assert profiles() == ["2g.20gb", "3g.40gb"]
    (container,) = node.plane.pod("lasting")["status"]["containerStatuses"]
    assert "running" in container["state"] and container["restartCount"] == 0

    node.remove_pods()
    eventually(lambda: profiles() == [], "the instances to go", 300)
    node.submit("whole", {"gpu": 1}, schedulerName="kerf")
    assert node.gpus_of("whole") == {"GPU-h100"}
