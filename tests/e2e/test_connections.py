"""How Kerf's programs reach the real API server, and are reached."""

import http.client
import json
import pty
import re
import ssl
import subprocess
import urllib.request

import pytest

from local_cluster.control_plane import NODES
from local_cluster.processes import Daemon, eventually, free_port
from support.cluster.faulty_proxy import FaultyProxy, Tunnel
from support.cluster.objects import node, pod
from support.cluster.probes import get
from support.project import KERF

WENT_SILENT = "the connection went silent"


def status_over_tls(daemon, path, authority):
    daemon.await_log("on port")
    port = int(re.search(r"on port (\d+)", daemon.log())[1])
    context = ssl.create_default_context(cafile=authority)
    connection = http.client.HTTPSConnection("127.0.0.1", port, context=context)
    connection.request("GET", path)
    return connection.getresponse().status


def test_every_program_replaces_a_silent_connection(cluster, start_scheduler, machine, tmp_path):
    def config(name, token, tunnel):
        return cluster.kubeconfig(tmp_path / name, {"token": token}, server=tunnel.url)

    cluster.create(node("a", ["T4"]), node("mine"))
    admin = cluster.tokens["admin"]
    with Tunnel(cluster) as tunnel, Tunnel(cluster) as healthy:
        scheduler = start_scheduler("--listen=127.0.0.1:0", "--lease-seconds=15", server=tunnel.url)
        scheduler.await_log("leading")
        agent_config = config("agent", cluster.agent_token("mine"), tunnel)
        agent = machine.start(f"--kubeconfig {agent_config} --listen 127.0.0.1:0", NODE_NAME="mine")
        tls = [f"--tls-cert={cluster.certificate}", f"--tls-key={cluster.folder}/server.key"]

        def start_webhook(name, through):
            flags = [
                "--tiers",
                "--listen=127.0.0.1:0",
                "--kubeconfig",
                config(name, admin, through),
            ]
            webhook = cluster.run([KERF, "webhook", *tls, *flags], name)
            eventually(lambda: webhook_is_ready(webhook), "the webhook")
            return webhook

        def webhook_is_ready(webhook):
            return status_over_tls(webhook, "/readyz", cluster.certificate) == 200

        webhook = start_webhook("webhook", tunnel)
        undisturbed = start_webhook("undisturbed", healthy)
        eventually(lambda: "GPU-3090" in str(cluster.call("GET", f"{NODES}/mine")), "the inventory")

        tunnel.go_silent()
        # That is more than a TLS handshake, and less than the lists.
        with Tunnel(cluster, first_bytes=5000) as first_silent:
            command = [KERF, "top", "--kubeconfig", config("top", admin, first_silent)]
            top = Daemon(command, tmp_path / "top.log")
            cluster.create(pod("late", gpus=1, models="T4"))
            cluster.kubectl("annotate", "node/mine", "kerf.dev/cordoned-gpus=GPU-3090")

            def has_noticed():
                # No probe asks for a restart, and those that still serve stay ready.
                assert get(scheduler, "/healthz")[0] == get(agent, "/readyz")[0] == 200
                assert webhook_is_ready(webhook)
                return all(WENT_SILENT in one.log() for one in (scheduler, agent, webhook))

            eventually(has_noticed, "all to notice", every=0.5)
            assert top.process.wait(60) == 0, top.log()
            assert first_silent.accepted > 1
        assert cluster.await_placement("late") == ("a", "0")
        assert "not ready" in scheduler.log().split(WENT_SILENT, 1)[1]
        eventually(lambda: machine.kubelet.counts()["gpu"] == 3, "the agent to see the cordon")
        # A connection that is merely quiet has answered its pings.
        assert healthy.accepted == 1 and "cannot" not in undisturbed.log()


@pytest.mark.long
def test_a_watch_that_cannot_be_pinged_is_reopened(cluster, start_scheduler):
    """This proxy speaks HTTP/1, so each watch has a connection of its own."""

    def count(request):
        return sum("/api/v1/pods?" in path and request in path for path in proxy.paths)

    with FaultyProxy(cluster) as proxy:
        scheduler = start_scheduler(server=proxy.url)
        eventually(lambda: count("&watch=") == 2, "a second watch")
        assert count("&limit=") == 1 and "cannot" not in scheduler.log()
        proxy.shutdown()


@pytest.mark.long
def test_a_client_without_watches_drops_a_silent_connection_at_its_first_timeout(
    cluster, account, tmp_path
):
    def status_for(token):
        connection = http.client.HTTPConnection("127.0.0.1", port)
        connection.request("GET", "/api/cluster", headers={"Authorization": f"Bearer {token}"})
        return connection.getresponse().status

    (tmp_path / "cluster.json").write_text(json.dumps([node("a", ["T4"])]))
    with Tunnel(cluster) as tunnel:
        config = cluster.kubeconfig(tmp_path / "config", {}, server=tunnel.url)
        port = free_port()
        flags = ["--require-token", f"--listen=127.0.0.1:{port}", f"--kubeconfig={config}"]
        command = [KERF, "dashboard", "--snapshot", tmp_path / "cluster.json", *flags]
        cluster.run(command, "dashboard").await_log("serving")
        token = account()[0]
        eventually(lambda: status_for(token) == 403, "a first check of the token")
        tunnel.go_silent()
        assert status_for(token) == 503
        eventually(lambda: status_for(token) == 403, "a check on a new connection")


