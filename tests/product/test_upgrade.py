"""An upgrade from the last release's image and chart, as docs/guides/operator/upgrade.md describes
it."""

import os
import subprocess
from pathlib import Path

import pytest

from support.guest.installed import await_waiting, claim_pod, containers_of, gpus_of, install, pod
from support.project import KERF, missing

pytestmark = pytest.mark.long


def test_what_the_release_started_runs_on_and_keeps_its_gpus(booted):
    cluster, image = booted, booted.image_name
    if "KERF_LAST_RELEASE" not in os.environ:
        missing("there is no build of the last release; scripts/test --long makes one")
    release = Path(os.environ["KERF_LAST_RELEASE"])
    cluster.load_image(release / "image.tar")
    # Its probes give up after a second, which the guest meets only with few pods starting at once.
    settings = ["image.tag=released", "scheduler.replicas=1", "webhook.replicas=1"]
    install(cluster, *settings, chart=release / "deploy/chart")

    queue = {"apiVersion": "kerf.dev/v1alpha1", "kind": "Queue", "metadata": {"name": "team"}}
    share = pod("share", {"kerf.dev/gpu-milli": 700}, annotations={"kerf.dev/gpu-models": "3090"})
    share["metadata"]["labels"]["kerf.dev/queue"] = "team"
    cluster.apply(queue | {"spec": {"limit": {"nvidia.com/gpu": 1}}})
    cluster.apply(share, pod("whole", {"nvidia.com/gpu-3070": 1}), *claim_pod("claim", "3070", 1))
    running = containers_of(cluster, "share", "whole", "claim")
    taken = gpus_of(cluster, "share") | gpus_of(cluster, "whole") | gpus_of(cluster, "claim")

    (cluster.folder / "crds.yaml").write_bytes(subprocess.check_output([KERF, "crds"]))
    cluster.kubectl(
        "apply", "--server-side", "--force-conflicts", "-f", cluster.folder / "crds.yaml"
    )
    install(cluster, f"image.tag={image.split(':')[1]}", flags=["--reuse-values"])

    cluster.apply(pod("newcomer", {"kerf.dev/gpu-milli": 700}))
    assert gpus_of(cluster, "newcomer") == {0, 1, 2, 3} - taken
    cluster.apply(pod("one-too-many", {"kerf.dev/gpu-milli": 700}))
    await_waiting(cluster, "one-too-many")
    assert containers_of(cluster, "share", "whole", "claim") == running
    cluster.wait("jsonpath={.status.runningPods}=1", "queues.kerf.dev/team")

    # The new agent lets go of a claim that the old one prepared.
    freed = gpus_of(cluster, "claim")
    cluster.kubectl("delete", "pod", "claim")
    assert gpus_of(cluster, "one-too-many") == freed
