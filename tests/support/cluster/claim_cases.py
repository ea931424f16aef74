"""Random nodes, slices and claims, each case with one pod to place, for comparing two schedulers.

All cases live on one API server. A node label, pools and a fabric of its own keep each apart.

They stay clear of what kube-scheduler 1.34 gets wrong, or decides by the order of its search:

- With consumable capacity on, it holds a request's n-th device also against the capacity of the
  n-th device of its slice, and crashes if the slice is shorter. So no count exceeds the smallest of
  several slices, capacity is asked only of slices of like devices, and shared devices either have a
  slice each or keep the first ones of their slice free.
- It gives one shared device twice to a request for two, and leaves a full one out of "All".
- For distinctAttribute it compares devices, not values, and only each request's last. So that names
  an attribute which no two devices share, and covers requests for one device.
- It keeps the counters of a device that a taint or a constraint then rules out.
- "All" goes wrong in any alternative but the first.
- An error on one node ends the attempt on all: a selector that fails, or "All" against a constraint
  or an incomplete pool. So a selector fails on every device or none, and never in an alternative.
- Admin access takes counters and capacity, and keeps a device from the pod's later requests.
"""

import json
import operator
import random
import re
from collections import namedtuple

from support.cluster import claims
from support.cluster.claims import KERF_DRIVER, NVIDIA_DRIVER, PCIE_ROOT, Version
from support.cluster.objects import pod

NIC_DRIVER = "nic.example.com"
CARDS = (claims.T4, claims.RTX_3070, claims.A100, claims.L4, claims.H100)
RELATIONS = {"<": operator.lt, "==": operator.eq, ">=": operator.ge, "!=": operator.ne}
UNITS = {
    "": 1,
    "k": 10**3,
    "M": 10**6,
    "G": 10**9,
    "Ki": 2**10,
    "Mi": 2**20,
    "Gi": 2**30,
}
# Name, GiB, and the first and the number of the four memory slices that it takes.
PROFILES = [("1g.10gb", 10, first, 1) for first in range(4)]
PROFILES += [("2g.20gb", 20, 0, 2), ("2g.20gb", 20, 2, 2), ("4g.40gb", 40, 0, 4)]

# An allocated claim, with the node of the pod that it is reserved for.
Resident = namedtuple("Resident", "claim node allocation")


def amount(quantity):
    number, unit = re.fullmatch(r"(\d+)(\w*)", quantity).groups()
    return int(number) * UNITS[unit]


def version(text):
    return tuple(map(int, text.split(".")))


class Device:
    """A device of a slice. `device[name]` is the value of an attribute, or None."""

    def __init__(self, slice_spec, spec):
        self.slice, self.spec, self.driver = slice_spec, spec, slice_spec["driver"]
        self.key = (self.driver, slice_spec["pool"]["name"], spec["name"])
        self.shared = spec.get("allowMultipleAllocations", False)
        self.reach = spec if slice_spec.get("perDeviceNodeSelection") else slice_spec

    def __getitem__(self, name):
        attribute = self.spec["attributes"].get(name.removeprefix(f"{self.driver}/"), {})
        return next(iter(attribute.values()), None)

    def has(self, capacity):
        return amount(self.spec["capacity"][capacity]["value"])


