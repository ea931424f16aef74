"""The files of /proc and of cgroup v2 that the agent reads, with the figures a test wants."""

import os
import threading
import time

from local_cluster.control_plane import PODS

GIB = 1 << 30


class KernelFiles:
    """Of a node with 16 GiB, whose counters grow by `cores` from when it is made."""

    def __init__(self, folder):
        self.folder = folder
        self.flags = f"--cgroup-root {folder}/cgroup --proc-root {folder}/proc"
        self.flags += f" --history {folder}/history.db"
        self.cores, self.used_gib = 0, 1
        self.write("cgroup/cgroup.controllers", "cpu memory")
        self.stopping = threading.Event()
        self.thread = threading.Thread(target=self._count)
        self.thread.start()

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.with_suffix(".draft").write_text(text + "\n")
        path.with_suffix(".draft").rename(path)

    def _count(self):
        ticks, last = 0, time.monotonic()
        while not self.stopping.wait(0.02):
            now = time.monotonic()
            ticks, last = ticks + (now - last) * self.cores * os.sysconf("SC_CLK_TCK"), now
            self.write("proc/stat", f"cpu  {ticks:.0f} 0 0 9 9 0 0 0")
            free = (16 - self.used_gib) << 20
            self.write("proc/meminfo", f"MemTotal: {16 << 20} kB\nMemAvailable: {free} kB")

    def run_pod(self, cluster, bound, gib=0, pid=None):
        """As its kubelet would. Returns the container's cgroup."""
        uid, container_id = bound["metadata"]["uid"], bound["metadata"]["name"]
        pod = f"cgroup/kubepods/pod{uid}"
        for cgroup in (f"{pod}/{container_id}", pod):
            self.write(f"{cgroup}/cpu.stat", "usage_usec 0\nnr_periods 0\nnr_throttled 0")
            self.write(f"{cgroup}/memory.current", str(gib * GIB))
            self.write(f"{cgroup}/memory.stat", "inactive_file 0")
            for name in ("cpu.max", "memory.max"):
                self.write(f"{cgroup}/{name}", "max")
            for name in ("cpu", "memory", "io"):
                self.write(f"{cgroup}/{name}.pressure", "some avg10=0.00 total=0")
        if pid:
            self.write(f"proc/{pid}/cgroup", f"0::/kubepods/pod{uid}/{container_id}")
        state = {"name": "main", "containerID": f"cri://{container_id}", "state": {"running": {}}}
        state |= {"image": "none", "imageID": "", "ready": True, "restartCount": 0}
        status = {"phase": "Running", "containerStatuses": [state]}
        cluster.call("PATCH", f"{PODS}/{container_id}/status", {"status": status})
        return self.folder / pod / container_id

    def stop(self):
        self.stopping.set()
        self.thread.join()
