import http.client
import json
import math
import ssl
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import pytest

from local_cluster.processes import Daemon, eventually, free_port
from support.cluster.dashboards import page_once_it_shows, start_dashboard
from support.cluster.faulty_proxy import Tunnel
from support.cluster.objects import node, pod
from support.project import KERF


@pytest.fixture
def dashboard(cluster, tmp_path):
    started = []

    def start(host, *flags, config):
        port = free_port()
        command = [KERF, "dashboard", f"--listen={host}:{port}", "--kubeconfig", config, *flags]
        started.append(Daemon(command, tmp_path / "dashboard.log"))
        started[-1].await_log("serving on")

        def call(path, method="GET", **headers):
            if flags:
                context = ssl.create_default_context(cafile=cluster.certificate)
                connection = http.client.HTTPSConnection("127.0.0.1", port, context=context)
            else:
                connection = http.client.HTTPConnection("127.0.0.1", port)
            connection.request(method, path, headers=headers)
            response = connection.getresponse()
            return response.status, response.read()

        return call

    yield start
    assert all(daemon.stop() == 0 for daemon in started)


def test_on_loopback_it_follows_the_cluster_and_only_reads(cluster, dashboard, account):
    call = dashboard("127.0.0.1", config=account("kerf-view")[1])
    assert json.loads(call("/api/cluster")[1])["top"]["gpus"] == 0
    cluster.create(node("a", ["T4"] * 2), pod("p", gpus=4))
    eventually(lambda: json.loads(call("/api/cluster")[1])["waiting"]["count"], "the pod")
    assert b"Ask for 2 GPUs" in call("/api/explain?namespace=default&name=%70")[1]
    assert json.loads(call("/api/trend")[1])["samples"][-1][1:] == [0, 0, 2000, 4000]
    assert call("/api/node?name=b")[0] == 404
    assert call("/api/cluster", "DELETE")[0] == 405
    assert call("/api/cluster", Host="127.0.0.1.example")[0] == 403


def test_beyond_loopback_a_visitor_needs_a_token_that_may_list_pods_and_nodes(
    cluster, dashboard, account, kerf, tmp_path
):
    # Its own certificate is an administrator's, which must not rub off on visitors.
    user = {
        "client-certificate": str(cluster.folder / "client.crt"),
        "client-key": str(cluster.folder / "client.key"),
    }
    config = cluster.kubeconfig(tmp_path / "admin", user)
    assert "--tls-cert" in kerf("dashboard", "--listen=:0", "--kubeconfig", config, status=2).stderr
    tls = ["--tls-cert", cluster.certificate, "--tls-key", cluster.folder / "server.key"]
    call = dashboard("0.0.0.0", *tls, config=config)
    cluster.kubectl("create", "clusterrole", "pods-only", "--verb=list", "--resource=pods")

    def status(token):
        return call("/api/cluster", Authorization=f"Bearer {token}")[0]

    assert call("/")[0] == 200
    routes = ("status", "cluster", "trend", "node?name=a", "explain?name=p")
    assert {call(f"/api/{route}")[0] for route in routes} == {401}
    assert (status("made-up"), status(account()[0]), status(account("pods-only")[0])) == (
        401,
        403,
        403,
    )
    viewer = account("kerf-view")[0]
    assert status(viewer) == 200
    seen = set()
    with ThreadPoolExecutor(8) as pool:
        flood = ["made-up"] * 24
        eventually(lambda: seen.update(pool.map(status, flood)) or 429 in seen, "the limit")
    assert seen == {401, 429}
    assert status(viewer) == 200


def test_a_silent_api_server_is_reported_with_the_age_of_the_data(cluster, tmp_path):
    def status():
        return json.load(urllib.request.urlopen(f"{url}/api/status"))

    with Tunnel(cluster) as tunnel:
        user = {"token": cluster.tokens["admin"]}
        url = start_dashboard(cluster, cluster.kubeconfig(tmp_path / "c", user, server=tunnel.url))
        eventually(lambda: status()["current"], "live data")
        tunnel.silenced = math.inf
        page = page_once_it_shows(url, "The API server does not answer.")
        assert "This is as of" in page and "Live" not in page
        first = status()["age_seconds"]
        eventually(lambda: status()["age_seconds"] > first >= 4, "the data to age")
        tunnel.silenced = tunnel.accepted
        eventually(lambda: status()["current"], "live data again", 90, every=1)


def test_the_page_says_what_the_dashboard_may_not_read(cluster, account):
    some = ["--resource=pods,nodes", "--verb=list,watch"]
    cluster.kubectl("create", "clusterrole", "pods-and-nodes", *some)
    url = start_dashboard(cluster, account("pods-and-nodes")[1])
    assert "Live" in page_once_it_shows(url, "may not list /apis/kerf.dev/v1alpha1/queues")

    cluster.kubectl("create", "clusterrole", "no-watch", "--resource=pods,nodes", "--verb=list")
    url = start_dashboard(cluster, account("no-watch")[1])
    page = page_once_it_shows(url, "cannot watch")
    assert "Out of date" in page and "does not answer" not in page
