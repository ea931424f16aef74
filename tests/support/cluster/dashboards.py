"""Runs `kerf dashboard` on a cluster, and reads its page in a real browser."""

import re
import shutil
import subprocess

from support.project import KERF, ROOT, missing


def start_dashboard(cluster, config):
    """Returns its URL. The cluster's fixture stops it."""
    command = [KERF, "dashboard", "--listen=127.0.0.1:0", "--kubeconfig", config]
    daemon = cluster.run(command, "dashboard")
    daemon.await_log("serving on")
    return re.findall(r"http://127\.0\.0\.1:\d+", daemon.log())[-1]


def page_once_it_shows(url, text):
    if not shutil.which("node") or not (ROOT / "web/node_modules/playwright-core").exists():
        missing("there is no browser; scripts/test installs one")
    return subprocess.check_output(["node", ROOT / "web/tests/read_page.js", url, text], text=True)
