"""Stands in for the kubelets under Jobs, and waits for what the scheduler does to them."""

from local_cluster.control_plane import PODS
from local_cluster.processes import eventually
from support.cluster.objects import why_waiting

DEFINITIONS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"


class CustomKind:
    def __init__(self, cluster, kind, version):
        self.cluster, self.head = cluster, {"kind": kind, "apiVersion": version}
        self.path = f"/apis/{version}/namespaces/default/{kind.lower()}s"

    def create(self, name, spec):
        return self.cluster.call(
            "POST", self.path, {**self.head, "metadata": {"name": name}, "spec": spec}
        )

    def status(self, name):
        return self.cluster.call("GET", f"{self.path}/{name}").get("status", {})


class Teams:
    def __init__(self, cluster):
        self.cluster = cluster
        self.controllers = None
        self.to_delete = [
            "/apis/batch/v1/namespaces/default/jobs?propagationPolicy=Background",
            "/apis/apps/v1/namespaces/default/replicasets",
            "/apis/apps/v1/namespaces/default/statefulsets",
            "/apis/kerf.dev/v1alpha1/namespaces/default/migrations",
            "/apis/policy/v1/namespaces/default/poddisruptionbudgets",
            "/apis/kerf.dev/v1alpha1/queues",
            "/apis/kerf.dev/v1alpha1/topologies",
            "/apis/kerf.dev/v1alpha1/maintenancewindows",
            "/apis/kerf.dev/v1alpha1/namespaces/default/reservations",
            "/api/v1/namespaces/default/events",
        ]

    def start_controllers(self):
        self.controllers = self.cluster.start_stock(
            "kube-controller-manager", "--controllers=job,replicaset,statefulset,disruption"
        )

    def clean_up(self):
        if self.controllers:
            self.controllers.kill()
        for path in self.to_delete:
            self.cluster.call("DELETE", path)
        for name, one in self.cluster.pods().items():
            if one["metadata"].get("finalizers"):
                self.cluster.send("PATCH", f"{PODS}/{name}", {"metadata": {"finalizers": None}})

    def pods_of(self, prefix, bound=False):
        """Those that are neither finished nor terminating."""
        return [
            one
            for name, one in self.cluster.pods().items()
            if name.startswith(prefix + "-")
            and "deletionTimestamp" not in one["metadata"]
            and one["status"]["phase"] in ("Pending", "Running")
            and (not bound or "nodeName" in one["spec"])
        ]

    def bound(self, prefix):
        return len(self.pods_of(prefix, bound=True))

    def await_bound(self, prefix, count):
        eventually(lambda: self.bound(prefix) == count, f"{count} pods of {prefix} to be bound")

    def await_all_waiting(self, prefix, count, text):
        def say_so():
            return [text in why_waiting(one) for one in self.pods_of(prefix)] == [True] * count

        eventually(say_so, f"{count} pods of {prefix} to wait with {text!r}")

    def await_event(self, reason):
        path = f"/api/v1/namespaces/default/events?fieldSelector=reason={reason}"
        eventually(lambda: self.cluster.call("GET", path)["items"], f"an event {reason}")

    def set_phase(self, pod, phase):
        ready = {"type": "Ready", "status": str(phase == "Running")}
        status = {"status": {"phase": phase, "conditions": [ready]}}
        self.cluster.call("PATCH", f"{PODS}/{pod['metadata']['name']}/status", status)

    def end_terminating_pods(self):
        for name, one in self.cluster.pods().items():
            if "deletionTimestamp" in one["metadata"]:
                self.set_phase(one, "Failed")
                self.cluster.send("DELETE", f"{PODS}/{name}?gracePeriodSeconds=0")

    def status_of(self, kind, name):
        scope = "" if kind == "queue" else "/namespaces/default"
        return self.cluster.call("GET", f"/apis/kerf.dev/v1alpha1{scope}/{kind}s/{name}").get(
            "status", {}
        )

    def await_status(self, queue, **gpus):
        def matches():
            status = self.status_of("queue", queue)
            return all(status.get(key, {}).get("nvidia.com/gpu") == gpus[key] for key in gpus)

        eventually(matches, f"{queue} to have {gpus}")

    def await_condition(self, kind, name, condition, status, text=""):
        def holds():
            return any(
                (one["type"], one["status"]) == (condition, status) and text in one["message"]
                for one in self.status_of(kind, name).get("conditions", [])
            )

        eventually(holds, f"{name} to have {condition}={status} with {text!r}")

    def set_budget(self, job, min_available, allowed=None):
        path = "/apis/policy/v1/namespaces/default/poddisruptionbudgets"
        spec = {"minAvailable": min_available, "selector": {"matchLabels": {"job-name": job}}}
        if self.cluster.send("PATCH", f"{path}/{job}", {"spec": spec})[0] == 404:
            self.cluster.call("POST", path, {"metadata": {"name": job}, "spec": spec})

        def is_counted():
            status = self.cluster.call("GET", f"{path}/{job}")["status"]
            return status["currentHealthy"] and status["disruptionsAllowed"] == allowed

        if allowed is not None:
            eventually(is_counted, "the disruption controller")

    def create_priority(self, name, value):
        path = "/apis/scheduling.k8s.io/v1/priorityclasses"
        self.cluster.call("POST", path, {"metadata": {"name": name}, "value": value})
        self.to_delete.append(f"{path}/{name}")

    def define(self, kind, api_version):
        """Another system's kind, with no schema and no subresource."""
        group, version = api_version.split("/")
        plural = kind.lower() + "s"
        schema = {
            "openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
        }
        spec = {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": [{"name": version, "served": True, "storage": True, "schema": schema}],
        }
        approval = {"api-approved.kubernetes.io": "unapproved, for a test"}
        metadata = {"name": f"{plural}.{group}", "annotations": approval}
        self.cluster.call("POST", DEFINITIONS, {"metadata": metadata, "spec": spec})
        custom = CustomKind(self.cluster, kind, api_version)
        self.to_delete += [custom.path, f"{DEFINITIONS}/{plural}.{group}"]
        eventually(lambda: self.cluster.send("GET", custom.path)[0] == 200, f"{kind} to be served")
        return custom
