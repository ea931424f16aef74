"""Random small clusters, each with one pod to place, for comparing two schedulers.

All cases live on one API server. A taint, namespaces and label keys of its own keep each apart.
Every round has its own copy of the pod and of its storage, since placing a pod binds its claims.
"""

import copy
import random

ROUNDS = ("kerf", "stock", "kerf-there", "stock-there")
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
STORAGE = "storage.k8s.io/v1"
ZONE = "topology.kubernetes.io/zone"


def made(kind, name, api="v1", **metadata):
    return {"apiVersion": api, "kind": kind, "metadata": {"name": name, **metadata}}


class Case:
    def __init__(self, number):
        self.random = random.Random(number)
        self.name = f"case-{number}"
        self.keys = [f"{self.name}/zone", f"{self.name}/host"]
        self.driver = f"{self.name}.csi.test"
        self.node_names = [f"{self.name}-{i}" for i in range(self.random.randint(1, 4))]
        self.kinds = set()  # Of the constraints that its pod has.
        self.namespaces = [
            made("Namespace", name, labels={"team": self.any("a", "b")})
            for name in (self.name, f"{self.name}-other")
        ]
        self.objects = [self.node(i) for i in range(len(self.node_names))]
        self.residents = [self.resident(i) for i in range(self.random.randint(0, 5))]
        self.probes = self.make_probes()

    def any(self, *choices):
        return self.random.choice(choices)

    def maybe(self, chance, kind=None):
        taken = self.random.random() < chance
        if taken and kind:
            self.kinds.add(kind)
        return taken

    def node(self, number):
        name = self.node_names[number]
        labels = {self.keys[1]: name, "size": self.any("1", "2", "3", "big")}
        if self.maybe(0.85):
            labels[self.keys[0]] = self.any("x", "y")
        if self.maybe(0.6):
            labels[ZONE] = self.any("east", "west")
        taints = [{"key": self.name, "effect": "NoSchedule"}]
        if self.maybe(0.2):
            effect = self.any("NoSchedule", "NoExecute", "PreferNoSchedule")
            taints.append({"key": "team", "value": self.any("a", "b"), "effect": effect})
        if cordoned := self.maybe(0.08):
            taints.append({"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"})
        capacity = {
            "cpu": self.any("6", "8"),
            "memory": self.any("6Gi", "16Gi"),
            "pods": self.any("2", "4", "9", "9"),
            "ephemeral-storage": self.any("2Gi", "9Gi"),
            "hugepages-2Mi": self.any("0", "8Mi"),
            "example.com/widget": self.any("0", "2", "3"),
            "nvidia.com/gpu": self.any("0", "2", "4"),
            f"example.com/node-{number}": "1",  # Asking for it pins a pod, and changes no domain.
        }
        spec = {"taints": taints, "unschedulable": cordoned}
        return made("Node", name, labels=labels) | {"spec": spec, "status": {"capacity": capacity}}

    def container(self, name, chance, note):
        limits = {
            "cpu": self.any("100m", "500m", "1", "3"),
            "memory": self.any("64Mi", "1Gi", "3Gi"),
        }
        for resource, amounts in (
            ("ephemeral-storage", ("1Gi", "3Gi")),
            ("hugepages-2Mi", ("2Mi", "6Mi")),
            ("example.com/widget", ("1", "2")),
            ("nvidia.com/gpu", ("1", "2")),
        ):
            if self.maybe(chance, note(resource)):
                limits[resource] = self.any(*amounts)
        container = {"name": name, "image": "none", "resources": {"limits": limits}}
        if name == "main" and self.maybe(0.25, note("port")):
            port = {"containerPort": 80, "hostPort": 80, "protocol": self.any("TCP", "TCP", "UDP")}
            container["ports"] = [
                port | self.any({}, {"hostIP": "10.0.0.1"}, {"hostIP": "10.0.0.2"})
            ]
        return container

    def selector(self):
        expression = {
            "key": "app",
            "operator": self.any("In", "NotIn"),
            "values": [self.any("p", "q")],
        }
        return self.any(
            {"matchLabels": {"app": self.any("p", "q")}},
            {"matchLabels": {"app": self.any("p", "q")}},
            {"matchExpressions": [expression]},
            {"matchExpressions": [{"key": "app", "operator": self.any("Exists", "DoesNotExist")}]},
            {},
        )

    def pod_term(self):
        scope = self.any(
            {},
            {},
            {"namespaces": [f"{self.name}-other"]},
            {"namespaceSelector": {}},
            {"namespaceSelector": {"matchLabels": {"team": "a"}}},
            {"matchLabelKeys": ["version"]},
            {"mismatchLabelKeys": ["version"]},
        )
        return {"topologyKey": self.any(*self.keys), "labelSelector": self.selector(), **scope}

    def pod(self, name, namespace, note):
        spec = {"containers": [self.container("main", 0.1, note)], "affinity": {}}
        if self.maybe(0.15, note("init container")):
            spec["initContainers"] = [self.container("init", 0.1, note)]
        if self.maybe(0.15, note("sidecar")):
            sidecar = self.container("sidecar", 0.05, note) | {"restartPolicy": "Always"}
            spec.setdefault("initContainers", []).insert(self.any(0, 1), sidecar)
        if self.maybe(0.1, note("overhead")):
            spec["runtimeClassName"] = "heavy"
        if len(spec) == 2 and self.maybe(0.1, note("pod-level resources")):
            spec["resources"] = {"requests": {"cpu": self.any("3", "7")}, "limits": {"cpu": "9"}}
        if self.maybe(0.2, note("anti-affinity")):
            spec["affinity"]["podAntiAffinity"] = {REQUIRED: [self.pod_term()]}
        if self.maybe(0.15, note("disk")):
            disk = {"targetPortal": "10.0.0.9", "iqn": "iqn.2001-04.com.example:disk", "lun": 0}
            spec["volumes"] = [{"name": "disk", "iscsi": disk | {"readOnly": self.maybe(0.5)}}]
        labels = {"version": self.any("1", "2")} | self.any(
            {"app": "p"}, {"app": "p"}, {"app": "q"}, {}
        )
        return made("Pod", name, namespace=namespace, labels=labels) | {"spec": spec}

    def resident(self, number):
        namespace = self.any(self.name, self.name, f"{self.name}-other")
        pod = self.pod(f"resident-{number}", namespace, lambda kind: None)
        pod["spec"]["nodeName"] = self.any(*self.node_names)
        pod["fate"] = self.any(*["running"] * 7, "terminating", "finished", "resizing")
        if namespace == self.name and self.maybe(0.3):
            self.add_bound_claim(
                pod, f"held-{number}", self.any("ReadWriteOnce", "ReadWriteOncePod"), {}
            )
        return pod

    def node_term(self):
        return self.any(
            {
                "matchExpressions": [
                    {"key": self.keys[0], "operator": self.any("In", "NotIn"), "values": ["x"]}
                ]
            },
            {
                "matchExpressions": [
                    {"key": "size", "operator": self.any("Gt", "Lt"), "values": ["2"]}
                ]
            },
            {"matchExpressions": [{"key": ZONE, "operator": self.any("Exists", "DoesNotExist")}]},
        )

    def spread_rule(self, key):
        rule = {"topologyKey": key, "maxSkew": self.any(1, 1, 2), "labelSelector": self.selector()}
        rule["whenUnsatisfiable"] = self.any("DoNotSchedule", "DoNotSchedule", "ScheduleAnyway")
        if rule["whenUnsatisfiable"] == "DoNotSchedule" and self.maybe(0.3):
            rule["minDomains"] = self.any(2, 3)
        rule["nodeAffinityPolicy"] = self.any("Honor", "Ignore")
        rule["nodeTaintsPolicy"] = self.any("Honor", "Ignore")
        return rule

    def make_probes(self):
        pod = self.pod("probe", self.name, lambda kind: kind)
        spec = pod["spec"]
        spec["tolerations"] = [{"key": self.name, "operator": "Exists"}]
        if self.maybe(0.4, "toleration"):
            toleration = self.any(
                {"value": "a"},
                {"operator": "Exists"},
                {"operator": "Exists", "effect": "NoExecute"},
            )
            spec["tolerations"].append({"key": "team", **toleration})
        if self.maybe(0.15, "node selector"):
            spec["nodeSelector"] = {self.keys[0]: self.any("x", "y")}
        if self.maybe(0.2, "node affinity"):
            by_name = {
                "key": "metadata.name",
                "operator": "In",
                "values": [self.any(*self.node_names)],
            }
            terms = [
                self.node_term(),
                *self.any([], [self.node_term()], [{"matchFields": [by_name]}]),
            ]
            spec["affinity"]["nodeAffinity"] = {REQUIRED: {"nodeSelectorTerms": terms}}
        if self.maybe(0.2, "affinity"):
            spec["affinity"]["podAffinity"] = {
                REQUIRED: [self.pod_term() for _ in range(self.any(1, 1, 2))]
            }
        if self.maybe(0.35, "spread"):
            keys = self.random.sample(self.keys, self.any(1, 1, 2))
            spec["topologySpreadConstraints"] = [self.spread_rule(key) for key in keys]
        if self.maybe(0.5, "attach limit"):
            for name in self.node_names:
                driver = {
                    "name": self.driver,
                    "nodeID": name,
                    "allocatable": {"count": self.any(0, 1, 1, 2)},
                }
                self.objects.append(
                    made("CSINode", name, STORAGE) | {"spec": {"drivers": [driver]}}
                )
        held = [
            one["metadata"]["name"]
            for one in self.objects
            if one["kind"] == "PersistentVolumeClaim"
        ]
        if held and self.maybe(0.3, "shared claim"):
            use_claim(pod, self.any(*held))
        if self.maybe(0.2, "bound claim"):
            place = self.any(
                {"affinity": self.node_term()}, {"zone": self.any("east", "west", "east__west")}
            )
            self.add_bound_claim(pod, "own", "ReadWriteOnce", place)
        if self.maybe(0.02, "missing claim"):
            use_claim(pod, "missing")
        probes = {name: copy.deepcopy(pod) for name in ROUNDS}
        if self.maybe(0.25, "waiting claim"):
            state = self.random.getstate()
            for name, probe in probes.items():
                self.random.setstate(state)
                self.add_waiting_claims(probe, f"{self.name}-{name}")
        return probes

    def volume(self, name, spec, place):
        volume = made(
            "PersistentVolume", name, labels={ZONE: place["zone"]} if "zone" in place else {}
        )
        volume["spec"] = spec | {"csi": {"driver": self.driver, "volumeHandle": name}}
        if "affinity" in place:
            volume["spec"]["nodeAffinity"] = {
                "required": {"nodeSelectorTerms": [place["affinity"]]}
            }
        return volume

    def add_bound_claim(self, pod, name, mode, place):
        volume = f"{self.name}-{name}"
        common = {"accessModes": [mode], "storageClassName": ""}
        reference = {"namespace": self.name, "name": name}
        spec = common | {"capacity": {"storage": "1Gi"}, "claimRef": reference}
        claim = made(
            "PersistentVolumeClaim",
            name,
            namespace=self.name,
            annotations={"pv.kubernetes.io/bind-completed": "yes"},
        )
        claim["spec"] = common | {
            "volumeName": volume,
            "resources": {"requests": {"storage": "1Gi"}},
        }
        self.objects += [self.volume(volume, spec, place), claim]
        use_claim(pod, name)

    def add_waiting_claims(self, pod, name):
        storage_class = made("StorageClass", name, STORAGE) | {
            "provisioner": self.any(self.driver, self.driver, "kubernetes.io/no-provisioner"),
            "volumeBindingMode": self.any(*["WaitForFirstConsumer"] * 9, "Immediate"),
        }
        if self.maybe(0.4):
            zones = {"key": self.keys[0], "values": [self.any("x", "y")]}
            storage_class["allowedTopologies"] = [{"matchLabelExpressions": [zones]}]
        self.objects.append(storage_class)
        if self.maybe(0.4, "storage capacity"):
            if name.endswith(ROUNDS[0]):
                self.objects.append(
                    made("CSIDriver", self.driver, STORAGE) | {"spec": {"storageCapacity": True}}
                )
            room = {
                "capacity": self.any("1Gi", "9Gi"),
                "nodeTopology": self.any({}, {"matchLabels": {self.keys[0]: "x"}}),
            }
            self.objects.append(
                made("CSIStorageCapacity", name, STORAGE, namespace=self.name)
                | room
                | {"storageClassName": name}
            )
        for i in range(self.any(0, 1, 2)):
            spec = {"storageClassName": name, "capacity": {"storage": self.any("1Gi", "4Gi")}}
            spec["accessModes"] = [self.any("ReadWriteOnce", "ReadWriteOnce", "ReadOnlyMany")]
            self.objects.append(
                self.volume(f"{name}-{i}", spec, self.any({}, {"affinity": self.node_term()}))
            )
        for i in range(self.any(1, 1, 2)):
            claim = made("PersistentVolumeClaim", f"{name}-{i}", namespace=self.name)
            claim["spec"] = {"storageClassName": name, "accessModes": ["ReadWriteOnce"]}
            claim["spec"]["resources"] = {"requests": {"storage": ("1Gi", "2Gi")[i]}}
            self.objects.append(claim)
            use_claim(pod, f"{name}-{i}")

    def probe(self, round_name, node=None):
        pod = self.probes[round_name]
        pod["metadata"]["name"] = round_name
        pod["metadata"]["labels"]["probe"] = "yes"
        pod["spec"]["schedulerName"] = "kerf" if "kerf" in round_name else "default-scheduler"
        if node:
            pin = f"example.com/node-{self.node_names.index(node)}"
            pod["spec"]["containers"][0]["resources"]["limits"][pin] = "1"
        return pod


def use_claim(pod, name):
    volumes = pod["spec"].setdefault("volumes", [])
    volumes.append({"name": f"volume-{len(volumes)}", "persistentVolumeClaim": {"claimName": name}})
