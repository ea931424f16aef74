"""Stands in for Cluster Autoscaler and its cloud, as far as Kerf can tell the difference.

It follows static_autoscaler.go, node_info_utils.go and taints.go of Cluster Autoscaler:

- It acts on unbound pods of any scheduler that are Unschedulable and not nominated.
- A pod that fits an existing or an upcoming node buys nothing. A node with a startup taint is
  upcoming.
- A group's template is a copy of one of its ready nodes, with that node's allocatable as it is and
  without its status taints. Only a group with no such node has the cloud's template.
- What fits is decided by kube-scheduler's filters. Here a real kube-scheduler decides it, on a
  control plane of its own that gets a copy of the cluster.
- A node is removed if its whole GPUs are at most half requested and it has no annotation against
  that. This stand-in does not check that the pods fit elsewhere, which only makes it more eager.

A test calls scan(), and then lets the nodes join and start, so nothing depends on time.
"""

import copy
import itertools

from local_cluster.control_plane import NODES
from local_cluster.processes import eventually
from support.cluster.objects import why_waiting

GPU = "nvidia.com/gpu"
POOL = "eks.amazonaws.com/nodegroup"
STARTUP_TAINT = "startup-taint.cluster-autoscaler.kubernetes.io/kerf"
LEFT_OUT = tuple(
    f"{kind}-taint.cluster-autoscaler.kubernetes.io/" for kind in ("startup", "status")
)
REQUESTS = "/apis/autoscaling.x-k8s.io/v1/namespaces/kerf-system/provisioningrequests"
REQUEST_DEFINITION = {
    "apiVersion": "apiextensions.k8s.io/v1",
    "kind": "CustomResourceDefinition",
    "metadata": {"name": "provisioningrequests.autoscaling.x-k8s.io"},
    "spec": {
        "group": "autoscaling.x-k8s.io",
        "scope": "Namespaced",
        "names": {"kind": "ProvisioningRequest", "plural": "provisioningrequests"},
        "versions": [
            {
                "name": "v1",
                "served": True,
                "storage": True,
                "schema": {
                    "openAPIV3Schema": {
                        "type": "object",
                        "x-kubernetes-preserve-unknown-fields": True,
                    }
                },
            }
        ],
    },
}
REQUEST_DEFINITION["metadata"]["annotations"] = {"api-approved.kubernetes.io": "unapproved, a test"}


def taints_of(node):
    return {one["key"] for one in node["spec"].get("taints", [])}


def renamed(node, name):
    labels = node["metadata"].get("labels", {}) | {"kubernetes.io/hostname": name}
    amounts = node["status"].get("allocatable", node["status"]["capacity"])
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": labels},
        "spec": {"taints": node["spec"].get("taints", [])},
        "status": {"capacity": amounts},
    }


class Judge:
    """Asks a real kube-scheduler where pods fit."""

    def __init__(self, plane):
        self.plane, self.numbers = plane, itertools.count()
        for name in ("kerf-system", "probes"):
            plane.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})
        plane.start_stock("kube-scheduler")

    def clear(self):
        for name in ("default", "kerf-system", "kube-system", "probes"):
            self.plane.call("DELETE", f"/api/v1/namespaces/{name}/pods", {"gracePeriodSeconds": 0})
        self.plane.call("DELETE", NODES)

    def add_pod(self, pod, **spec):
        metadata = {key: pod["metadata"].get(key) for key in ("namespace", "labels")}
        metadata["name"] = f"p{next(self.numbers)}"
        spec = pod["spec"] | {"schedulerName": "default-scheduler"} | spec
        self.plane.create({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})
        return f"/api/v1/namespaces/{metadata['namespace']}/pods/{metadata['name']}"

    def catch_up(self):
        """Once it has bound a pod to a new node, it has seen all earlier nodes and pods."""
        name = f"probe-{next(self.numbers)}"
        node = {"metadata": {}, "spec": {"taints": [{"key": name, "effect": "NoSchedule"}]}}
        self.plane.create(renamed(node | {"status": {"capacity": {"pods": "1"}}}, name))
        spec = {
            "containers": [{"name": "c", "image": "none"}],
            "tolerations": [{"key": name}],
            "nodeSelector": {"kubernetes.io/hostname": name},
        }
        path = self.add_pod({"metadata": {"namespace": "probes"}, "spec": spec})
        eventually(lambda: "nodeName" in self.plane.call("GET", path)["spec"], "the probe")

    def place(self, pod):
        """The pod stays on the node that is returned."""
        self.catch_up()
        path = self.add_pod(pod)

        def decided():
            found = self.plane.call("GET", path)
            return ("nodeName" in found["spec"] or why_waiting(found)) and found

        node = eventually(decided, "a verdict")["spec"].get("nodeName")
        if not node:
            self.plane.call("DELETE", path)
        return node


