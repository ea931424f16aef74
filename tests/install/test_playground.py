import json
import re
import subprocess
from pathlib import Path

from local_cluster.processes import Daemon, eventually
from support.project import ROOT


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
