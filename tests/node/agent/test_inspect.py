import ctypes.util
import json
import os
import subprocess
from pathlib import Path

import pytest

from support.node.agent_fixtures import THE_3090, WORKSTATION
from support.project import AGENT, ROOT, missing

SLICED = {
    "product": "NVIDIA A100-SXM4-40GB",
    "mig": [{"profile": p} for p in ("1g.5gb", "1g.5gb", "1g.5gb+me")],
}


def counts(result):
    return {name.removeprefix("nvidia.com/"): n for name, n in result["resources"].items()}


def test_kerfs_declarations_agree_with_nvidias_header():
    folder = Path(os.environ.get("KERF_NVML_INCLUDE", "/usr/local/cuda/include"))
    if not (folder / "nvml.h").exists():
        missing(f"nvml.h is not in {folder}; set KERF_NVML_INCLUDE")
    command = ["g++", "-std=c++20", "-fsyntax-only", "-w", "-I", ROOT / "src", "-I", folder]
    if "nvmlDeviceSetMemoryLimits_v1" in Path(folder, "nvml.h").read_text():
        command.append("-DHAS_NEWEST_FUNCTIONS")
    result = subprocess.run(
        [*command, Path(__file__).with_name("nvml_conformance.cpp")], capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr


def test_each_mode_names_the_gpus_its_own_way(machine):
    assert counts(machine.inspect()) == {"gpu": 4}
    assert counts(machine.inspect("--model-resources split")) == {"gpu-3090": 1, "gpu-3070": 3}
    assert counts(machine.inspect("--model-resources=both")) == {
        "gpu": 4,
        "gpu-3090": 1,
        "gpu-3070": 3,
    }


def test_the_table_shows_the_example():
    command = [
        AGENT,
        "inspect",
        "--emulate",
        ROOT / "examples/gpus.yaml",
        "--model-resources",
        "split",
    ]
    lines = subprocess.check_output(command, text=True).splitlines()
    assert lines[0] == "Driver 550.54.15, emulated"
    assert ["nvidia.com/gpu-3070", "3", "3"] in [line.split() for line in lines]


def test_what_it_prints_can_be_emulated_in_turn(machine):
    machine.set_gpus([{**WORKSTATION[0], "numaNode": 70}, SLICED])
    first = machine.inspect()
    assert (
        first["gpus"][0].items()
        >= {
            "uuid": THE_3090,
            "memoryMiB": 24576,
            "computeCapability": "8.6",
            "numaNode": 70,
        }.items()
    )
    machine.write("gpus.json", json.dumps(first))
    assert machine.inspect() == first


def test_old_and_odd_cards_are_survived(machine):
    machine.set_gpus(
        [
            {"product": "GRID K520", "memoryMiB": 4036, "old": True},
            {"product": "NVIDIA GB10"},
            {"product": "Lost", "lost": True},
            {"product": "NVIDIA A10", "healthy": False},
        ]
    )
    result = machine.inspect("--model-resources split")
    assert counts(result) == {"gpu-grid-k520": 1, "gpu-gb10": 1, "gpu-a10": 0}
    assert result["warnings"] == "warning: GPU 2 is left out: GPU is lost\n"


def test_with_no_driver_it_says_where_it_looked_and_emulates_nothing(tmp_path):
    if ctypes.util.find_library("nvidia-ml"):
        pytest.skip("this machine has a real driver")
    variables = {"KERF_EMULATE": str(ROOT / "examples/gpus.yaml")}
    result = subprocess.run(
        [AGENT, "inspect", "--driver-root", tmp_path], capture_output=True, text=True, env=variables
    )
    assert result.returncode == 1
    assert "libnvidia-ml.so.1 is missing" in result.stderr and f"below {tmp_path}" in result.stderr


def test_the_driver_is_found_below_its_root_through_an_absolute_link(tmp_path):
    (tmp_path / "usr/lib64").mkdir(parents=True)
    (tmp_path / "usr/lib64/libnvidia-ml.so.1").symlink_to("/driver.so")
    (tmp_path / "driver.so").write_bytes(
        (Path(AGENT).parents[1] / "lib/kerf/libnvidia-ml.so.1").read_bytes()
    )
    command = [AGENT, "inspect", "-o", "json", "--container-driver-root", tmp_path]
    output = subprocess.check_output(
        command, env={"KERF_EMULATE": str(ROOT / "examples/gpus.yaml")}
    )
    assert counts(json.loads(output)) == {"gpu": 4}


def test_mig_strategies(machine):
    machine.set_gpus([SLICED, {"product": "NVIDIA A100-SXM4-40GB"}])
    assert counts(machine.inspect()) == {"gpu": 2}
    assert counts(machine.inspect("--mig-strategy mixed")) == {
        "gpu": 1,
        "mig-1g.5gb": 2,
        "mig-1g.5gb.me": 1,
    }
    single = machine.inspect("--mig-strategy single")
    assert counts(single) == {"gpu": 2}
    assert (
        "GPU 0:2 is not offered" in single["warnings"]
        and "GPU 1 is not offered" in single["warnings"]
    )


def test_a_flag_beats_a_variable_which_beats_the_file(machine):
    config = "version: v1\nflags: {modelResources: split, migStrategy: none, gfd: {oneshot: true}}"
    assert len(counts(machine.inspect("", config))) == 2
    assert len(counts(machine.inspect("", config, MODEL_RESOURCES="both"))) == 3
    assert len(counts(machine.inspect("-model-resources=off", config, MODEL_RESOURCES="both"))) == 1
    assert (
        machine.inspect("--pass-device-specs --fail-on-init-error=false", config)["warnings"] == ""
    )


def test_rules_rename_group_and_share_but_only_when_asked(machine):
    config = """
resources: {gpus: [{pattern: "*RTX 30*", name: gpu-ampere}]}
sharing:
  timeSlicing: {resources: [{name: nvidia.com/gpu, replicas: 5, rename: gpu-slice, devices: [3]}]}
"""
    assert counts(machine.inspect("--model-resources split", config)) == {
        "gpu-ampere": 3,
        "gpu-slice": 5,
    }
    as_nvidia = machine.inspect("", config)
    assert counts(as_nvidia) == {"gpu": 20} and "are ignored" in as_nvidia["warnings"]


def test_one_model_can_be_shared_and_renamed_by_default(machine):
    config = """
sharing: {timeSlicing: {renameByDefault: true, resources: [{name: gpu-3070, replicas: 2}]}}"""
    assert counts(machine.inspect("--model-resources split", config)) == {
        "gpu-3090": 1,
        "gpu-3070.shared": 6,
    }


@pytest.mark.parametrize(
    "config, cause",
    [
        ("version: v2", "config.yaml:1: version should be v1."),
        (
            "flags:\n  migStrategy: both",
            'config.yaml:2: flags.migStrategy is "both", not one of none, single, mixed, dynamic.',
        ),
        (
            "flags: {plugin: {deviceListStrategy: [envvar, cdi]}}",
            "flags.plugin.deviceListStrategy is",
        ),
        ("sharing: {mps: {resources: [{name: gpu, replicas: 1}]}}", "resources[0].replicas is"),
        ("sharing: {mps: {resources: [{name: gpu, replicas: 2}]}}", "sharing.mps needs --mps-root"),
        ("resources: {gpus: [{pattern: a, name: ../b}]}", "resources.gpus[0].name is"),
    ],
)
def test_a_bad_config_names_the_key_and_the_cause(machine, config, cause):
    assert cause in machine.inspect("", config, status=2)


def test_other_mistakes_are_named_too(machine):
    assert 'MIG_STRATEGY is "all"' in machine.inspect(status=2, MIG_STRATEGY="all")
    typo = machine.inspect("", "sharing:\n  timeSlicng: {}")["warnings"]
    assert 'config.yaml:2: the key "timeSlicng" is unknown' in typo
    machine.set_gpus([{"product": "T4", "memory": 16}])
    assert "gpus.json:1: memory is not a key" in machine.inspect()["warnings"]
    idle = "sharing: {timeSlicing: {resources: [{name: gpu-t5, replicas: 2}]}}"
    assert "nvidia.com/gpu-t5 applies to no device" in machine.inspect("", idle)["warnings"]
    machine.set_gpus([{"product": "T4", "memoryMiB": -1}])
    assert 'gpus.json:1: gpus[0].memoryMiB is "-1"' in machine.inspect(status=2)