def test_it_listens_on_both_families_and_connects_over_ipv6(cluster, start_scheduler):
    try:
        tunnel = Tunnel(cluster, "::1")
    except OSError:
        pytest.skip("this machine has no IPv6 loopback")
    with tunnel:
        name = {"tls-server-name": "api.kerf.test"}
        scheduler = start_scheduler("--listen=:0", server=tunnel.url, **name)
        port = re.search(r"on port (\d+)", scheduler.log())[1]
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        for host in ("127.0.0.1", "[::1]"):
            assert direct.open(f"http://{host}:{port}/healthz").status == 200


def test_a_missing_right_or_kind_is_named_once(cluster, start_scheduler):
    cluster.create(node("a", ["T4"]), pod("plain", gpus=1))
    with FaultyProxy(cluster) as proxy:
        proxy.spoil("/csinodes?", *[403] * 99)
        proxy.spoil("/queues?", *[404] * 99)
        scheduler = start_scheduler(server=proxy.url)
        assert cluster.await_placement("plain") == ("a", "0")
        eventually(lambda: sum("/queues?" in path for path in proxy.paths) > 1, "another look")
        proxy.shutdown()
    assert scheduler.log().count("Grant this account the verbs list and watch") == 1
    assert scheduler.log().count("kerf crds | kubectl apply") == 1


def test_a_command_asks_a_busy_server_again(cluster, kerf, tmp_path):
    cluster.create(node("a", ["T4"]))
    with FaultyProxy(cluster) as proxy:
        config = cluster.kubeconfig(
            tmp_path / "config", {"token": cluster.tokens["admin"]}, server=proxy.url
        )
        proxy.spoil("/nodes?", 429, 429)
        assert "t4" in kerf("top", "--kubeconfig", config).stdout.lower()
        proxy.spoil("/nodes/a", 429)
        assert "cordoned" in kerf("cordon", "a", "0", "--kubeconfig", config).stdout
        proxy.spoil("/nodes?", 500)
        assert "HTTP 500" in kerf("top", "--kubeconfig", config, status=1).stderr
        proxy.shutdown()


def test_a_context_in_a_pod_never_means_the_pods_own_cluster(cluster, kerf, tmp_path):
    in_a_pod = {
        "HOME": str(tmp_path),
        "KUBERNETES_SERVICE_HOST": "127.0.0.1",
        "KUBERNETES_SERVICE_PORT": str(cluster.port),
    }
    refusal = kerf("top", "--context=local", env=in_a_pod, status=2).stderr
    assert 'no kubeconfig to find the context "local" in' in refusal
    (tmp_path / ".kube").mkdir()
    cluster.kubeconfig(tmp_path / ".kube/config", {"token": cluster.tokens["admin"]})
    kerf("top", "--context=local", env=in_a_pod)


class TestExecPlugin:
    # It prints the token that is typed, and only if it is told that it may prompt.
    PROMPTS = """echo "$KUBERNETES_EXEC_INFO" | grep -q '"interactive":true' && read token &&
        echo "{\\"status\\": {\\"token\\": \\"$token\\"}}" """

    @pytest.fixture
    def config(self, cluster, tmp_path):
        def write(script, **fields):
            version = "client.authentication.k8s.io/v1"
            plugin = {"apiVersion": version, "command": "sh", "args": ["-c", script], **fields}
            return f"--kubeconfig={cluster.kubeconfig(tmp_path / 'config', {'exec': plugin})}"

        return write

    @pytest.mark.parametrize("mode, status", [("Always", 0), ("IfAvailable", 0), ("Never", 1)])
    def test_it_gets_the_terminal_by_its_mode(self, cluster, kerf, config, mode, status):
        keyboard, terminal = pty.openpty()
        with open(keyboard, "w") as keys, open(terminal) as stdin:
            print(cluster.tokens["admin"], file=keys, flush=True)
            kerf("top", config(self.PROMPTS, interactiveMode=mode), stdin=stdin, status=status)

    def test_one_that_must_prompt_needs_a_terminal(self, kerf, config):
        flag = config(self.PROMPTS, interactiveMode="Always")
        result = kerf("top", flag, stdin=subprocess.DEVNULL, status=2)
        assert "standard input is not a terminal" in result.stderr

    def test_its_failure_is_the_commands_one_message(self, kerf, config):
        result = kerf("top", config("exit 3", installHint="Ask IT."), status=1)
        assert result.stderr == (
            'kerf: cannot read the cluster: cannot get credentials: "sh" failed with status 3. '
            "If it is not installed: Ask IT.\n"
        )

    @pytest.mark.long
    def test_a_login_may_take_long(self, cluster, kerf, config):
        reply = json.dumps({"status": {"token": cluster.tokens["admin"]}})
        kerf("top", config(f"sleep 35; echo '{reply}'"))
