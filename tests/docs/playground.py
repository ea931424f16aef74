"""scripts/playground as a reader starts it, and a way to empty it between two pages."""

import json
import os
import re
import shlex
import ssl
import time
from contextlib import closing
from http.client import HTTPSConnection
from pathlib import Path

from local_cluster.control_plane import NODES
from local_cluster.processes import Daemon, eventually
from support.project import AGENT, KERF, ROOT

# What the pages create, with controllers ahead of their pods. `clean` deletes only these kinds.
COLLECTIONS = """
    /apis/apps/v1/deployments /apis/apps/v1/replicasets /apis/batch/v1/jobs
    /apis/kerf.dev/v1alpha1/maintenancewindows /apis/kerf.dev/v1alpha1/nodegroups
    /apis/kerf.dev/v1alpha1/migrations /apis/kerf.dev/v1alpha1/reservations /api/v1/pods
    /apis/resource.k8s.io/v1/resourceclaims /apis/resource.k8s.io/v1/resourceclaimtemplates
    /api/v1/resourcequotas /apis/policy/v1/poddisruptionbudgets /apis/kerf.dev/v1alpha1/queues
    /apis/kerf.dev/v1alpha1/colocationprofiles /apis/scheduling.k8s.io/v1/priorityclasses
    /apis/kerf.dev/v1alpha1/topologies /api/v1/nodes /api/v1/namespaces
""".split()
# The scheduler keeps a GPU booked for three seconds after its pod has gone.
SECONDS_UNTIL_GPUS_ARE_FREE = 3.5


class Playground:
    def __init__(self, folder):
        self.folder = folder
        self.last_bound_pod_at = 0
        self.daemon = Daemon(
            [ROOT / "scripts/playground"], folder / "log", env=os.environ | {"KERF": KERF}
        )

    def await_start(self):
        daemon = self.daemon
        eventually(lambda: daemon.check_alive() or "Ctrl-C" in daemon.log(), "the playground", 180)
        printed = daemon.log()
        lines = re.findall(r"^  export (.*)", printed, re.M)
        exports = dict(shlex.split(line)[0].split("=", 1) for line in lines)
        path = exports["PATH"].replace("$PATH", f"{Path(AGENT).parent}:{os.environ['PATH']}")
        self.environment = os.environ | {
            "KUBECONFIG": exports["KUBECONFIG"],
            "KUBECACHEDIR": str(self.folder / "cache"),
            "KUBERC": "off",
            "PATH": path,
            "METRICS": re.search(r"http://\S+/metrics", printed)[0],
        }
        self.config = json.loads(Path(exports["KUBECONFIG"]).read_text())
        self.at_start = set(self._objects())
        nodes = self._call("GET", NODES)["items"]
        self.labels_at_start = {key for node in nodes for key in node["metadata"]["labels"]}

    def _call(self, method, path, body=None):
        cluster, user = self.config["clusters"][0]["cluster"], self.config["users"][0]["user"]
        context = ssl.create_default_context(cafile=cluster["certificate-authority"])
        kind = "merge-patch+json" if method == "PATCH" else "json"
        headers = {
            "Authorization": f"Bearer {user['token']}",
            "Content-Type": f"application/{kind}",
        }
        address = cluster["server"].removeprefix("https://")
        with closing(HTTPSConnection(address, context=context, timeout=60)) as connection:
            connection.request(method, path, body and json.dumps(body), headers)
            response = connection.getresponse()
            reply = json.load(response)
        # A controller may have deleted the object first, or be deleting it.
        assert response.status < 300 or (method != "GET" and response.status in (404, 409)), reply
        return reply

    def _objects(self):
        """Each object of COLLECTIONS, by its path."""
        objects = {}
        for collection in COLLECTIONS:
            group, plural = collection.rsplit("/", 1)
            for one in self._call("GET", collection)["items"]:
                namespace = one["metadata"].get("namespace")
                scope = f"{group}/namespaces/{namespace}" if namespace else group
                objects[f"{scope}/{plural}/{one['metadata']['name']}"] = one
        return objects

    def _delete_what_is_new(self):
        """Returns whether there was anything."""
        new = {path: one for path, one in self._objects().items() if path not in self.at_start}
        for path, one in new.items():
            self._call("DELETE", path, {"gracePeriodSeconds": 0, "propagationPolicy": "Background"})
            if "/pods/" in path and "nodeName" in one["spec"]:
                self.last_bound_pod_at = time.monotonic()
        # The namespace controller would take five seconds to see that a namespace is empty.
        if all(re.fullmatch("/api/v1/namespaces/[^/]+", path) for path in new):
            for path, one in new.items():
                self._call(
                    "PUT", f"{path}/finalize", {"metadata": {"name": one["metadata"]["name"]}}
                )
        return bool(new)

    def clean(self):
        """Deletes what the pages so far have created."""
        self.daemon.check_alive()
        eventually(lambda: not self._delete_what_is_new(), "the objects to go", every=0.2)
        self._call("DELETE", "/api/v1/namespaces/default/events")
        for node in self._call("GET", NODES)["items"]:
            metadata = node["metadata"]
            added = dict.fromkeys(metadata["labels"].keys() - self.labels_at_start)
            if added or "kerf.dev/cordoned-gpus" in metadata["annotations"]:
                undo = {"labels": added, "annotations": {"kerf.dev/cordoned-gpus": None}}
                self._call("PATCH", f"{NODES}/{metadata['name']}", {"metadata": undo})
            if node["spec"].get("unschedulable"):
                self._call(
                    "PATCH", f"{NODES}/{metadata['name']}", {"spec": {"unschedulable": None}}
                )

    def await_free_gpus(self):
        """After `clean`, waits until the scheduler could give a new pod any GPU."""

        def offers_all_gpus():
            statuses = [node["status"] for node in self._call("GET", NODES)["items"]]
            return all(status["allocatable"] == status["capacity"] for status in statuses)

        eventually(offers_all_gpus, "the nodes to offer all their GPUs", every=0.2)
        time.sleep(max(0, self.last_bound_pod_at + SECONDS_UNTIL_GPUS_ARE_FREE - time.monotonic()))
