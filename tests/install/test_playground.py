import json
import re
import shutil
import subprocess
import urllib.parse
import urllib.request
from pathlib import Path

from local_cluster.processes import Daemon, eventually, free_port
from support.cluster.objects import pod, queue
from support.project import ROOT, missing

TEAM = queue("default", guarantee={"nvidia.com/gpu": 4})


def check_grafana_queries(target, shell, folder):
    """A real Prometheus scrapes the scheduler, and every panel's query gives a number."""
    if not shutil.which("prometheus"):
        missing("prometheus is not on PATH; scripts/test installs it")
    panels = json.loads((ROOT / "deploy/monitoring/grafana.json").read_text())["panels"]
    empty = {one["expr"] for panel in panels for one in panel["targets"]}
    scrape = {
        "job_name": "kerf",
        "scrape_interval": "1s",
        "static_configs": [{"targets": [target]}],
    }
    (folder / "prometheus.yml").write_text(json.dumps({"scrape_configs": [scrape]}))
    address = f"127.0.0.1:{free_port()}"
    flags = [f"--config.file={folder}/prometheus.yml", f"--storage.tsdb.path={folder}/data"]
    prometheus = Daemon(["prometheus", *flags, f"--web.listen-address={address}"], folder / "p.log")

    def gives_a_number(query):
        url = f"http://{address}/api/v1/query?{urllib.parse.urlencode({'query': query})}"
        results = json.load(urllib.request.urlopen(url))["data"]["result"]
        return any(one["value"][1] != "NaN" for one in results)

    def all_do():
        # Some panels show the rate of binds.
        made = pod("", limits={"cpu": "1m"}) | {"metadata": {"generateName": "tick-"}}
        shell("kubectl create -f - <<EOF\n" + json.dumps(made) + "\nEOF")
        empty.difference_update([query for query in empty if gives_a_number(query)])
        return not empty

    try:
        prometheus.await_log("ready to receive web requests")
        eventually(all_do, "a number from every query", 60, every=1)
    finally:
        print(empty)
        prometheus.stop()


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