class Selectors:
    """Makes CEL expressions, and keeps what each means as a predicate of a Device."""

    def __init__(self, source):
        self.random = source
        self.meanings = {}

    def any(self, *choices):
        return self.random.choice(choices)

    def known(self, expression, meaning):
        self.meanings[expression] = meaning
        return expression

    def of_driver(self, driver, **wanted):
        terms = [f"device.driver == '{driver}'"]
        terms += [f"device.attributes['{driver}'].{key} == '{one}'" for key, one in wanted.items()]
        return self.known(
            " && ".join(terms),
            lambda d: d.driver == driver and all(d[key] == one for key, one in wanted.items()),
        )

    def failing(self, driver):
        own = f"device.attributes['{driver}']"
        expression = self.any(
            f"{own}.absent == 1",
            f"!({own}.uuid > 1)",
            f"{own}.uuid",
            f"int({own}.uuid) != 0",
            f"1 / (size({own}.uuid) * 0) != 7",
            f"device.capacity['{driver}'].absent.isLessThan(quantity('1'))",
        )
        return self.known(expression, lambda d: False)

    def some(self, driver):
        (left, first), (right, second), (other, third) = (self.term(driver) for _ in range(3))
        return self.known(
            *self.any(
                (left, first),
                (left, first),
                (f"!({left})", lambda d: not first(d)),
                (f"({left}) || ({right})", lambda d: first(d) or second(d)),
                (f"({left}) || ({right})", lambda d: first(d) or second(d)),
                (f"({left}) && !({right})", lambda d: first(d) and not second(d)),
                (
                    f"({left}) ? ({right}) : ({other})",
                    lambda d: second(d) if first(d) else third(d),
                ),
            )
        )

    def term(self, driver):
        own = f"device.attributes['{driver}']"
        sign = self.any(*RELATIONS)
        holds = RELATIONS[sign]
        root = self.any("pci0000:00", "pci0000:01")
        standard = "device.attributes['resource.kubernetes.io']"
        terms = [
            (f"{standard}.?pcieRoot.orValue('') == '{root}'", lambda d: d[PCIE_ROOT] == root),
            (f"'pcieRoot' in {standard}", lambda d: d[PCIE_ROOT] is not None),
            (f"has({own}.numaNode)", lambda d: d["numaNode"] is not None),
            (f"{own}[?'index'].orValue(1) {sign} 1", lambda d: holds(index_or_one(d), 1)),
            ("!device.allowMultipleAllocations", lambda d: not d.shared),
        ]
        more = self.nic_terms if driver == NIC_DRIVER else self.gpu_terms
        return self.any(*terms, *more(own, f"device.capacity['{driver}']", sign, holds))

    def nic_terms(self, own, capacity, sign, holds):
        return [
            (f"{own}.rdma", lambda d: d["rdma"]),
            (f"{own}.speed {sign} 100", lambda d: holds(d["speed"], 100)),
            (f"double({own}.speed) / 8.0 > 12.4", lambda d: d["speed"] >= 100),
            (f"{own}.firmware.minor() {sign} 10", lambda d: holds(version(d["firmware"])[1], 10)),
            (
                f"{capacity}.bandwidth.asInteger() {sign} {own}.speed * 1000000000",
                lambda d: holds(d.has("bandwidth"), d["speed"] * 10**9),
            ),
        ]

    def gpu_terms(self, own, capacity, sign, holds):
        size = self.any("8Gi", "15360Mi", "16G", "20Gi", "40Gi")
        level = self.any("7.5.0", "8.0.0", "8.6.0", "8.10.0")
        word = self.any("a100", "t4", "rtx", "nvidia", "0")
        kinds = self.random.sample(["Ampere", "Turing", "Hopper", "Ada Lovelace"], 2)
        name, capability = f"{own}.productName", f"{own}.cudaComputeCapability"
        return [
            (
                f"{capacity}.memory.compareTo(quantity('{size}')) {sign} 0",
                lambda d: holds(d.has("memory"), amount(size)),
            ),
            (
                f"{capacity}.memory.isGreaterThan(quantity('{size}'))",
                lambda d: d.has("memory") > amount(size),
            ),
            (
                f"{capacity}.memory.add(quantity('1Gi')).isLessThan(quantity('{size}'))",
                lambda d: d.has("memory") + 2**30 < amount(size),
            ),
            (
                f"{capability}.compareTo(semver('{level}')) {sign} 0",
                lambda d: holds(version(d["cudaComputeCapability"]), version(level)),
            ),
            (
                f"{capability}.major() {sign} 8",
                lambda d: holds(version(d["cudaComputeCapability"])[0], 8),
            ),
            (
                f"{name}.lowerAscii().matches('^.*{word}.*$')",
                lambda d: word in d["productName"].lower(),
            ),
            (f"{name}.contains('{word.upper()}')", lambda d: word.upper() in d["productName"]),
            (f"{name}.startsWith('NVIDIA')", lambda d: d["productName"].startswith("NVIDIA")),
            (
                f"{name}.split(' ').size() {sign} 2",
                lambda d: holds(len(d["productName"].split()), 2),
            ),
            (f"{own}.architecture in {kinds}", lambda d: d["architecture"] in kinds),
            (f"{kinds}.all(k, k != {own}.architecture)", lambda d: d["architecture"] not in kinds),
            (
                f"['-0', '-2'].exists(end, {own}.uuid.endsWith(end))",
                lambda d: d["uuid"].endswith(("-0", "-2")),
            ),
            (
                f"{kinds}.filter(k, k == {own}.architecture).map(k, size(k)) == [6]",
                lambda d: d["architecture"] in kinds and len(d["architecture"]) == 6,
            ),
            (
                f"cel.bind(g, {own}, has(g.model) && g.model != '3070' && g.index % 2 == 0)",
                lambda d: d["model"] not in (None, "3070") and d["index"] % 2 == 0,
            ),
        ]


