"""Claims beside the device plugin's pods, under a real kubelet and containerd."""

import pytest

from local_cluster.control_plane import PODS
from local_cluster.processes import eventually
from support.node.agent_claims import held_by_plugin, request, slices_of
from support.node.agent_fixtures import THE_3070S, THE_3090
from support.cluster.claims import claim
from support.guest.real_node import PRINT_CDI_GPUS

FLAGS = "--model-resources both"
ALL_FREE = {"gpu": 4, "gpu-3090": 1, "gpu-3070": 3}
ONLY_THE_3090 = {"gpu": 1, "gpu-3090": 1}


@pytest.fixture(params=["default-scheduler", "kerf"])
def scheduler(request, start_kerf):
    if request.param == "kerf":
        start_kerf()
    return {"schedulerName": request.param}


def test_a_claim_for_three_3070s_and_a_plugin_pod_never_share_a_gpu(node, scheduler):
    plane = node.plane
    node.start_agent(FLAGS, ALL_FREE)
    node.await_dra_driver()
    plane.create(claim("three", request(count=3, model="3070")), claim("one", request()))
    node.submit("claimant", {}, PRINT_CDI_GPUS, claims=["three"], **scheduler)
    assert node.gpus_of("claimant") == set(THE_3070S)

    # Left to itself, the agent would give out a 3070 first.
    node.start_agent(FLAGS, ONLY_THE_3090)
    node.submit("plugin", {"gpu": 1}, **scheduler)
    assert node.gpus_of("plugin") == {THE_3090}

    (before,) = slices_of(plane, "guest")
    node.restart_kubelet({"gpu": 1})
    eventually(
        lambda: [one["metadata"]["uid"] for one in slices_of(plane, "guest")]
        not in ([], [before["metadata"]["uid"]]),
        "a slice in place of the one that the kubelet deletes",
    )
    assert held_by_plugin(plane, "guest") == {THE_3090}
    node.submit("intruder", {"gpu-3070": 1}, nodeName="guest")
    assert node.output_of("intruder").startswith("rejected: ")
    node.submit("late", {}, PRINT_CDI_GPUS, claims=["one"], **scheduler)
    plane.await_reason("late", "Unschedulable")

    script = "echo /dev/nvidia*; /busybox cat /usr/local/nvidia/lib64/libcuda.so.1"
    node.submit("companion", {}, script, claims=["three"], **scheduler)
    nodes = "/dev/nvidia-uvm /dev/nvidia1 /dev/nvidia2 /dev/nvidia3 /dev/nvidiactl"
    assert node.output_of("companion") == f"{nodes}\nthe-driver"
    for name in ("claimant", "plugin"):
        (container,) = plane.pod(name)["status"]["containerStatuses"]
        assert "running" in container["state"] and container["restartCount"] == 0

    # The 3090 moves over to a claim.
    plane.call("DELETE", f"{PODS}/plugin?gracePeriodSeconds=1")
    assert node.gpus_of("late") == {THE_3090}
    node.await_allocatable({})
    node.remove_pods()
    node.await_allocatable(ALL_FREE)


@pytest.mark.parametrize("scheduler", ["kerf"], indirect=True)
def test_a_container_is_told_the_sizes_of_the_shares_that_it_names(node, scheduler):
    node.start_agent(FLAGS, ALL_FREE)
    node.await_dra_driver()
    large = request("large", model="3090", milli="250", memory="2Gi")
    small = request("small", model="3070", milli="100", memory="512Mi")
    node.plane.create(claim("two", small, large), claim("more", large))
    script = "/busybox env | /busybox sed -n 's/^KERF_SHARE_.*=//p'; echo /dev/nvidia*"
    node.submit("several", {}, script, claims=["two/large", "more"], **scheduler)
    assert node.output_of("several").splitlines() == [
        *[f"{THE_3090},250,2048"] * 2,
        "/dev/nvidia-uvm /dev/nvidia0 /dev/nvidiactl",
    ]
    sizes = 'echo "$KERF_GPU_MILLI $KERF_GPU_MEMORY_MIB"'
    node.submit("all", {}, sizes, claims=["two"], **scheduler)
    node.submit("part", {}, sizes, claims=["two/small"], **scheduler)
    assert node.output_of("all") == "250,100 2048,512"
    assert node.output_of("part") == "100 512"
