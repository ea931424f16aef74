"""The agent through changes of its driver. It loads the stand-ins as it would a real one."""

import json
import signal
from pathlib import Path

import pytest

from local_cluster.control_plane import NODES
from local_cluster.processes import eventually
from support.node.agent_bench import SHARES, Bench
from support.node.agent_fixtures import TWO_MODELS
from support.node.drivers import lay_out, make_nvml_unloadable
from support.cluster.objects import pod
from support.node.tenants import GPUS, MIB, TERMS

VALIDATIONS = "host/run/nvidia/validations"


class TwoGpuBench(Bench):
    def await_whole(self, count):
        self.kubelet.await_counts({"gpu": min(count, 2), SHARES: 2000})

    def label(self, part, value):
        labels = {f"nvidia.com/gpu.deploy.{part}": value}
        self.cluster.call("PATCH", f"{NODES}/mine", {"metadata": {"labels": labels}})

    def has_driver_loaded(self):
        return (
            "/host/usr/lib64/libnvidia-ml"
            in Path(f"/proc/{self.agent.process.pid}/maps").read_text()
        )

    def context_charged(self, name, gpu):
        self.run(pod(name, milli=100), main={gpu: 100})
        (file,) = (one.host_path for one in self.kubelet.last_grant.mounts if not one.read_only)
        return TERMS.unpack_from(Path(file).read_bytes())[5] // MIB


@pytest.fixture
def bench(cluster, machine):
    machine.install_driver(TWO_MODELS, context_mib=[430, 110])
    make_nvml_unloadable(machine.folder / "host")
    return TwoGpuBench(cluster, machine)


def test_it_lets_go_for_an_upgrade_and_takes_the_new_driver_once_that_is_validated(bench, machine):
    lay_out(machine.folder / VALIDATIONS, {"toolkit-ready": ""})
    bench.start_agent(gpu=2, flags="--gpu-operator")
    assert bench.has_driver_loaded()
    bench.label("client", "paused-for-driver-upgrade")
    bench.await_whole(0)
    assert not bench.has_driver_loaded()
    faults = eventually(lambda: [one.get("fault") for one in bench.inventory()["gpus"]][0], "why")
    assert "nvidia.com/gpu.deploy.client=paused-for-driver-upgrade" in faults

    (machine.folder / VALIDATIONS / "toolkit-ready").unlink()
    machine.install_driver(TWO_MODELS, context_mib=[430, 110], version="580.65.06")
    bench.label("client", "true")
    bench.agent.await_log("has not written")
    assert not bench.has_driver_loaded()
    lay_out(machine.folder / VALIDATIONS, {"toolkit-ready": ""})
    bench.await_whole(2)
    eventually(lambda: bench.inventory()["driverVersion"] == "580.65.06", "the new version")
    assert bench.agent.log().count("a CUDA context takes") == 2
    assert "unhealthy" not in bench.agent.log()


def test_it_finds_the_new_mig_instances_after_a_pause_that_it_was_restarted_in(bench, machine):
    bench.label("device-plugin", "false")
    bench.label("dcgm-exporter", "paused-for-mig-change")
    bench.start_agent(gpu=0, flags="--mig-strategy mixed")
    assert not bench.has_driver_loaded()
    machine.set_gpus([TWO_MODELS[0] | {"mig": [{"profile": "1g.6gb"}] * 3}, TWO_MODELS[1]])
    bench.label("dcgm-exporter", "true")
    bench.kubelet.await_counts({"gpu": 1, "mig-1g.6gb": 3, SHARES: 1000})


def test_each_model_is_charged_the_context_that_was_measured_on_it(bench, machine):
    assert [bench.context_charged(f"p{i}", gpu) for i, gpu in enumerate(GPUS)] == [430, 110]

    # The figures outlast the agent, whose GPUs may never be idle again.
    busy = [gpu | {"memoryUsedMiB": 5000} for gpu in TWO_MODELS]
    machine.set_gpus(busy)
    bench.start_agent(gpu=0)
    assert bench.context_charged("restarted", GPUS[0]) == 430

    # But not its driver.
    machine.install_driver(busy, context_mib=[430, 110], version="580.65.06")
    bench.agent.process.send_signal(signal.SIGHUP)
    bench.agent.await_log("NVIDIA L4, so each process is charged 256 MiB: GPU 0 is in use")
    bench.start_agent(gpu=0, flags="--context-mib 300")
    assert bench.context_charged("told", GPUS[0]) == 300


def test_a_spoilt_file_of_context_sizes_is_set_aside_and_they_are_measured_again(bench, machine):
    file = machine.folder / "device-plugins/kerf/contexts.json"
    saved = json.loads(file.read_text())
    assert saved["contextMiB"] == {"NVIDIA L4": 430, "Tesla T4": 110}
    file.write_text(json.dumps(saved | {"contextMiB": {"NVIDIA L4": -1}}))
    bench.start_agent(gpu=2)
    assert json.loads(file.read_text()) == saved
    assert len(list(file.parent.glob("contexts.json.unreadable-*"))) == 1
