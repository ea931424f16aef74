import json
import os
import subprocess
import tempfile
from pathlib import Path

import pytest

from local_cluster.processes import Daemon, eventually
from support.node.amd_sysfs import AmdSysfs
from support.node.drivers import install_stand_in_driver
from support.cluster.probes import get
from support.project import AGENT
from support.node.stand_in_kubelet import StandInKubelet
from support.node.tenants import GPUS

THE_3090 = "GPU-3090"
THE_3070S = ["GPU-3070-a", "GPU-3070-b", "GPU-3070-c"]
WORKSTATION = [
    {
        "uuid": THE_3090,
        "product": "NVIDIA GeForce RTX 3090",
        "memoryMiB": 24576,
        "computeCapability": "8.6",
    },
    *(
        {"uuid": uuid, "product": "NVIDIA GeForce RTX 3070", "memoryMiB": 8192}
        for uuid in THE_3070S
    ),
]
# Their UUIDs are of the form that CUDA needs.
TWO_MODELS = [
    {"uuid": GPUS[0], "product": "NVIDIA L4", "memoryMiB": 23034, "reservedMiB": 460},
    {"uuid": GPUS[1], "product": "Tesla T4", "memoryMiB": 15360},
]


class Machine:
    """Emulated GPUs, a config file and a stand-in kubelet, on which agents are started."""

    def __init__(self, folder):
        self.folder = folder
        self.kubelet = StandInKubelet(folder)
        self.agents = []
        self.driver_variables = {}
        self.sysfs = None
        self.set_gpus(WORKSTATION)

    def write(self, name, text):
        (self.folder / "draft").write_text(text)
        (self.folder / "draft").rename(self.folder / name)

    def set_gpus(self, gpus, **driver):
        self.write("gpus.json", json.dumps({"gpus": gpus, **driver}))

    def change_gpu(self, index, **fields):
        self.set_gpus([gpu | fields if i == index else gpu for i, gpu in enumerate(WORKSTATION)])

    def install_driver(self, gpus, context_mib, version="550.54.15"):
        """From now on agents do not emulate, but load the stand-ins from below --host-root host."""
        install_stand_in_driver(self.folder / "host", version)
        self.set_gpus(gpus, driverVersion=version)
        cards = [
            f"{gpu['uuid']}={gpu['memoryMiB'] - gpu.get('reservedMiB', 0)}:{context}"
            for gpu, context in zip(gpus, context_mib)
        ]
        self.driver_variables = {
            "KERF_EMULATE": str(self.folder / "gpus.json"),
            "KERF_CUDA_DIR": str(self.folder),
            "KERF_CUDA_GPUS": ",".join(cards),
        }

    def install_amd_gpus(self, *modes, hives=()):
        """From now on agents do not emulate, but read --sysfs-root sys."""
        self.sysfs = AmdSysfs(self.folder / "sys", modes, hives)
        return self.sysfs

    def _command(self, words, config):
        if config is not None:
            self.write("config.yaml", config)
            words = [*words, "--config-file", "config.yaml"]
        driver = ["--host-root", "host"] if self.driver_variables else ["--emulate", "gpus.json"]
        return [AGENT, *words, *(["--sysfs-root", "sys"] if self.sysfs else driver)]

    def start(self, flags="", config=None, **variables):
        command = self._command([*flags.split(), "--kubelet-dir", self.folder], config)
        log = self.folder / f"agent-{len(self.agents)}.log"
        variables |= self.driver_variables
        self.agents.append(Daemon(command, log, cwd=self.folder, env=variables))
        return self.agents[-1]

    def cdi_spec(self, flags, **variables):
        """What an agent with these flags writes for the device plugin. Its /proc is `proc`."""
        file = self.folder / "cdi/k8s.device-plugin.nvidia.com-gpu.json"
        file.unlink(missing_ok=True)
        flags += " --device-list-strategy cdi-cri --cdi-spec-dir cdi --proc-root proc"
        agent = self.start(flags, **variables)
        eventually(lambda: agent.check_alive() or file.exists(), "the CDI spec")
        assert agent.stop() == 0
        return json.loads(file.read_text())

    def inspect(self, flags="", config=None, status=0, **variables):
        command = self._command(["inspect", "--output", "json", *flags.split()], config)
        result = subprocess.run(
            command, cwd=self.folder, env=variables, capture_output=True, text=True
        )
        assert result.returncode == status, result.stderr
        return result.stderr if status else json.loads(result.stdout) | {"warnings": result.stderr}

    def check(self, flags=""):
        """The findings of `kerf-agent check`, by their subjects."""
        command = self._command(["check", "-o", "json", "--seconds", "0", *flags.split()], None)
        result = subprocess.run(command, cwd=self.folder, capture_output=True, text=True)
        assert result.stdout, result.stderr
        return {one["check"]: one for one in json.loads(result.stdout)["checks"]}

    def get(self, path):
        return get(self.agents[-1], path)


@pytest.fixture
def machine():
    # Not in the test's own folder, whose path is too long for a socket.
    with tempfile.TemporaryDirectory() as folder:
        machine = Machine(Path(folder))
        yield machine
        running = [agent for agent in machine.agents if agent.process.returncode is None]
        statuses = [agent.stop() for agent in running]
        print(os.linesep.join(agent.log() for agent in machine.agents))
        machine.kubelet.stop()
        assert not any(statuses)
