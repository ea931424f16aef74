"""What the benchmarks of whole schedulers share."""

import contextlib
import os
import re
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from local_cluster.control_plane import ControlPlane
from local_cluster.processes import Daemon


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
