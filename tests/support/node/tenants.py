"""Tenants of GPUs of the stand-in libcuda, under libkerf-limit.so."""

import json
import os
import struct
import subprocess
from pathlib import Path

from support.project import AGENT

LIBRARIES = Path(AGENT).parents[1] / "lib/kerf"
LIMIT = LIBRARIES / "libkerf-limit.so"
PROBE = LIBRARIES / "kerf-probe"
GPUS = ["GPU-0a1b2c3d-0000-4000-8000-00000000000f", "GPU-0a1b2c3d-0000-4000-8000-0000000000f0"]
MIB = 1 << 20
OUT_OF_MEMORY = 2
# Version 1 of a share's file: mark, version, thousandths, pacing, memory, context and GPU.
TERMS = struct.Struct("=8sIHBxQQ96s")
BORROW, STRICT, UNPACED = range(3)


def share_file(gpu, milli, mib, pacing=BORROW, context_mib=0):
    terms = TERMS.pack(b"kerfshr\n", 1, milli, pacing, mib * MIB, context_mib * MIB, gpu.encode())
    return terms.ljust(8352, b"\0")


def words_by_line(output):
    return {first: rest for first, *rest in map(str.split, output.splitlines())}


class Tenant:
    def __init__(self, variables):
        self.variables = variables

    def start(self, *command, **options):
        options = {"stdout": subprocess.PIPE, "text": True, **options}
        return subprocess.Popen(list(map(str, command)), env=self.variables, **options)

    def start_probe(self, steps):
        return self.start(PROBE, *steps.split())

    def probe(self, steps):
        """What kerf-probe prints."""
        return words_by_line(self.start_probe(steps).communicate(timeout=120)[0])

    def free_mib(self):
        return int(self.probe("info")["info"][1])


class Host:
    def __init__(self, folder, mib=8192):
        self.folder = Path(folder)
        for gpu in GPUS:
            (self.folder / "gpus" / gpu).mkdir(parents=True)
        cards = [{"uuid": gpu, "product": "Tesla T4", "memoryMiB": mib} for gpu in GPUS]
        (self.folder / "gpus.json").write_text(json.dumps({"gpus": cards}))
        self.unlimited = Tenant(
            os.environ
            | {
                "LD_LIBRARY_PATH": str(LIBRARIES),
                "KERF_EMULATE": str(self.folder / "gpus.json"),
                "KERF_CUDA_DIR": str(self.folder),
                "KERF_CUDA_GPUS": ",".join(f"{gpu}={mib}" for gpu in GPUS),
            }
        )

    def tenant(self, name, milli=250, mib=1024, gpu=GPUS[0], part="a", **terms):
        """Called again with another `part`, it gives the tenant one more share."""
        file = self.folder / "gpus" / gpu / f"{name}-{part}"
        file.write_bytes(share_file(gpu, milli, mib, **terms))
        own = self.folder / name
        if not own.exists():
            (own / "shares").mkdir(parents=True)
            (own / "gpus").symlink_to("../gpus")
        (own / "shares" / file.name).symlink_to(file)
        limited = {"LD_PRELOAD": str(LIMIT), "KERF_LIMIT_DIR": str(own)}
        return Tenant(self.unlimited.variables | limited)


def percents_of_time(jobs, millis):
    """Of the GPU, for each tenant with the nanoseconds of its kernels, all at once."""
    running = [tenant.start_probe(f"work {millis} {nanos}") for tenant, nanos in jobs]
    return [float(words_by_line(one.communicate()[0])["work"][0]) / 10 for one in running]
