"""`kerf webhook` with a certificate from files, called as an API server would call it."""

import base64
import http.client
import json
import re
import ssl
import subprocess

import pytest

from local_cluster.processes import Daemon
from support.cluster.objects import pod
from support.project import KERF

MAX_REVIEW = 7 << 20


def make_certificate(folder):
    command = """openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=kerf
        -addext subjectAltName=IP:127.0.0.1 -keyout tls.key -out tls.crt"""
    subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)


@pytest.fixture
def webhook(tmp_path):
    make_certificate(tmp_path)
    flags = "webhook --listen 127.0.0.1:0 --tls-cert tls.crt --tls-key tls.key".split()
    daemon = Daemon([KERF, *flags], tmp_path / "log", cwd=tmp_path)
    daemon.await_log("on port")

    port = int(re.search(r"on port (\d+)", daemon.log())[1])

    def connect():
        context = ssl.create_default_context(cafile=tmp_path / "tls.crt")
        return http.client.HTTPSConnection("127.0.0.1", port, context=context, timeout=30)

    def post(path, body, **headers):
        connection = connect()
        connection.request("POST", path, body, headers)
        response = connection.getresponse()
        return response.status, response.read()

    daemon.connect = connect
    daemon.post = post
    yield daemon
    assert daemon.stop() == 0


def review(webhook, manifest, path="/mutate"):
    status, reply = webhook.post(path, json.dumps({"request": {"uid": "1", "object": manifest}}))
    assert status == 200
    return json.loads(reply)["response"]


def test_a_new_certificate_is_served_and_a_bad_one_is_not(webhook, tmp_path):
    make_certificate(tmp_path)
    webhook.await_log("with a new certificate", times=2)
    failures = webhook.log().count("keeping the last certificate")
    (tmp_path / "tls.key").write_text("not a key")
    webhook.await_log("keeping the last certificate", times=failures + 1)
    patch = json.loads(
        base64.b64decode(review(webhook, pod("p", milli=1, schedulerName=""))["patch"])
    )
    assert {"op": "add", "path": "/spec/schedulerName", "value": "kerf"} in patch


def test_bad_calls_are_refused_and_stop_nothing(webhook):
    for body in ("", "{", "[]", '{"request": 1}', "[" * 1000):
        assert webhook.post("/validate", body)[0] == 400
    assert webhook.post("/mutate", None, **{"Content-Length": "many"})[0] == 400
    assert webhook.post("/mutate", "{}", Cookie="x" * (1 << 20))[0] == 431
    assert review(webhook, {"spec": {"containers": "no list"}}) == {"uid": "1", "allowed": True}
    assert review(webhook, pod("p")) == {"uid": "1", "allowed": True}
    twins = pod("p", gpus=1)
    twins["metadata"]["annotations"] = {"gpu-fraction": "0.5"}
    twins["spec"]["containers"].insert(0, {"name": "main"})
    assert not review(webhook, twins)["allowed"]
    claiming = pod("p", gpus=1, resourceClaims=[{"name": "c", "resourceClaimName": "c"}])
    verdict = review(webhook, claiming, "/validate")
    assert verdict["allowed"] and "is not known to serve" in verdict["warnings"][0]


@pytest.mark.parametrize("is_chunked", [False, True])
def test_a_client_that_sends_all_before_it_reads_gets_its_413(webhook, is_chunked):
    def post(size):
        body = b'{"request": {"uid": "1"}}'.ljust(size)
        return webhook.post("/mutate", iter([body[:99], body[99:]]) if is_chunked else body)

    for size in (MAX_REVIEW + 1, 5 * MAX_REVIEW):
        assert post(size) == (413, b"the body is over the limit of 7,340,032 bytes\n")
    assert post(MAX_REVIEW)[0] == 200


def test_a_client_that_asks_first_is_told_whether_to_send_its_body(webhook):
    def ask(size):
        headers = {"Content-Length": size, "Expect": "100-continue"}
        connection = webhook.connect()
        connection.request("POST", "/mutate", None, headers)
        return connection.sock, connection.sock.makefile("rb")

    assert ask(MAX_REVIEW + 1)[1].readline().startswith(b"HTTP/1.1 413 ")
    body = b'{"request": {"uid": "1"}}'
    sender, replies = ask(len(body))
    assert replies.readline() + replies.readline() == b"HTTP/1.1 100 Continue\r\n\r\n"
    sender.sendall(body)
    assert replies.readline().startswith(b"HTTP/1.1 200 ")


def test_a_pod_above_a_limit_is_treated_as_one_that_kerf_cannot_place(webhook):
    def verdict(resource, scheduler, path="/validate"):
        limits = {"resources": {"limits": {resource: 1}}}
        containers = [{"name": f"c{i}", **limits} for i in range(10_000)]
        spec = {"schedulerName": scheduler, "containers": containers}
        return review(webhook, {"spec": spec}, path)

    why = "The pod has 10,000 containers, and Kerf places a pod with at most 1,000."
    whole = verdict("nvidia.com/gpu", "default-scheduler")
    assert whole["warnings"] == [f"The pod stays with default-scheduler. {why}"]
    assert verdict("kerf.dev/gpu-milli", "default-scheduler")["status"]["message"].endswith(why)
    assert verdict("kerf.dev/gpu-milli", "kerf")["warnings"] == [why]
    assert verdict("nvidia.com/gpumem", "kerf", "/mutate") == {"uid": "1", "allowed": True}


def test_it_does_not_start_without_a_certificate(kerf, tmp_path):
    (tmp_path / "empty").touch()
    assert "give either" in kerf("webhook", status=2).stderr
    flags = "webhook --listen 127.0.0.1:0 --tls-cert empty --tls-key empty".split()
    assert "expected a certificate and its key" in kerf(*flags, status=2).stderr
