"""The alert rules and the Grafana dashboard, in Prometheus' own evaluator."""

import json
import re
import shutil
import subprocess
import urllib.request

import pytest

from local_cluster.processes import eventually, free_port
from support.cluster.objects import node, pod, queue
from support.project import ROOT, missing

ALERTS = ROOT / "deploy/monitoring/alerts.yaml"
PANELS = json.loads((ROOT / "deploy/monitoring/grafana.json").read_text())["panels"]
QUERIES = [target["expr"] for panel in PANELS for target in panel["targets"]]
HEALTHY = {
    "kerf_leader": "1x200",
    "kerf_binds_total": "0+100x200",
    "kerf_bind_errors_total": "0+1x200",
    'kerf_waiting_pods{reason="full"}': "5x200",
    'kerf_gpus{model="t4"}': "100x200",
    'kerf_allocated_gpus{model="t4",namespace="n"}': "50x200",
    'kerf_time_to_bind_seconds_bucket{le="1"}': "0+1x200",
    'kerf_time_to_bind_seconds_bucket{le="+Inf"}': "0+1x200",
    'kerf_evictions_total{cause="reclaim"}': "0x200",
    'kerf_queue_gpus{queue="q",state="guarantee"}': "8x200",
    'kerf_queue_gpus{queue="q",state="used"}': "7x200",
    'kerf_queue_gpus{queue="q",state="waiting"}': "2x200",
}


@pytest.fixture
def expect(tmp_path):
    """Checks what each query gives after 100 minutes of these series."""
    if not shutil.which("promtool"):
        missing("promtool is not on PATH; scripts/test installs it")

    def run(series, values):
        checks = [
            {"expr": query, "eval_time": "100m", "exp_samples": [{"labels": "{}", "value": value}]}
            for query, value in values.items()
        ]
        inputs = [{"series": name, "values": text} for name, text in series.items()]
        test = {"interval": "1m", "input_series": inputs, "promql_expr_test": checks}
        (tmp_path / "test").write_text(json.dumps({"rule_files": [str(ALERTS)], "tests": [test]}))
        subprocess.run(["promtool", "test", "rules", tmp_path / "test"], check=True)

    return run


def firing(name=".+"):
    return f'count(ALERTS{{alertstate="firing",alertname=~"{name}"}}) or vector(0)'


def test_a_healthy_cluster_raises_no_alert_and_fills_every_panel(expect):
    expect(HEALTHY, {firing(): 0, **{f"count({query})": 1 for query in QUERIES}})


@pytest.mark.parametrize(
    "alert, series, values",
    [
        ("KerfHasNoLeader", "kerf_leader", "0x200"),
        ("KerfBindsFail", "kerf_bind_errors_total", "0+20x200"),
        ("KerfGpusAreFragmented", 'kerf_waiting_pods{reason="fragmented"}', "1x200"),
        ("KerfPodsCanNeverFit", 'kerf_waiting_pods{reason="never_fits"}', "1x200"),
        ("KerfGuaranteeIsUnmet", 'kerf_queue_gpus{queue="q",state="used"}', "6x200"),
        ("KerfLostGpus", 'kerf_gpus{model="t4"}', "100x80 80x120"),
    ],
)
def test_each_trouble_raises_its_own_alert(expect, alert, series, values):
    expect(HEALTHY | {series: values}, {firing(alert): 1, firing(): 1})


def test_the_scheduler_has_every_metric_that_they_use(cluster, teams, start_scheduler):
    cluster.create(node("a", ["T4"]), queue("default"), pod("p", gpus=1))
    port = free_port()
    start_scheduler(f"--listen=127.0.0.1:{port}")
    used = set(re.findall(r"kerf_\w+", " ".join([ALERTS.read_text(), *QUERIES])))

    def served():
        page = urllib.request.urlopen(f"http://127.0.0.1:{port}/metrics").read().decode()
        return set(re.findall(r"^kerf_\w+", page, re.MULTILINE))

    eventually(lambda: used <= served(), "all of the metrics", seconds=15)
