"""What the benchmarks of whole schedulers share."""

import argparse
import base64
import contextlib
import http.client
import json
import os
import re
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from local_cluster.background import watching
from local_cluster.control_plane import PODS, ControlPlane, Object
from local_cluster.emulated_nodes import T4, emulated_node
from local_cluster.processes import Daemon, eventually

KERF = Path(os.environ.get("KERF", Path(__file__).parents[3] / "build/bin/kerf")).resolve()
EVENTS = "/api/v1/namespaces/default/events"
HOST = "kubernetes.io/hostname"
RACK = "example.com/rack"
ZONE = "topology.kubernetes.io/zone"
GPUS_PER_NODE = 8
PATIENCE = 900  # The seconds after which a benchmark gives up on a scheduler.


@contextlib.contextmanager
def fresh_plane(gates: Iterable[str] = ()) -> Iterator[ControlPlane]:
    """With the chart installed, and etcd's files in memory if they can be."""
    with tempfile.TemporaryDirectory(
        dir="/dev/shm" if os.access("/dev/shm", os.W_OK) else None
    ) as folder:
        plane = ControlPlane(Path(folder), gates)
        try:
            plane.start()
            plane.install_chart("webhook.enabled=false")
            yield plane
        finally:
            plane.stop()


def unthrottled_kerf(plane: ControlPlane, kerf: object) -> list[str]:
    """The scheduler's command, with its limit on events lifted."""
    return [*plane.command_of("scheduler", str(kerf)), "--events-per-second=0"]


def usage_of(daemon: Daemon) -> tuple[float, float]:
    """CPU-seconds and peak MB. It has not been waited for, so even one that has ended is there."""
    folder = Path(f"/proc/{daemon.process.pid}")
    ticks = sum(map(int, (folder / "stat").read_text().rsplit(")")[-1].split()[11:13]))
    peak = re.search(r"VmHWM:\s+(\d+)", (folder / "status").read_text())
    return ticks / os.sysconf("SC_CLK_TCK"), int(peak[1]) * 1024 / 1e6 if peak else float("nan")


def read_sizes(description: str | None, **sizes: tuple[int, str]) -> argparse.Namespace:
    """Parses the command line. Each size is an optional argument, with its default and its help."""
    parser = argparse.ArgumentParser(
        description=description,
        epilog="It needs the programs of `scripts/test e2e` on PATH, and exits with 1 if Kerf "
        "misses a target. The variable KERF names another build of the program.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    for name, (default, text) in sizes.items():
        parser.add_argument(name, type=int, nargs="?", default=default, help=f"{text} ({default})")
    arguments = parser.parse_args()
    for name, value in vars(arguments).items():
        if value < 1:
            parser.error(f"{name} is {value}, but must be at least 1")
    return arguments


def judge(targets: dict[str, bool]) -> int:
    """Prints whether each target is met, and returns the benchmark's exit status."""
    for target, is_met in targets.items():
        print(f"{'met' if is_met else 'MISSED':8}{target}")
    return 0 if all(targets.values()) else 1


def create_nodes(plane: ControlPlane, count: int) -> None:
    """Creates node-0 and so on, each with an inventory of 8 GPUs. There are 4 zones, and a rack
    has 2 nodes. No agent reports on them, so Kerf never waits for one to notice a deleted pod."""

    def node(number: int) -> Object:
        made = emulated_node(f"node-{number}", [T4] * GPUS_PER_NODE, f"zone-{number // 2 % 4}")
        made["metadata"]["labels"][RACK] = f"rack-{number // 2}"
        return made

    plane.create_at_once(map(node, range(count)))


def gpu_pod(
    name: str, gpus: int, labels: dict[str, str] | None = None, memory: str = "8Gi", **spec: object
) -> Object:
    """Returns a pod for Kerf. It has no grace period, since no kubelet would end that."""
    limits = {"cpu": "2", "memory": memory} | ({"nvidia.com/gpu": str(gpus)} if gpus else {})
    container = {"name": "main", "image": "none", "resources": {"limits": limits}}
    usual = {"schedulerName": "kerf", "terminationGracePeriodSeconds": 0, "containers": [container]}
    metadata = {"name": name, "labels": labels}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": usual | spec}


def bare_loop(plane: ControlPlane, writes: Iterable[str]) -> Callable[[], Daemon]:
    """Returns a function that starts bench/bare_binds.cpp on these writes, as the scheduler."""
    plan = plane.folder / "writes.txt"
    plan.write_text("".join(f"{write}\n" for write in writes))
    config = plane.kubeconfig(plane.folder / "bare.kubeconfig", {"token": plane.tokens["kerf"]})
    return lambda: plane.run([KERF.with_name("kerf_bare_binds"), config, plan], "bare")


def await_binds(plane: ControlPlane, selector: str = "") -> None:
    """Waits until every pod that matches the label selector has a node."""
    path = f"{PODS}?labelSelector={selector}&fieldSelector=spec.nodeName=&limit=1"
    eventually(lambda: not plane.call("GET", path)["items"], "the binds", PATIENCE, every=0.25)


def count_events(plane: ControlPlane) -> int:
    page = plane.call("GET", f"{EVENTS}?limit=1")
    return int(page["metadata"].get("remainingItemCount", 0)) + len(page["items"])


def remove_pods_and_events(plane: ControlPlane) -> None:
    """Deletes them in etcd, which takes a second where the API server would take a minute."""
    for resource in ("pods", "events"):
        bounds = {"key": f"/registry/{resource}/", "range_end": f"/registry/{resource}0"}
        body = {name: base64.b64encode(key.encode()).decode() for name, key in bounds.items()}
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", plane.etcd_port)) as etcd:
            etcd.request("POST", "/v3/kv/deleterange", json.dumps(body))
            if (reply := etcd.getresponse()).status != 200:
                raise RuntimeError(f"etcd did not delete the {resource}: {reply.read().decode()}")
    cached = f"{PODS}?limit=1&resourceVersion=0"
    eventually(lambda: not plane.call("GET", cached)["items"], "the clean-up", every=0.5)


@dataclass
class Burst:
    """How a program did on a burst of pods. The first three are seconds from its start."""

    first_bind: float
    last_bind: float
    last_event: float
    cpu_seconds: float
    megabytes: float


def bind_burst(plane: ControlPlane, pods: list[Object], start: Callable[[], Daemon]) -> Burst:
    """Creates the pods, starts a program, and stops it once each pod has a node and an event."""
    plane.create_at_once(pods)
    binds: list[float] = []
    # The watch ends at the first bind, because it would do some of a scheduler's work for the API
    # server: that encodes each change only once, however many are watching.
    bound = f"{PODS}?fieldSelector=spec.nodeName!="
    with watching(plane, bound, lambda _kind, _pod: binds.append(time.monotonic())):
        time.sleep(2)
        started = time.monotonic()
        daemon = start()
        eventually(lambda: binds, "the first bind", PATIENCE, every=0.01)
    await_binds(plane)
    last_bind = time.monotonic() - started
    eventually(lambda: count_events(plane) >= len(pods), "the events", PATIENCE, every=0.1)
    burst = Burst(binds[0] - started, last_bind, time.monotonic() - started, *usage_of(daemon))
    daemon.stop()
    return burst
