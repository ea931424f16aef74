"""The live scheduler learns from its jobs, and tells those that wait when they may start."""

import json
import re
import urllib.request

from local_cluster.processes import eventually, free_port
from support.cluster.cluster_fixtures import FORECAST
from support.cluster.objects import node, pod, why_waiting


def test_a_waiting_pod_is_told_once_and_the_forecast_is_scored(cluster, start_scheduler):
    holder = pod("holder", gpus=1, activeDeadlineSeconds=7200)
    cluster.create(node("a", ["T4"]), holder)
    port = free_port()
    start_scheduler(f"--listen=127.0.0.1:{port}")
    cluster.await_placement("holder")
    cluster.create(pod("next", gpus=1))
    eventually(lambda: "80% chance" in why_waiting(cluster.pod("next")), "the forecast", 40)
    assert why_waiting(cluster.pod("next")).count("It is likely to start around 20") == 1

    cluster.delete_pod("holder")
    cluster.await_placement("next")

    def record():
        page = urllib.request.urlopen(f"http://127.0.0.1:{port}/metrics").read().decode()
        return dict(re.findall(r'^kerf_forecasts_total\{start="(\w+)"\} (\d+)', page, re.M))

    eventually(lambda: record() == {"earlier": "1", "within": "0", "later": "0"}, "the record")


def test_what_was_learnt_reaches_the_commands_and_the_next_scheduler(
    cluster, start_scheduler, account, kerf
):
    def run_jobs(names):
        cluster.create(*(pod(name, gpus=1) for name in names))
        for name in names:
            cluster.await_placement(name)
        for name in names:
            cluster.delete_pod(name)

    def jobs_ended():
        status, body = cluster.send("GET", FORECAST)
        return status == 200 and json.loads(json.loads(body)["data"]["forecast.json"]).get(
            "jobs_ended"
        )

    def start_of_waiting_pod():
        output = kerf("jobs", "--kubeconfig", viewer, "-o", "json").stdout
        return json.loads(output)["jobs"][0]["start"]

    viewer = account("kerf-view")[1]
    cluster.create(node("a", ["T4"] * 12), node("b", ["A10"]), pod("holder", gpus=1, models="A10"))
    first = start_scheduler()
    cluster.await_placement("holder")
    cluster.create(pod("next", gpus=1, models="A10"))
    run_jobs([f"early-{i}" for i in range(12)])
    eventually(lambda: jobs_ended() == 12, "the history to be saved", 90, every=1)
    assert start_of_waiting_pod() == "too little history"
    assert first.stop() == 0

    start_scheduler()
    run_jobs([f"late-{i}" for i in range(12)])
    eventually(lambda: jobs_ended() == 24, "the history to grow", 90, every=1)
    assert start_of_waiting_pod().startswith("in ")
