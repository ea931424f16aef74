"""A real Prometheus that scrapes some addresses every second."""

import json
import shutil
import urllib.parse
import urllib.request

from local_cluster.processes import Daemon, free_port
from support.project import missing


class Prometheus:
    def __init__(self, targets, folder):
        if not shutil.which("prometheus"):
            missing("prometheus is not on PATH; scripts/test installs it")
        scrape = {
            "job_name": "kerf",
            "scrape_interval": "1s",
            "static_configs": [{"targets": targets}],
        }
        (folder / "prometheus.yml").write_text(json.dumps({"scrape_configs": [scrape]}))
        address = f"127.0.0.1:{free_port()}"
        flags = [f"--config.file={folder}/prometheus.yml", f"--storage.tsdb.path={folder}/data"]
        self.url = f"http://{address}"
        self.daemon = Daemon(
            ["prometheus", *flags, f"--web.listen-address={address}"], folder / "p.log"
        )

    def __enter__(self):
        self.daemon.await_log("ready to receive web requests")
        return self

    def __exit__(self, *failure):
        self.daemon.stop()

    def query(self, query):
        url = f"{self.url}/api/v1/query?{urllib.parse.urlencode({'query': query})}"
        return json.load(urllib.request.urlopen(url))["data"]["result"]
