"""Shares as limits, in containers that a real kubelet and containerd have started."""

import json

import pytest

from local_cluster.processes import eventually
from support.node.agent_claims import request
from support.node.agent_fixtures import THE_3070S, WORKSTATION
from support.cluster.claims import claim
from support.node.tenants import GPUS, OUT_OF_MEMORY, words_by_line

# The image has no libc, so the guest lends it one, with the stand-in for CUDA.
FOLDERS = {
    "/usr/lib": "/lib",
    "/usr/lib64": "/lib64",
    "/build/lib/kerf": "/kerf",
    "/run/gpu": "/gpu",
}
CUDA = f"LD_LIBRARY_PATH=/kerf KERF_CUDA_DIR=/gpu KERF_CUDA_GPUS={GPUS[0]}=24576"


def probe(steps):
    """With no variable of the container's left."""
    return f"/busybox env -i {CUDA} /kerf/kerf-probe {steps}"


def test_the_one_that_passes_its_share_is_out_of_memory_and_the_other_is_untouched(
    node, start_kerf
):
    gpus = [WORKSTATION[0] | {"uuid": GPUS[0]}, *WORKSTATION[1:]]
    (node.folder / "gpus.json").write_text(json.dumps({"gpus": gpus}))
    node.guest.run("mkdir -p -m 777 /run/gpu; umask 0; touch /run/gpu/" + GPUS[0])
    node.start_agent(
        "--model-resources both", {"gpu": 4, "gpu-3090": 1, "gpu-3070": len(THE_3070S)}
    )
    node.await_dra_driver()
    start_kerf()
    options = {"folders": FOLDERS, "schedulerName": "kerf"}

    # One has its share by a claim, and goes on when told to.
    node.plane.create(claim("half", request(model="3090", milli="500", memory="12Gi")))
    holding = f"{probe('take 6000 sleep 86400000')} | (read line; echo first $line; echo done) &"
    later = f"until [ -e /gpu/go ]; do /busybox sleep 1; done; {probe('info take 5776')}"
    node.submit("modest", {}, f"{holding} {later}", claims=["half"], **options)
    assert node.output_of("modest") == "first take 0"

    greed = f"{probe('info take 5888')}; {probe('take 5889')} | /busybox sed s/take/more/"
    options |= {"models": "3090", "securityContext": {"runAsUser": 1000}}
    node.submit("greedy", {"kerf.dev/gpu-milli": 250}, greed, **options)
    assert words_by_line(node.output_of("greedy")) == {
        "info": [GPUS[0], "5888", "6144", "0"],
        "take": ["0"],
        "more": [str(OUT_OF_MEMORY)],
    }

    node.guest.run("touch /run/gpu/go")
    printed = eventually(lambda: "info" in (text := node.printed("modest") or "") and text, "it")
    assert printed.splitlines()[2:] == [f"info {GPUS[0]} 5776 12288 0", "take 0"]


@pytest.fixture
def with_health_status(node):
    """Not for the other tests: after a restart, a kubelet of 1.34 with this gate lists the devices
    of a claim twice, and the API server then refuses every status of that claim's pod."""
    node.start_agent("", {"gpu": 4})
    node.configure_kubelet({"featureGates": {"ResourceHealthStatus": True}})
    node.restart_kubelet({"gpu": 4})
    yield
    node.remove_pods()
    node.configure_kubelet({})
    node.restart_kubelet({"gpu": 4})


def test_kerf_bears_the_health_status_that_the_kubelet_writes_for_each_thousandth(
    node, with_health_status, start_kerf
):
    start_kerf()
    node.submit("first", {"kerf.dev/gpu-milli": 250}, schedulerName="kerf")
    taken = node.gpus_of("first")

    def health():
        containers = node.plane.pod("first")["status"].get("containerStatuses", [{}])
        return containers[0].get("allocatedResourcesStatus")

    (status,) = eventually(health, "the health of its devices", 300)
    assert len(status["resources"]) == 250
    # The figure in docs/reference/agent.md.
    assert 40 <= len(json.dumps(status, separators=(",", ":"))) / 250 <= 45
    node.submit("second", {"kerf.dev/gpu-milli": 800}, schedulerName="kerf")
    assert node.gpus_of("second").isdisjoint(taken)
