"""The nodes of the tests and the playground report what a real agent and its kubelet would."""

import json

from local_cluster.control_plane import NODES, PODS
from local_cluster.processes import eventually
from support.node.agent_bench import SHARES, Bench
from support.node.agent_fixtures import THE_3070S, THE_3090, WORKSTATION
from support.cluster.objects import node, pod

A, B, C = THE_3070S


def test_an_emulated_node_follows_its_pods_as_the_real_agent_does(cluster, machine):
    """Each pod is bound twice: to a real agent's node, and to its emulated twin."""
    bench = Bench(cluster, machine)
    bench.agent.kill()
    flags = f"--kubeconfig {bench.config} --model-resources both --mig-strategy mixed"
    machine.start(flags, NODE_NAME="mine")
    cluster.create(node("twin", WORKSTATION))

    def expect(any_model, rtx_3090, rtx_3070):
        counts = {"gpu": any_model, "gpu-3090": rtx_3090, "gpu-3070": rtx_3070}
        bench.kubelet.await_counts(counts | {SHARES: 4000})
        amounts = {f"nvidia.com/{name}": str(count) for name, count in counts.items()}
        amounts[SHARES] = "4k"
        eventually(lambda: amounts.items() <= twin()["status"]["allocatable"].items(), amounts)

    def twin():
        return cluster.call("GET", f"{NODES}/twin")

    def run_on_both(manifest, **chosen):
        name = manifest["metadata"]["name"]
        assert isinstance(bench.run(manifest, **chosen), dict)
        cluster.create(manifest | {"metadata": {"name": f"twin-{name}"}})
        notes = cluster.pod(name)["metadata"]["annotations"]
        binding = {"metadata": {"name": f"twin-{name}", "annotations": notes}}
        binding["target"] = {"name": "twin"}
        path = f"{PODS}/twin-{name}/binding"
        assert cluster.send("POST", path, binding, cluster.tokens["kerf"])[0] == 201

    expect(4, 1, 3)
    run_on_both(pod("share", milli=250), main={A: 250})
    expect(3, 1, 2)
    run_on_both(pod("by-model", limits={"nvidia.com/gpu-3090": 1}), main={THE_3090: 1000})
    expect(2, 1, 2)
    run_on_both(pod("any", gpus=1), main={B: 1000})
    expect(2, 1, 1)

    # Kerf chose nothing for this one, so the agent names it as the holder of the last free GPU.
    run_on_both(pod("stranger", gpus=1))
    expect(2, 1, 0)
    eventually(lambda: list((bench.holders() or {}).values()) == [[C]], "the real agent's holders")
    holders = json.loads(twin()["metadata"]["annotations"]["kerf.dev/inventory"])["holders"]
    assert holders == {cluster.pod("twin-stranger")["metadata"]["uid"]: [C]}

    cluster.delete_pod("share")
    cluster.delete_pod("twin-share")
    expect(3, 1, 1)

    def model_labels(one):
        return {key: value for key, value in one["metadata"]["labels"].items() if "gpu" in key}

    assert model_labels(twin()) == model_labels(cluster.call("GET", f"{NODES}/mine"))
