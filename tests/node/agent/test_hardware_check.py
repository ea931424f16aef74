"""The folder of scripts/hardware-check, with the fake libraries installed as if they were a
driver."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from support.node.agent_fixtures import TWO_MODELS
from support.project import AGENT, ROOT

SOURCES = " && ".join(
    f"source scripts/lib/{one}.sh" for one in ("common", "bundle", "hardware_check")
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    place = tmp_path_factory.mktemp("hardware")
    script = f'set -euo pipefail; {SOURCES}; make_hardware_check "$1" "$2"'
    build = Path(AGENT).parents[1]
    subprocess.run(["bash", "-c", script, "-", build, place / "built"], cwd=ROOT, check=True)
    return (place / "built").rename(place / "carried over")


def check(folder, machine, flags, **variables):
    command = [folder / "run", *flags.split(), "--host-root", "host", "--proc-root", "proc"]
    variables = {"PATH": os.environ["PATH"]} | machine.driver_variables | variables
    result = subprocess.run(
        command, cwd=machine.folder, env=variables, capture_output=True, text=True
    )
    assert result.stdout == (machine.folder / "kerf-hardware-report.txt").read_text()
    assert result.stdout.endswith(f"Result: {'FAILED' if result.returncode else 'PASSED'}\n")
    rows = re.findall(r"^(.+?)  +(passed|failed|not tried)  +(.*)$", result.stdout, re.MULTILINE)
    return result.returncode, {name: (verdict, detail) for name, verdict, detail in rows}


def failures(rows):
    return {name for name, (verdict, _) in rows.items() if verdict == "failed"}


def test_it_passes_with_the_measured_context_and_fails_with_too_small_a_charge(folder, machine):
    machine.install_driver(TWO_MODELS, context_mib=[430, 110])
    status, rows = check(folder, machine, "--gpu 1 --seconds 0")
    assert (status, failures(rows)) == (0, set())
    assert rows["context"] == ("passed", "one takes 110 MiB, and each process is charged 110")
    status, rows = check(folder, machine, "--seconds=0 --context-mib 256")
    assert (status, failures(rows)) == (1, {"context"})
    assert rows["reserved memory"][1].startswith("the driver keeps 460 MiB, shares divide 22574")


def test_it_fails_if_cuda_has_less_memory_than_shares_divide(folder, machine):
    machine.install_driver(TWO_MODELS, context_mib=[430, 110])
    machine.set_gpus([TWO_MODELS[0] | {"unsupported": ["nvmlDeviceGetMemoryInfo_v2"]}])
    assert failures(check(folder, machine, "--seconds 0")[1]) == {"reserved memory"}


def test_without_a_driver_the_report_says_so(folder, machine):
    machine.install_driver(TWO_MODELS, context_mib=[430, 110])
    machine.set_gpus(TWO_MODELS, driverLoaded=False)
    assert check(folder, machine, "") == (1, {})
    assert "Driver Not Loaded" in (machine.folder / "kerf-hardware-report.txt").read_text()


@pytest.mark.long
def test_it_compares_the_charge_with_the_time_used_in_three_ways(folder, machine):
    machine.install_driver(TWO_MODELS, context_mib=[430, 110])
    _, rows = check(folder, machine, "--seconds 1")
    for way in ("steady", "with waits", "four streams"):
        used = re.fullmatch(r"charged 10% .* used ([\d.]+)%", rows[f"charge, {way}"][1])
        assert float(used[1]) > 0


def test_it_is_small_and_loads_no_library_of_the_system(folder, machine):
    assert sum(file.stat().st_size for file in folder.rglob("*") if file.is_file()) < 40_000_000
    machine.install_driver(TWO_MODELS, context_mib=[430, 110])
    check(folder, machine, "--seconds 0", LD_DEBUG="files", LD_DEBUG_OUTPUT="loaded")
    logs = [file.read_text() for file in machine.folder.glob("loaded.*")]
    # A launcher's shell and the program that it becomes write to one log.
    ours = [log[log.index("/runtime/kerf-") :] for log in logs if "/runtime/kerf-" in log]
    loaded = {path for log in ours for path in re.findall(r"calling init: (.*)", log)}
    assert any(path.endswith("/libcuda.so.1") for path in loaded)
    assert [path for path in loaded if path.startswith(("/lib", "/usr/lib"))] == []
