"""One RTX 3090 and three RTX 3070s, under a real kubelet, containerd and kube-scheduler."""

import json

from support.node.agent_fixtures import THE_3070S, THE_3090, WORKSTATION
from local_cluster.processes import eventually
from local_cluster.control_plane import PODS
from support.cluster.objects import grants

ALL = {THE_3090, *THE_3070S}
OFF = {"gpu": 4}
SPLIT = {"gpu-3090": 1, "gpu-3070": 3}
BOTH = OFF | SPLIT


def assert_undisturbed(node, *names):
    for name in names:
        (container,) = node.plane.pod(name)["status"]["containerStatuses"]
        assert "running" in container["state"] and container["restartCount"] == 0


def test_off_offers_every_gpu_as_nvidia_does(node):
    node.start_agent("", OFF)
    node.submit("first", {"gpu": 2})
    first = node.gpus_of("first")
    node.restart_kubelet(OFF)
    node.start_agent("", OFF)
    node.submit("second", {"gpu": 2})
    assert len(first) == 2 and node.gpus_of("second") == ALL - first
    assert_undisturbed(node, "first")


def test_split_gives_each_pod_its_own_model(node):
    node.start_agent("--model-resources split", SPLIT)
    node.submit("large", {"gpu-3090": 1})
    assert node.gpus_of("large") == {THE_3090}
    node.start_agent("--model-resources split", SPLIT)
    node.restart_kubelet(SPLIT)
    node.submit("small", {"gpu-3070": 3})
    assert node.gpus_of("small") == set(THE_3070S)
    assert_undisturbed(node, "large")


def test_both_keeps_a_held_gpu_from_its_other_name_across_restarts(node):
    node.start_agent("--model-resources both", BOTH)
    node.submit("large", {"gpu-3090": 1})
    assert node.gpus_of("large") == {THE_3090}
    node.start_agent("--model-resources both", BOTH | {"gpu": 3})
    node.restart_kubelet(BOTH | {"gpu": 3})
    node.submit("any", {"gpu": 3})
    assert node.gpus_of("any") == set(THE_3070S)
    node.await_allocatable({"gpu": 3, "gpu-3090": 1})
    assert_undisturbed(node, "large")
    node.remove_pods()
    node.await_allocatable(BOTH)


def test_both_lets_only_one_of_two_racing_pods_have_the_gpu(node):
    node.start_agent("--model-resources both", BOTH)
    # As a scheduler binds them when it has not yet heard that the first took the GPU.
    node.submit("all", {"gpu": 4}, nodeName="guest")
    node.submit("large", {"gpu-3090": 1}, nodeName="guest")
    winner, loser = sorted(node.output_of(name) for name in ("all", "large"))
    assert THE_3090 in winner and winner.startswith("gpus=")
    assert loser.startswith("rejected: ")


def test_both_counts_an_init_container_which_the_kubelet_does_not_list(node):
    node.start_agent("--model-resources both", BOTH)
    node.submit("init", {"gpu-3090": 1}, in_init_container=True)
    assert node.gpus_of("init") == {THE_3090}
    node.start_agent("--model-resources both", BOTH | {"gpu": 3})
    node.submit("all", {"gpu": 4}, nodeName="guest")
    assert node.output_of("all").startswith("rejected: ")
    node.remove_pods()
    node.await_allocatable(BOTH)


def test_kerfs_own_scheduler_gives_each_pod_its_own_model(node, start_kerf):
    node.start_agent("--model-resources both", BOTH)
    start_kerf()
    for name, asked in (("a", {"gpu-3090": 1}), ("b", {"gpu-3070": 3}), ("c", {"gpu": 1})):
        node.submit(name, asked, schedulerName="kerf")
    assert node.gpus_of("a") == {THE_3090}
    assert node.gpus_of("b") == set(THE_3070S)
    node.plane.await_reason("c", "The cluster is full")
    # The GPU changes its name on the way, and the kubelet must not fail the pod for that.
    node.plane.call("DELETE", f"{PODS}/a")
    assert node.gpus_of("c") == {THE_3090}


def test_twenty_shares_bound_at_once_each_get_what_their_annotation_says(node, start_kerf):
    node.start_agent("--model-resources both", BOTH)
    node.submit("other", {"gpu-3070": 1})
    (others,) = node.gpus_of("other")
    script = 'echo "$NVIDIA_VISIBLE_DEVICES $KERF_GPU_MILLI $KERF_GPU_MEMORY_MIB"'
    sizes = [{"milli": 100}, {"milli": 250}, {"milli": 100}, {"milli": 50, "memory": 512}]
    names = [f"share-{i}" for i in range(20)]
    for i, name in enumerate(names):
        asked = {f"kerf.dev/gpu-{key}": amount for key, amount in sizes[i % 4].items()}
        node.submit(name, asked, script, in_init_container=i == 5, schedulerName="kerf")
    start_kerf()

    used = set()
    for name in names:
        printed = node.output_of(name)
        (grant,) = grants(node.plane.pod(name))
        assert printed == f"{grant['uuid']} {grant['milli']} {grant['memoryMiB']}"
        used.add(grant["uuid"])
    assert used == ALL - {others}

    # No whole GPU is left for another scheduler, also once both have forgotten all they knew.
    node.start_agent("--model-resources both", {"gpu-3070": 1})
    node.restart_kubelet({"gpu-3070": 1})
    node.submit("last", {"kerf.dev/gpu-milli": 10}, script, schedulerName="kerf")
    assert node.output_of("last").split()[0] == grants(node.plane.pod("last"))[0]["uuid"]
    assert_undisturbed(node, *names[:5])


def test_a_runtime_without_nvidias_toolkit_gets_device_nodes_and_the_driver(node):
    script = "echo /dev/nvidia*; /busybox cat /usr/local/nvidia/lib64/libcuda.so.1"
    ways = (
        "--device-list-strategy cdi-cri",
        "--device-list-strategy cdi-annotations",
        "--pass-driver-files",
    )
    for number, flags in enumerate(ways):
        node.start_agent(f"--model-resources split {flags}", SPLIT)
        node.submit(f"pod-{number}", {"gpu-3070": 1}, script)
        assert (
            node.output_of(f"pod-{number}")
            == f"/dev/nvidia-uvm /dev/nvidia{number + 1} /dev/nvidiactl\nthe-driver"
        )
    node.submit("uninvited", {}, "echo /dev/nvidia*", variables={"NVIDIA_VISIBLE_DEVICES": "all"})
    assert node.output_of("uninvited") == "/dev/nvidia*"


def test_a_fault_takes_one_gpu_away_until_it_recovers(node):
    node.start_agent("--model-resources split --health-recovery-seconds 1", SPLIT)
    faulty = [*WORKSTATION[:3], {**WORKSTATION[3], "xids": [79], "needsReset": True}]
    (node.folder / "gpus.json").write_text(json.dumps({"gpus": faulty}))
    node.await_allocatable({"gpu-3090": 1, "gpu-3070": 2})
    (node.folder / "gpus.json").write_text(json.dumps({"gpus": WORKSTATION}))
    node.await_allocatable(SPLIT)
    eventually(lambda: "GpuRecovered" in node.plane.kubectl("describe", "node/guest"), "the event")
