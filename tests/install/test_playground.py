import json
import re
import subprocess
from pathlib import Path

from local_cluster.processes import Daemon, eventually
from support.cluster.objects import pod, queue
from support.cluster.prometheus import Prometheus
from support.project import ROOT

TEAM = queue("default", guarantee={"nvidia.com/gpu": 4})


def check_grafana_queries(target, shell, folder):
    """A real Prometheus scrapes the scheduler, and every panel's query gives a number."""
    panels = json.loads((ROOT / "deploy/monitoring/grafana.json").read_text())["panels"]
    empty = {one["expr"] for panel in panels for one in panel["targets"]}

    def gives_a_number(query):
        return any(one["value"][1] != "NaN" for one in prometheus.query(query))

    def all_do():
        # Some panels show the rate of binds.
        made = pod("", limits={"cpu": "1m"}) | {"metadata": {"generateName": "tick-"}}
        shell("kubectl create -f - <<EOF\n" + json.dumps(made) + "\nEOF")
        empty.difference_update([query for query in empty if gives_a_number(query)])
        return not empty

    with Prometheus([target], folder) as prometheus:
        try:
            eventually(all_do, "a number from every query", 60, every=1)
        finally:
            print(empty)


def test_all_that_it_suggests_works_and_it_leaves_nothing_behind(tmp_path):
    playground = Daemon([ROOT / "scripts/playground"], tmp_path / "log")
    try:
        eventually(lambda: playground.check_alive() or "Ctrl-C" in playground.log(), "it", 180)
        lines = re.findall(r"^  (.*)", playground.log().split("another terminal")[1], re.M)

        def shell(command):
            return subprocess.check_output("\n".join([*lines[:2], command]), shell=True, text=True)

        def running():
            pods = json.loads(shell("kubectl get pods -o json"))["items"]
            return {pod["metadata"]["name"] for pod in pods if pod["status"]["phase"] == "Running"}

        shell(lines[2])
        shell("kubectl create deployment plain --image=none")
        eventually(lambda: len(running()) == 8, "all but the one too large", every=0.5)
        outputs = "".join(map(shell, lines[3:-1]))
        for words in (
            "kerf.dev/gpus",
            "allocated,reserved",
            "Can never fit",
            "drained",
            "kerf_gpu_hours_total",
        ):
            assert words in outputs
        assert "three-3070s" not in running()
        shell("kubectl apply -f - <<EOF\n" + json.dumps(TEAM) + "\nEOF")
        check_grafana_queries(re.search(r"//(\S+)/metrics", playground.log())[1], shell, tmp_path)
        # The last one serves until it is stopped.
        script = "\n".join([*lines[:2], f"exec {lines[-1]} --listen 127.0.0.1:0"])
        dashboard = Daemon(["sh", "-c", script], tmp_path / "dashboard.log")
        try:
            dashboard.await_log("http://127.0.0.1:")
        finally:
            dashboard.stop()
    finally:
        assert playground.stop() == 0
    assert not Path(re.search(r"logs are in (\S+)\. ", playground.log())[1]).exists()