class Autoscaler:
    def __init__(self, cluster, judge, groups):
        """`groups` has, by name, a function that makes a started node of a given name."""
        self.cluster, self.judge, self.groups = cluster, judge, groups
        self.numbers = itertools.count()
        self.bought = []  # The group of each node so far.
        self.upcoming = {}  # The groups of the nodes that have not started, by name.
        self.out_of_stock = set()

    def started_node(self, group, name):
        made = self.groups[group](name)
        made["metadata"]["labels"] |= {POOL: group, "kubernetes.io/hostname": name}
        return made

    def template_of(self, group, nodes, name):
        ready = [one for one in nodes if one["metadata"]["labels"].get(POOL) == group]
        ready = [one for one in ready if one["status"]["allocatable"].get(GPU, "0") != "0"]
        made = renamed(ready[0] if ready else self.started_node(group, name), name)
        taints = made["spec"]["taints"]
        made["spec"]["taints"] = [one for one in taints if not one["key"].startswith(LEFT_OUT)]
        return made

    def pending_pods(self, pods):
        return [
            one
            for one in pods
            if why_waiting(one).startswith("Unschedulable")
            and "nominatedNodeName" not in one["status"]
        ]

    def load(self):
        nodes = self.cluster.call("GET", NODES)["items"]
        nodes = [one for one in nodes if STARTUP_TAINT not in taints_of(one)]
        pods = self.cluster.call("GET", "/api/v1/pods")["items"]
        self.judge.clear()
        self.judge.plane.create(*(renamed(one, one["metadata"]["name"]) for one in nodes))
        for name, group in self.upcoming.items():
            self.judge.plane.create(self.template_of(group, nodes, name))
        for one in pods:
            if "nodeName" in one["spec"]:
                self.judge.add_pod(one)
        return nodes, pods

    def buy_for(self, pod, nodes):
        """Returns whether the pod has a node now."""
        if self.judge.place(pod):
            return True
        for group in sorted(set(self.groups) - self.out_of_stock):
            name = f"{group}-{next(self.numbers)}"
            self.judge.plane.create(self.template_of(group, nodes, name))
            if self.judge.place(pod):
                self.upcoming[name] = group
                self.bought.append(group)
                return True
            self.judge.plane.call("DELETE", f"{NODES}/{name}")
        return False

    def scan(self):
        nodes, pods = self.load()
        for one in self.pending_pods(pods):
            self.buy_for(one, nodes)

    def serve_requests(self):
        """Provisioned is set when the nodes are bought, before they are ready."""
        nodes, _ = self.load()
        for request in self.cluster.call("GET", REQUESTS)["items"]:
            if "status" in request:
                continue
            is_provisioned = True
            for pod_set in request["spec"]["podSets"]:
                name = pod_set["podTemplateRef"]["name"]
                path = f"/api/v1/namespaces/kerf-system/podtemplates/{name}"
                pod = self.cluster.call("GET", path)["template"]
                pod["metadata"]["namespace"] = "kerf-system"
                for _ in range(pod_set["count"]):
                    is_provisioned = is_provisioned and self.buy_for(pod, nodes)
            condition = {
                "type": "Provisioned",
                "status": str(is_provisioned),
                "message": "As told.",
            }
            request["status"] = {"conditions": [condition]}
            self.cluster.call("PUT", f"{REQUESTS}/{request['metadata']['name']}", request)

    def join(self, name):
        """The kubelet registers the node. Its agent does not run yet."""
        made = copy.deepcopy(self.started_node(self.upcoming[name], name))
        labels = {POOL: self.upcoming[name], "kubernetes.io/hostname": name}
        made["metadata"] = {"name": name, "labels": labels}
        host = {key: made["status"]["capacity"][key] for key in ("cpu", "memory", "pods")}
        made["status"]["capacity"] = host
        made["spec"] = {"taints": [{"key": STARTUP_TAINT, "effect": "NoSchedule"}]}
        self.cluster.create(made)

    def start_agent(self, name):
        made = self.started_node(self.upcoming.pop(name), name)
        self.cluster.call("PATCH", f"{NODES}/{name}", {"metadata": made["metadata"]})
        amounts = made["status"]["capacity"]
        status = {"status": {"capacity": amounts, "allocatable": amounts}}
        self.cluster.call("PATCH", f"{NODES}/{name}/status", status)

    def deliver(self, count=None):
        for name in list(self.upcoming)[:count]:
            self.join(name)
            self.start_agent(name)

    def removable_nodes(self):
        pods = self.cluster.pods().values()

        def is_removable(node):
            name = node["metadata"]["name"]
            on_it = [one for one in pods if one["spec"].get("nodeName") == name]
            limits = [one["spec"]["containers"][0]["resources"].get("limits", {}) for one in on_it]
            used = sum(int(one.get(GPU, 0)) for one in limits)
            notes = node["metadata"].get("annotations", {})
            is_disabled = notes.get("cluster-autoscaler.kubernetes.io/scale-down-disabled")
            return 2 * used <= int(node["status"]["capacity"][GPU]) and is_disabled != "true"

        nodes = self.cluster.call("GET", NODES)["items"]
        return [one["metadata"]["name"] for one in nodes if is_removable(one)]
