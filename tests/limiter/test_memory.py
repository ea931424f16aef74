"""libkerf-limit.so holds a container's processes to their share of memory."""

import os
import random
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from local_cluster.processes import eventually
from support.project import AGENT
from support.node.tenants import GPUS, OUT_OF_MEMORY, PROBE, Host, Tenant

WAYS = "plain pitched managed array array3d mipmap async pool virtual graph".split()
PRELUDE = """import ctypes, os, sys, time
cuda, result = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
cuda.cuDevicePrimaryCtxRetain(ctypes.byref(result), 0), cuda.cuCtxSetCurrent(result)
assert cuda.cuMemAlloc_v2(ctypes.byref(result), ctypes.c_size_t(1000 << 20)) == 0
"""


def test_every_way_stops_at_the_share_and_only_under_the_library(host):
    assert host.tenant("a").probe("fill 2048") == dict.fromkeys(WAYS, ["1024", str(OUT_OF_MEMORY)])
    assert host.unlimited.probe("fill 2048") == dict.fromkeys(WAYS, ["2048", "0"])


def test_each_call_as_seen_from_inside(host):
    inside = Path(__file__).with_name("calls_inside.py")
    command = [sys.executable, "-m", "pytest", "--noconftest", "-p", "no:cacheprovider", inside]
    run = host.tenant("a").start(*command)
    output = run.communicate()[0]
    assert run.returncode == 0, output


def test_processes_share_one_account_and_a_stopped_or_killed_one_blocks_nobody(host):
    tenant, other = host.tenant("a", context_mib=100), host.tenant("b", context_mib=100)
    holder = tenant.start_probe("take 600 sleep 999999")
    try:
        assert holder.stdout.readline() == "take 0\n"
        holder.send_signal(signal.SIGSTOP)
        assert tenant.probe("info take 225") == {
            "info": [GPUS[0], "224", "1024", "1024"],
            "take": [str(OUT_OF_MEMORY)],
        }
        assert other.probe("take 924")["take"] == ["0"]
    finally:
        holder.kill()
        holder.wait()
    assert tenant.probe("take 924")["take"] == ["0"]


@pytest.mark.parametrize(
    "then, free",
    [
        ("os.closerange(3, 1000)", 24),
        ("os.fork() and os._exit(0)", 1024),
        ("os.execlp('sh', 'sh', '-c', 'echo; cat')", 1024),
    ],
)
def test_the_charge_lasts_just_as_long_as_the_address_space(host, then, free):
    tenant = host.tenant("a")
    script = f"{PRELUDE}{then}; print(flush=True); sys.stdin.read()"
    with tenant.start(sys.executable, "-c", script, stdin=subprocess.PIPE) as program:
        assert program.stdout.readline() == "\n"
        eventually(lambda: tenant.free_mib() == free, f"{free} MiB to be free", 10)


def test_two_shares_of_one_gpu_add_up_and_one_of_no_memory_has_no_limit(host):
    host.tenant("a", mib=100)
    assert host.tenant("a", mib=200, part="b").free_mib() == 300
    assert host.tenant("b", mib=0).free_mib() == 8192


@pytest.mark.parametrize("damage", [b"", b"x" * 8352])
def test_a_damaged_file_is_named_and_hurts_no_neighbour(host, damage):
    damaged, neighbour = host.tenant("a"), host.tenant("b")
    (host.folder / "a/shares/a-a").write_bytes(damage)
    run = damaged.start(PROBE, "info", stderr=subprocess.PIPE)
    assert "cannot be used, so it is not limited: " in run.communicate()[1]
    assert neighbour.probe("take 1025 launch 1000")["take"] == [str(OUT_OF_MEMORY)]


def riot(tenant, program, kills):
    """Runs 32 copies of the program at a time. Returns the outcomes and errors that they print."""
    chance = random.Random(1)
    folder = Path(tenant.variables["KERF_CUDA_DIR"])
    with open(folder / "out", "a") as out, open(folder / "errors", "a") as errors:
        command = Path(AGENT).with_name(program)
        alive = [tenant.start(command, seed, stdout=out, stderr=errors) for seed in range(32)]
        try:
            eventually(lambda: "refused" in (folder / "out").read_text(), "the limit")
            for seed in range(32, 32 + kills):
                time.sleep(chance.random() / 25)
                victim = alive.pop(chance.randrange(32))
                victim.kill()
                alive.append(tenant.start(command, seed, stdout=out, stderr=errors))
                assert victim.wait() == -signal.SIGKILL, (folder / "errors").read_text()
        finally:
            for one in alive:
                one.kill()
                one.wait()
    return set((folder / "out").read_text().split()), (folder / "errors").read_text()


@pytest.mark.parametrize("program", ["kerf_limit_riot", "kerf_limit_riot_tsan"])
def test_32_processes_killed_at_random_never_pass_the_limit_and_leave_nothing(tmp_path, program):
    # The GPU is no larger than the share, so it would run out at once if the limit were exceeded.
    tenant = Host(tmp_path, mib=1024).tenant("a")
    is_built_in = program.endswith("tsan")
    rioter = Tenant(tenant.variables | ({"LD_PRELOAD": ""} if is_built_in else {}))
    kills = int(os.environ.get("KERF_RIOT_KILLS", 200))
    assert riot(rioter, program, kills) == ({"given", "refused"}, "")
    eventually(lambda: tenant.free_mib() == 1024, "the forks of the last ones to end", 10)
    assert not any((tmp_path / "a/shares/a-a").read_bytes()[160:])


def test_without_the_library_the_same_processes_do_pass_it(tmp_path):
    outcomes, _ = riot(Host(tmp_path, mib=1024).unlimited, "kerf_limit_riot", 0)
    assert "overdrawn" in outcomes
