"""Started by scripts/playground, with the path of `kerf`."""

import shlex
import shutil
import signal
import sys
import tempfile
import time
from pathlib import Path

from local_cluster.control_plane import CHART, PODS, ControlPlane
from local_cluster.emulated_nodes import (
    A100,
    RTX_3070,
    RTX_3090,
    T4,
    emulated_node,
    play_the_agents,
    play_the_kubelets,
)
from local_cluster.processes import eventually, free_port

CONTROLLERS = (
    "deployment,replicaset,job,statefulset,garbagecollector,namespace,resourcequota,disruption,"
    "resource-claim-controller"
)
NODES = [
    ("a100-0", [A100] * 8, "east"),
    ("a100-1", [A100] * 8, "west"),
    ("t4-0", [T4] * 4, "east"),
    ("workstation", [RTX_3090, RTX_3070, RTX_3070, RTX_3070], "west"),
]

ADVICE = """Kerf is running on a real API server, with four emulated nodes. No container runs.
In another terminal:

  export KUBECONFIG={config}
  export PATH={path}:"$PATH"

  kubectl apply -f {examples}/pods.yaml -f {examples}/claims.yaml
  kubectl get pods,resourceclaims -o wide
  kubectl get pod quarter -o 'jsonpath={{.metadata.annotations}}'
  kubectl kerf explain too-large
  kubectl kerf top
  kubectl kerf drain workstation 1 --force
  curl -s http://127.0.0.1:{port}/metrics
  kubectl kerf dashboard

The logs are in {folder}. Ctrl-C stops it all, and removes that folder."""


def admits_gpu_pods(plane: ControlPlane) -> bool:
    container = {"name": "main", "image": "none", "resources": {"limits": {"nvidia.com/gpu": "1"}}}
    pod = {"metadata": {"name": "probe"}, "spec": {"containers": [container]}}
    return b'"schedulerName":"kerf"' in plane.send("POST", f"{PODS}?dryRun=All", pod)[1]


def start(plane: ControlPlane, kerf: str) -> str:
    """Returns what to tell the user."""
    webhook_port, metrics_port = free_port(), free_port()
    plane.start()
    plane.create(*(emulated_node(*node, dra=True) for node in NODES))
    plane.daemons.append(play_the_agents(plane))
    no_pods = ("agent.enabled=false", "scheduler.replicas=0", "webhook.replicas=0")
    plane.install_chart(*no_pods, "logFormat=text", f"webhook.url=https://127.0.0.1:{webhook_port}")
    plane.start_stock("kube-controller-manager", f"--controllers={CONTROLLERS}")
    plane.start_stock("kube-scheduler")
    plane.run(plane.command_of("webhook", kerf, webhook_port), "webhook")
    plane.run(plane.command_of("scheduler", kerf, metrics_port), "scheduler").await_log("leading")
    eventually(lambda: admits_gpu_pods(plane), "the webhook")

    programs = plane.folder / "bin"
    programs.mkdir()
    for name, target in (
        ("kerf", kerf),
        ("kubectl-kerf", kerf),
        ("kubectl", shutil.which("kubectl")),
    ):
        (programs / name).symlink_to(str(target))
    paths = {
        "config": plane.admin_config,
        "path": programs,
        "examples": CHART.parents[1] / "examples",
    }
    quoted = {key: shlex.quote(str(path)) for key, path in paths.items()}
    return ADVICE.format(port=metrics_port, folder=plane.folder, **quoted)


def main(kerf: str) -> None:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: sys.exit(0))
    with tempfile.TemporaryDirectory(prefix="kerf-playground-") as folder:
        plane = ControlPlane(Path(folder))
        try:
            print(start(plane, str(Path(kerf).resolve())), flush=True)
            while True:
                for daemon in plane.daemons:
                    daemon.check_alive()
                play_the_kubelets(plane)
                time.sleep(0.5)
        except (RuntimeError, TimeoutError) as error:
            sys.exit(f"error: {error}")
        finally:
            plane.stop()


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit("error: scripts/playground takes no arguments")
    main(sys.argv[1])
