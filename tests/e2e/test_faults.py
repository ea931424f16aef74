import json

import pytest

from support.cluster.faulty_proxy import FaultyProxy
from support.cluster.probes import get
from support.cluster.objects import node, pod
from local_cluster.processes import eventually


@pytest.fixture
def proxy(cluster):
    with FaultyProxy(cluster) as proxy:
        yield proxy
        proxy.watches_flow.set()
        proxy.shutdown()


def probe(scheduler, path):
    return get(scheduler, path)[0]


def test_a_bind_whose_reply_is_lost_keeps_its_gpu(cluster, proxy, start_scheduler):
    cluster.create(node("a", ["T4"]), pod("first", gpus=1), pod("second", gpus=1))
    # The scheduler cannot learn that the bind happened, and is even refused when it asks again.
    proxy.watches_flow.clear()
    proxy.spoil("first/binding", "lose the reply", 403)
    start_scheduler(server=proxy.url).await_log("cannot bind a pod", times=3)
    assert cluster.await_placement("first") == ("a", "0")
    cluster.await_reason("second", "The cluster is full")


def test_a_refused_bind_gives_its_gpu_to_the_next_pod(cluster, proxy, start_scheduler):
    cluster.create(node("a", ["T4"]), pod("first", gpus=1), pod("second", gpus=1))
    proxy.spoil("first/binding", 403)
    start_scheduler(server=proxy.url)
    assert cluster.await_placement("second") == ("a", "0")
    cluster.await_reason("first", "The cluster is full")


def test_a_busy_or_failing_server_is_asked_again(cluster, proxy, start_scheduler):
    cluster.create(node("a", ["T4"]), pod("first", gpus=1), pod("second", gpus=1))
    for path in ("/nodes?", "first/binding", "second/status"):
        proxy.spoil(path, 429, 500)
    start_scheduler(server=proxy.url)
    assert cluster.await_placement("first") == ("a", "0")
    cluster.await_reason("second", "The cluster is full")


def test_a_pod_recreated_under_its_name_is_judged_afresh(cluster, proxy, start_scheduler):
    cluster.create(node("a", ["T4"]), node("b", ["A10"]), pod("same", gpus=1, models="T4"))
    proxy.watches_flow.clear()
    proxy.spoil("same/binding", 500, 500, 500)
    scheduler = start_scheduler(server=proxy.url)
    cluster.delete_pod("same")
    cluster.create(pod("same", gpus=1, models="A10"), pod("next", gpus=1, models="T4"))
    scheduler.await_log("HTTP 409")
    proxy.watches_flow.set()
    assert cluster.await_placement("same") == ("b", "0")
    assert cluster.await_placement("next") == ("a", "0")


def test_a_deletion_missed_by_an_expired_watch_is_found_by_the_list(
    cluster, proxy, start_scheduler
):
    cluster.create(node("a", ["T4"]), pod("old", gpus=1, nodeName="a"))
    scheduler = start_scheduler(server=proxy.url)
    proxy.spoil("event /api/v1/pods", "gone")
    proxy.watches_flow.clear()
    cluster.delete_pod("old")
    cluster.create(pod("new", gpus=1))
    proxy.watches_flow.set()
    assert cluster.await_placement("new") == ("a", "0")
    assert "too old resource version" in scheduler.log()


def test_it_outlives_the_api_server(cluster, start_scheduler):
    cluster.create(node("a", ["T4", "T4"]), pod("before", gpus=1))
    scheduler = start_scheduler("--listen", "127.0.0.1:0")
    cluster.await_placement("before")
    assert probe(scheduler, "/readyz") == 200
    cluster.api_server.kill()
    try:
        eventually(lambda: probe(scheduler, "/readyz") == 503, "the scheduler to notice")
        assert probe(scheduler, "/healthz") == 200
    finally:
        cluster.start_api_server()
    cluster.create(pod("later", gpus=1))
    assert cluster.await_placement("later") == ("a", "1")


def test_a_token_file_is_read_again_when_the_token_is_refused(cluster, start_scheduler, tmp_path):
    (tmp_path / "token").write_text("expired\n")
    scheduler = start_scheduler(user={"tokenFile": "token"}, wait=False)
    scheduler.await_log("HTTP 401")
    (tmp_path / "token").write_text(cluster.tokens["kerf"] + "\n")
    scheduler.await_log("info ready")


def test_it_signs_in_with_a_certificate_and_verifies_the_servers(cluster, start_scheduler):
    certificate, key = str(cluster.folder / "client.crt"), str(cluster.folder / "client.key")
    user = {"client-certificate": certificate, "client-key": key}
    start_scheduler(user=user, **{"tls-server-name": "api.kerf.test"})
    for wrong in ({"tls-server-name": "other.kerf.test"}, {"certificate-authority": certificate}):
        scheduler = start_scheduler(user=user, wait=False, **wrong)
        scheduler.await_log("SSL")
        assert "info ready" not in scheduler.log()


def test_an_exec_plugin_is_run_again_when_its_token_is_refused(cluster, start_scheduler, tmp_path):
    def print_token(token):
        (tmp_path / "reply").write_text(json.dumps({"status": {"token": token}}))

    print_token("expired")
    plugin = {
        "apiVersion": "client.authentication.k8s.io/v1",
        "command": "sh",
        "args": ["-c", 'echo "$KUBERNETES_EXEC_INFO" | grep -q ExecCredential && cat "$REPLY"'],
        "env": [{"name": "REPLY", "value": str(tmp_path / "reply")}],
    }
    scheduler = start_scheduler(user={"exec": plugin}, wait=False)
    scheduler.await_log("HTTP 401")
    print_token(cluster.tokens["kerf"])
    scheduler.await_log("info ready")