def index_or_one(device):
    return 1 if device["index"] is None else device["index"]


class Case:
    def __init__(self, number):
        self.random = random.Random(number)
        self.selectors = Selectors(self.random)
        self.any = self.selectors.any
        self.name = f"case-{number}"
        self.kinds = set()  # Of what it tries.
        self.nodes, self.slices, self.residents = [], [], []
        self.holders = []  # Device-plugin pods, each with its node and GPU.
        self.classes = {}
        self.claims = []  # The pod's, but for those that are allocated already.
        self.reused = []
        self.wanted_labels = {"case": self.name}
        stories = {
            self.whole_gpus: 9,
            self.gpus_and_nics: 5,
            self.partitions: 3,
            self.shares_of_a_slice: 2,
            self.shares: 5,
            self.admin_access: 1.5,
            self.reused_claim: 2,
            self.incomplete_pool: 1,
        }
        (story,) = self.random.choices(list(stories), stories.values())
        self.kinds.add(story.__name__)
        story()

    def objects(self):
        return [*self.nodes, *self.slices, *self.classes.values(), *self.claims]

    def pod(self, scheduler):
        names = [claim["metadata"]["name"] for claim in self.reused + self.claims]
        return claims.claiming_pod(
            self.name, *names, schedulerName=scheduler, nodeSelector=self.wanted_labels
        )

    def maybe(self, chance, kind=None):
        taken = self.random.random() < chance
        if taken and kind:
            self.kinds.add(kind)
        return taken

    # What there is.

    def node_names(self):
        return [f"{self.name}-{number}" for number in range(self.any(1, 1, 2, 3))]

    def add_node(self, node):
        name = node["metadata"]["name"]
        rack = f"{self.name}-{self.any('a', 'b')}"
        node["metadata"]["labels"] = {"case": self.name, "host": name, "rack": rack}
        self.nodes.append(node)

    def add_gpu_node(self, name, driver, alike=False, shares=False, sizes=(1, 2, 4, 4, 6)):
        """Returns its slice, of which no device is allocated or tainted yet."""
        self.kinds.add(driver)
        models = self.random.sample(CARDS, 1 if alike else 2)
        cards = [self.any(*models) for _ in range(self.any(*sizes))]
        if driver == KERF_DRIVER:
            node, one = claims.kerf_node(name, cards, shares, follows_pods=False)
            if self.maybe(0.3, "withheld GPU"):
                self.withhold(node, self.any(*one["spec"]["devices"])["attributes"])
        else:
            gpus = [claims.nvidia_gpu(name, index, card) for index, card in enumerate(cards)]
            node, one = claims.plain_node(name), claims.resource_slice(driver, name, gpus)
        self.add_node(node)
        self.slices.append(one)
        return one

    def withhold(self, node, attributes):
        if self.maybe(0.5):
            attributes["heldByPlugin"] = {"bool": True}
            name = node["metadata"]["name"]
            holder = pod(f"{name}-plugin", gpus=1, nodeName=name)
            self.holders.append((holder, name, attributes["uuid"]["string"]))
            return
        attributes["healthy"] = {"bool": False}
        notes = node["metadata"]["annotations"]
        inventory = json.loads(notes["kerf.dev/inventory"])
        inventory["gpus"][attributes["index"]["int"]]["healthy"] = False
        notes["kerf.dev/inventory"] = json.dumps(inventory)

    def add_stale_slice(self, current):
        """It has more GPUs than any node has now."""
        driver, name = current["spec"]["driver"], current["spec"]["nodeName"]
        make = claims.kerf_gpu if driver == KERF_DRIVER else claims.nvidia_gpu
        gpus = [make(name, index, self.any(*CARDS)) for index in range(8)]
        self.slices.append(claims.resource_slice(driver, name, gpus, generation=0))

    def nic(self, pool, number, **fields):
        speed = self.any(25, 100, 400)
        attributes = {
            "fabric": self.name,
            "uuid": f"NIC-{pool}-{number}",
            "speed": speed,
            "rdma": self.maybe(0.6),
            "firmware": Version(self.any("1.9.0", "1.10.2", "2.11.0")),
        }
        if self.maybe(0.85):
            attributes[PCIE_ROOT] = self.any("pci0000:00", "pci0000:01", "pci0000:02")
        bandwidth = fields.pop("bandwidth", f"{self.any(speed, 100)}G")
        return claims.device(f"nic-{number}", attributes, {"bandwidth": bandwidth}, **fields)

    def in_a_rack(self):
        rack = self.any(*self.nodes)["metadata"]["labels"]["rack"]
        term = {"matchExpressions": [{"key": "rack", "operator": "In", "values": [rack]}]}
        return {"nodeSelector": {"nodeSelectorTerms": [term]}}

    def add_nics(self):
        """Two in each slice."""
        names = [node["metadata"]["name"] for node in self.nodes]
        pools = {name: {} for name in names if self.maybe(0.6, "local NICs")}
        if self.maybe(0.45, "nodeSelector"):
            pools[f"{self.name}-rack"] = self.in_a_rack()
        if self.maybe(0.25, "allNodes"):
            pools[f"{self.name}-all"] = {"allNodes": True}
        if self.maybe(0.2, "perDeviceNodeSelection"):
            pools[f"{self.name}-each"] = {"perDeviceNodeSelection": True}
        for pool, reach in pools.items():
            parts = 2 if self.maybe(0.2, "pool of two slices") else 1
            for part in range(parts):
                nics = [self.nic(pool, 2 * part + number) for number in range(2)]
                if "perDeviceNodeSelection" in reach:
                    for nic in nics:
                        nic |= self.any({"nodeName": self.any(*names)}, self.in_a_rack())
                one = claims.resource_slice(NIC_DRIVER, pool, nics, part, parts, **reach)
                self.slices.append(one)
                if not reach:
                    self.occupy(one, 0.2)

    def taint(self, one):
        for device in one["spec"]["devices"]:
            if self.maybe(0.6, "taint"):
                effect = self.any("NoSchedule", "NoExecute")
                device["taints"] = [{"key": "worn", "value": self.any("a", "b"), "effect": effect}]

    def add_resident(self, one, device, admin=False, consumed=None):
        driver, node = one["spec"]["driver"], one["spec"]["nodeName"]
        fields = {"adminAccess": True} if admin else {}
        request = claims.request("held", self.class_of(driver, True), capacity=consumed, **fields)
        result = {"request": "held", "driver": driver, "pool": node, "device": device["name"]}
        if consumed:
            share = f"00000000-0000-4000-8000-{self.random.getrandbits(48):012x}"
            fields = {"shareID": share, "consumedCapacity": consumed}
        allocation = {
            "devices": {"results": [result | fields]},
            "nodeSelector": claims.only_node(node),
        }
        claim = claims.claim(f"{self.name}-held-{len(self.residents)}", request)
        self.residents.append(Resident(claim, node, allocation))

    def occupy(self, one, chance):
        for device in one["spec"]["devices"]:
            if self.maybe(chance, "allocated device"):
                self.add_resident(one, device)
            elif self.maybe(0.04, "device under admin access"):
                self.add_resident(one, device, admin=True)

    def occupy_partly(self, one, device):
        """With at most two shares, each of at most a half."""
        halves = {
            "milli": ("250", "400", "500"),
            "memory": ("1Gi", "4Gi"),
            "bandwidth": ("10G", "50G"),
        }
        for _ in range(self.any(0, 1, 2, 2)):
            self.kinds.add("allocated share")
            consumed = {name: self.any(*halves[name]) for name in device["capacity"]}
            self.add_resident(one, device, consumed=consumed)

    # What is asked for.

    def class_of(self, driver, plain=False):
        selectors, config = [], []
        if driver == KERF_DRIVER:
            selectors.append(self.selectors.known(claims.KERF_SELECTOR, is_offered_by_kerf))
        else:
            wanted = {"fabric": self.name} if driver == NIC_DRIVER else {}
            selectors.append(self.selectors.of_driver(driver, **wanted))
        name = f"{self.name}.{driver}"
        if not plain and self.maybe(0.25, "class config"):
            name = f"{len(self.classes)}.{name}"
            config = [claims.opaque(driver, origin=name, step=n) for n in range(self.any(1, 2))]
            if self.maybe(0.4, "class selector"):
                selectors.append(self.selectors.some(driver))
        self.classes[name] = claims.device_class(name, *selectors, config=config)
        return name

    def request(self, name, driver, counts, picky=0.5, selectors=(), **fields):
        selectors = list(selectors)
        while len(selectors) < 2 and self.maybe(picky / (1 + 2 * len(selectors)), "selector"):
            selectors.append(self.selectors.some(driver))
        if "taint" in self.kinds and self.maybe(0.6, "toleration"):
            toleration = self.any(
                {"operator": "Exists"},
                {"key": "worn", "operator": "Exists", "effect": "NoSchedule"},
                {"key": "worn", "operator": "Equal", "value": "a"},
                {"key": "other", "operator": "Exists"},
            )
            fields["tolerations"] = [toleration]
        count = self.any(*counts)
        self.kinds.add("All" if count == "All" else "count")
        return claims.request(name, self.class_of(driver), count, selectors, **fields)

    def gpu_request(self, name, driver, counts, **fields):
        if self.maybe(0.25, "firstAvailable"):
            exact = [count for count in counts if count != "All"]
            choices = [self.request("best", driver, counts, 0.8, **fields)]
            choices += [self.request(f"or-{n}", driver, exact) for n in range(self.any(1, 2))]
            return claims.first_available(name, *choices)
        if self.maybe(0.12, "failing selector"):
            fields["selectors"] = [self.selectors.failing(driver)]
        return self.request(name, driver, counts, **fields)

    def add_claims(self, requests, constraints=()):
        groups = [requests]
        if len(requests) > 1 and not constraints and self.maybe(0.6, "two claims"):
            groups = [requests[:1], requests[1:]]
        for group in groups:
            config = []
            if self.maybe(0.3, "claim config"):
                names = [name for request in group for name in names_of(request)]
                config = [
                    claims.opaque(KERF_DRIVER, self.any([], [self.any(*names)]), step=step)
                    for step in range(2)
                ]
            name = f"{self.name}-{len(self.claims)}"
            self.claims.append(claims.claim(name, *group, constraints=constraints, config=config))

    # The stories.

    def whole_gpus(self):
        driver, alike = self.any(KERF_DRIVER, KERF_DRIVER, NVIDIA_DRIVER), self.maybe(0.25)
        tainted = self.maybe(0.25)
        for name in self.node_names():
            one = self.add_gpu_node(name, driver, alike)
            self.occupy(one, 0.2)
            if tainted:
                self.taint(one)
            if self.maybe(0.2, "stale slice"):
                self.add_stale_slice(one)
        fields = {}
        if alike and self.maybe(0.7, "capacity as a filter"):
            fields["capacity"] = {"memory": self.any("8Gi", "16Gi", "40Gi")}
        constrained = self.maybe(0.35, "matchAttribute")
        counts = (1, 2, 2, 3) if constrained else (1, 1, 2, 3, 4, "All", "All")
        requests = [self.gpu_request("a", driver, counts, **fields)]
        if self.maybe(0.4):
            requests.append(self.gpu_request("b", driver, (1, 1, 2)))
        constraints = []
        for _ in range(self.any(1, 1, 2) if constrained else 0):
            own = self.any("productName", "numaNode", "cudaComputeCapability", "healthy")
            covered = self.any([], [], [self.any(*names_of(requests[0]))])
            constraints.append(claims.matching(self.any(PCIE_ROOT, f"{driver}/{own}"), *covered))
        self.add_claims(requests, constraints)

    def gpus_and_nics(self):
        driver = self.any(KERF_DRIVER, NVIDIA_DRIVER)
        for name in self.node_names():
            self.occupy(self.add_gpu_node(name, driver, sizes=(2, 4)), 0.2)
        self.add_nics()
        requests = [self.request("nic", NIC_DRIVER, (1, 1, 2), 0.4)]
        if self.maybe(0.7):
            requests.insert(self.any(0, 1), self.request("gpu", driver, (1, 1, 2), 0.3))
        aligned = len(requests) == 2 and self.maybe(0.65, "matchAttribute across drivers")
        self.add_claims(requests, [claims.matching(PCIE_ROOT)] if aligned else [])

    def partitions(self):
        for name in self.node_names():
            self.add_node(claims.plain_node(name))
            devices = []
            for number, (profile, size, first, width) in enumerate(PROFILES):
                mig = claims.nvidia_gpu(name, number, claims.A100, type="mig", profile=profile)
                taken = {f"slice-{n}": 1 for n in range(first, first + width)}
                used = claims.counters(memory=f"{size}Gi", **taken)
                mig["capacity"]["memory"]["value"] = f"{size}Gi"
                devices.append(mig | {"consumesCounters": [{"counterSet": "a", "counters": used}]})
            every = {f"slice-{n}": 1 for n in range(4)}
            total = claims.counters(memory=self.any("40Gi", "40Gi", "30Gi"), **every)
            shared = [{"name": "a", "counters": total}]
            one = claims.resource_slice(NVIDIA_DRIVER, name, devices, sharedCounters=shared)
            self.slices.append(one)
            if self.maybe(0.6, "allocated partition"):
                self.add_resident(one, self.any(*devices[:-1]))
        requests = []
        for name in "abc"[: self.any(1, 2, 2, 3)]:
            profile = self.selectors.of_driver(NVIDIA_DRIVER, profile=self.any(*PROFILES)[0])
            requests.append(self.request(name, NVIDIA_DRIVER, (1, 1, 1, 2), 0.1, [profile]))
        self.add_claims(requests)

    def gpu_share(self):
        asked = {"milli": self.any(1, 100, 100, 250, 250, 500, 500, 600, 1000, 1001)}
        asked["memory"] = self.any("1", "1G", "1G", "4Gi", "4Gi", "7Gi", "20Gi")
        return {name: one for name, one in asked.items() if self.maybe(0.85)}

    def shares_of_a_slice(self):
        """All of a node's GPUs are in one slice, as the agent publishes them."""
        for name in self.node_names():
            one = self.add_gpu_node(name, KERF_DRIVER, alike=True, shares=True, sizes=(1, 3, 4))
            devices = one["spec"]["devices"]
            for device in devices[2:] or devices:
                self.occupy_partly(one, device)
        if "withheld GPU" not in self.kinds and self.maybe(0.25, "whole shared GPUs"):
            self.add_claims([claims.request("a", self.class_of(KERF_DRIVER, True), 2)])
            return
        index = self.any(0, 2, 2)
        steer = self.selectors.known(
            f"device.attributes['{KERF_DRIVER}'].index >= {index}", lambda d: d["index"] >= index
        )
        request = self.request("a", KERF_DRIVER, [1], 0.2, [steer], capacity=self.gpu_share())
        self.add_claims([request])

    def shares(self):
        """Each device has a slice to itself."""
        driver = self.any(KERF_DRIVER, NIC_DRIVER)
        for name in self.node_names():
            if driver == KERF_DRIVER:
                self.add_gpu_node(name, driver, shares=True, sizes=(1, 2, 4, 4))
                devices = self.slices.pop()["spec"]["devices"]
            else:
                self.add_node(claims.plain_node(name))
                devices = [self.shared_nic(name, number) for number in range(self.any(1, 2, 3))]
            for part, device in enumerate(devices):
                self.slices.append(
                    claims.resource_slice(driver, name, [device], part, len(devices))
                )
                self.occupy_partly(self.slices[-1], device)
        requests = []
        for name in "abc"[: self.any(1, 2, 2, 3)]:
            bandwidth = {"bandwidth": self.any("1G", "1G", "11G", "11G", "26G", "45G", "61G")}
            asked = self.gpu_share() if driver == KERF_DRIVER else self.any(*[bandwidth] * 4, {})
            requests.append(self.request(name, driver, [1], 0.1, capacity=asked))
        apart = len(requests) > 1 and self.maybe(0.5, "distinctAttribute")
        covered = self.any([], ["a", "b"])
        self.add_claims(requests, [claims.distinct(f"{driver}/uuid", *covered)] if apart else [])

    def shared_nic(self, pool, number):
        self.kinds.add("request policy")
        bandwidth = self.any(
            "100G",
            claims.consumable("100G", "10G", values=("10G", "25G", "50G")),
            claims.consumable("100G", "20G", min="10G", max="60G", step="10G"),
            claims.consumable("100G", "30G", min="15G"),
        )
        return self.nic(pool, number, bandwidth=bandwidth, allowMultipleAllocations=True)

    def admin_access(self):
        driver = self.any(KERF_DRIVER, NVIDIA_DRIVER)
        for name in self.node_names():
            self.occupy(self.add_gpu_node(name, driver, sizes=(1, 2, 4)), 0.7)
        self.add_claims([self.request("a", driver, (1, 2, 4, "All"), adminAccess=True)])

    def reused_claim(self):
        driver = self.any(KERF_DRIVER, NVIDIA_DRIVER)
        slices = [self.add_gpu_node(name, driver, sizes=(1, 2, 4)) for name in self.node_names()]
        self.add_resident(slices[0], slices[0]["spec"]["devices"][0])
        self.reused.append(self.residents[0].claim)
        if self.maybe(0.5):
            self.wanted_labels["host"] = self.nodes[-1]["metadata"]["name"]
        if self.maybe(0.5):
            self.add_claims([self.request("a", driver, (1, 2), 0.3)])

    def incomplete_pool(self):
        driver = self.any(KERF_DRIVER, NVIDIA_DRIVER)
        one = self.add_gpu_node(f"{self.name}-0", driver)
        one["spec"]["pool"]["resourceSliceCount"] = 2
        if self.maybe(0.5, "stale slice"):
            self.add_stale_slice(one)
        self.add_claims([self.request("a", driver, (1, 2, "All"), 0.2)])


def is_offered_by_kerf(device):
    return device.driver == KERF_DRIVER and device["healthy"] and not device["heldByPlugin"]


def alternatives(request):
    """By the names that results have, best first."""
    if "exactly" in request:
        return {request["name"]: request["exactly"]}
    return {f"{request['name']}/{one['name']}": one for one in request["firstAvailable"]}


def names_of(request):
    return sorted({request["name"], *alternatives(request)})
