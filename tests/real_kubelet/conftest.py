import json

import pytest

from support.node.agent_fixtures import WORKSTATION
from support.cluster.cluster_fixtures import running_cluster
from support.guest.machine import Guest
from support.project import KERF
from support.guest.real_node import RealNode


@pytest.fixture(scope="session")
def plane():
    with running_cluster(gates=["DRAConsumableCapacity", "ResourceHealthStatus"]) as plane:
        yield plane


@pytest.fixture(scope="session")
def booted_node(plane, tmp_path_factory):
    folder = tmp_path_factory.mktemp("guest")
    guest = Guest(folder, plane.port)
    plane.start_stock("kube-scheduler")
    try:
        yield RealNode(plane, guest)
    finally:
        guest.qemu.kill()


@pytest.fixture
def node(booted_node):
    (booted_node.folder / "gpus.json").write_text(json.dumps({"gpus": WORKSTATION}))
    yield booted_node
    for log in ("agent.log", "kubelet.log"):
        print((booted_node.folder / log).read_text()[-4000:])
    booted_node.remove_pods()
    # Otherwise it would take the next test's change of GPUs for a fault, and record that.
    booted_node.kill_agent()


@pytest.fixture
def start_kerf(plane):
    started = []
    yield lambda: started.append(plane.run(plane.command_of("scheduler", KERF), "kerf"))
    for scheduler in started:
        assert scheduler.stop() == 0
