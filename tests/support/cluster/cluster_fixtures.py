import contextlib
import os
import secrets
import shutil
import tempfile
from pathlib import Path

import pytest

from local_cluster.control_plane import NODES, PODS, PROGRAMS, ControlPlane
from local_cluster.emulated_nodes import play_the_agents
from support.cluster.objects import placement, pod, why_waiting
from local_cluster.processes import Daemon, eventually
from support.project import KERF, missing
from support.cluster.teams import Teams

LEASE = "/apis/coordination.k8s.io/v1/namespaces/kerf-system/leases/kerf-scheduler"
MIX = "/api/v1/namespaces/kerf-system/configmaps/kerf-scheduler-mix"
USE = "/api/v1/namespaces/kerf-system/configmaps/kerf-scheduler-use"
SETTINGS = "/api/v1/namespaces/kerf-system/configmaps/kerf-scheduler-settings"
BUDGETS = "/api/v1/namespaces/kerf-system/configmaps/kerf-scheduler-budgets"
FORECAST = "/api/v1/namespaces/kerf-system/configmaps/kerf-scheduler-forecast"


class Cluster(ControlPlane):
    def pods(self):
        return {pod["metadata"]["name"]: pod for pod in self.call("GET", PODS)["items"]}

    def pod(self, name):
        return self.call("GET", f"{PODS}/{name}")

    def delete_pod(self, name):
        self.call("DELETE", f"{PODS}/{name}?gracePeriodSeconds=0")

    def await_placement(self, name):
        eventually(lambda: "nodeName" in self.pod(name)["spec"], f"{name} to be bound")
        return placement(self.pod(name))

    def agent_token(self, node_name):
        """The token that the agent's pod would have on that node."""
        name = f"agent-{secrets.token_hex(4)}"
        stand_in = pod(name, nodeName=node_name, serviceAccountName="kerf-agent", hostNetwork=True)
        stand_in["spec"]["containers"][0]["imagePullPolicy"] = "Never"
        self.call("POST", "/api/v1/namespaces/kerf-system/pods", stand_in)
        bound = ["--bound-object-kind=Pod", f"--bound-object-name={name}"]
        return self.kubectl("-n", "kerf-system", "create", "token", "kerf-agent", *bound).strip()

    def await_reason(self, name, text):
        eventually(lambda: text in why_waiting(self.pod(name)), f"{name} to wait with {text!r}")
        assert "nodeName" not in self.pod(name)["spec"]


@contextlib.contextmanager
def running_cluster(gates=()):
    """With the chart installed, so that Kerf runs under the chart's service accounts."""
    for program in PROGRAMS:
        if not shutil.which(program):
            missing(f"{program} is not on PATH; scripts/test fetches it")
    # etcd is several times faster in memory.
    with tempfile.TemporaryDirectory(
        dir="/dev/shm" if os.access("/dev/shm", os.W_OK) else None
    ) as folder, contextlib.ExitStack() as stack:
        plane = Cluster(Path(folder), gates)
        stack.callback(plane.stop)
        plane.start()
        plane.install_chart("webhook.enabled=false")
        plane.agents = play_the_agents(plane)
        stack.callback(plane.agents.kill)
        yield plane


@pytest.fixture(scope="session")
def plane():
    with running_cluster() as plane:
        yield plane


@pytest.fixture
def cluster(plane):
    yield plane
    while len(plane.daemons) > 2 and plane.daemons[-1] is not plane.api_server:
        plane.daemons.pop().kill()
    plane.call("DELETE", PODS, {"gracePeriodSeconds": 0})
    plane.call("DELETE", NODES)
    for path in (LEASE, MIX, USE, SETTINGS, FORECAST, BUDGETS):
        plane.send("DELETE", path)
    plane.agents.check_alive()


@pytest.fixture
def teams(cluster):
    teams = Teams(cluster)
    yield teams
    teams.clean_up()


@pytest.fixture
def account(cluster, tmp_path):
    """Makes a service account with one ClusterRole or none, and gives its token and kubeconfig."""

    def make(role=None):
        name = f"user-{secrets.token_hex(4)}"
        cluster.kubectl("create", "serviceaccount", name)
        if role:
            binding = [name, "--clusterrole", role, f"--serviceaccount=default:{name}"]
            cluster.kubectl("create", "clusterrolebinding", *binding)
        token = cluster.kubectl("create", "token", name).strip()
        return token, cluster.kubeconfig(tmp_path / name, {"token": token})

    return make


@pytest.fixture
def start_scheduler(cluster, tmp_path):
    started = []

    def start(*flags, user=None, wait=True, **server):
        """With leader election only if the flags give a --lease-seconds."""
        user = user or {"token": cluster.tokens["kerf"]}
        config = cluster.kubeconfig(tmp_path / f"kubeconfig-{len(started)}", user, **server)
        command = [
            KERF,
            "scheduler",
            "--kubeconfig",
            config,
            "--lease-namespace=kerf-system",
            *flags,
        ]
        if not any("lease-seconds" in str(flag) for flag in flags):
            command.append("--leader-elect=false")
        started.append(Daemon(command, tmp_path / f"scheduler-{len(started)}.log"))
        if wait:
            started[-1].await_log("info ready")
        return started[-1]

    yield start
    for scheduler in started:
        killed_by_the_test = scheduler.process.returncode is not None
        status = scheduler.stop()
        print(scheduler.log()[-3000:])
        assert killed_by_the_test or status == 0
