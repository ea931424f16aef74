"""Kerf and the real kube-scheduler, on the same random claims and the same CEL expressions.

Each has a control plane to itself, so `-k stock` or `-k kerf` runs only that one.
"""

import functools
import itertools
import json
import os
from collections import Counter, namedtuple
from concurrent.futures import ThreadPoolExecutor

import pytest

from local_cluster.control_plane import NODES, PODS
from local_cluster.processes import eventually
from support.cluster import claims
from support.cluster.claim_cases import Case, Device, alternatives, amount
from support.cluster.claims import CLAIMS, NVIDIA_DRIVER, Version
from support.cluster.cluster_fixtures import running_cluster
from support.cluster.objects import why_waiting
from support.project import KERF

FIRST = int(os.environ.get("KERF_FIRST_CASE", 0))
GATES = ["DRAPartitionableDevices", "DRAConsumableCapacity", "DRADeviceTaints"]
SCHEDULERS = {"stock": "default-scheduler", "kerf": "kerf"}
each_scheduler = pytest.mark.parametrize("scheduler", SCHEDULERS)

# What each gives for the device of expression_objects(). GPU stands for its driver's attributes,
# EXT for those of another domain, and MEMORY for its 40Gi.
TABLE = r"""
true   device.driver == 'gpu.nvidia.com' && GPU.type == 'gpu'
true   GPU.productName.lowerAscii().matches('^.*a100.*$') && (GPU.index == 0 || GPU.index == 2)
true   MEMORY.isGreaterThan(quantity("10Gi"))
true   GPU.cudaComputeCapability.compareTo(semver('8.0.0')) >= 0
true   cel.bind(ext, EXT, ext.color == 'black' && ext.size == 'large')
true   device.attributes['resource.kubernetes.io'].pcieRoot == 'pci0000:01'
false  device.allowMultipleAllocations
error  GPU.profile == '1g.5gb'
false  GPU.type == 'mig' && GPU.profile == '1g.5gb'
false  GPU.profile == '1g.5gb' && GPU.type == 'mig'
true   GPU.profile == '1g.5gb' || GPU.type == 'gpu'
error  GPU.profile == '1g.5gb' || GPU.type == 'mig'
true   EXT.fast ? true : GPU.profile == ''
error  GPU.profile == '' ? true : true
true   EXT.fast
error  GPU.index
error  GPU.color == 'black'
false  has(GPU.pcieRoot)
false  has(device.attributes['absent.example.com'].color)
true   size(device.attributes['absent.example.com']) == 0
error  device.attributes['absent.example.com'].color == 'black'
false  'absent.example.com' in device.attributes
true   'color' in EXT && !('memory' in GPU)
true   size(device.attributes) == 3 && size(device.capacity) == 1
true   device.attributes.exists(domain, domain.endsWith('.example.com'))
true   GPU.?profile.orValue('none') == 'none'
true   GPU[?'index'].hasValue() && GPU.?index.value() == 2
error  GPU.?profile.value() == ''
true   GPU.?profile.or(EXT.?color).orValue('') == 'black'
true   GPU.?index.optMap(i, i + 1) == optional.of(3)
true   [?GPU.?profile, ?GPU.?type].size() == 1
false  optional.ofNonZeroValue('').hasValue()
false  GPU.index == '2'
true   GPU.index != '2'
error  GPU.index < '3'
true   GPU.index == 2.0 && GPU.index == 2u && GPU.index < 2.5
error  GPU.index + 1.0 == 3.0
true   type(GPU.index) in [int] && type(GPU.type) in [string]
true   -7 / GPU.index == -3 && -7 % GPU.index == -1
error  1 / (GPU.index - 2) == 0
true   1.0 / double(GPU.index - 2) > 1e308
error  9223372036854775807 + GPU.index > 0
error  uint(GPU.index) - 3u > 0u
true   int(2.9) == GPU.index && int('2') == GPU.index && string(GPU.index) == '2'
error  int(GPU.type) == 0
true   0x10 == 16 && 1 + 2 * 3 == 7 && !!true
true   MEMORY == quantity('40960Mi')
false  MEMORY == quantity('40G')
true   MEMORY.compareTo(quantity('43G')) == -1
false  MEMORY.isLessThan(quantity('40Gi'))
true   MEMORY.sub(quantity('39.5Gi')) == quantity('512Mi')
true   MEMORY.add(1).asInteger() == 42949672961
true   MEMORY.asApproximateFloat() > 4.29e10 && MEMORY.isInteger()
true   quantity('1e3') == quantity('1k') && quantity('0.1') == quantity('100m')
false  quantity('1500m').isInteger()
error  quantity('1500m').asInteger() == 1
false  isQuantity('1GB') || isQuantity('1K')
error  quantity(GPU.type).isInteger()
error  device.capacity['gpu.nvidia.com'].cores.isInteger()
true   GPU.cudaComputeCapability == semver('8.0.0')
error  GPU.cudaComputeCapability == '8.0.0'
true   GPU.driverVersion.major() == 580 && GPU.driverVersion.patch() == 6
true   GPU.driverVersion.isGreaterThan(semver('580.9.0'))
true   EXT.firmware.isLessThan(semver('1.2.3'))
true   EXT.firmware.isGreaterThan(semver('1.2.3-rc.9'))
true   EXT.firmware == semver('1.2.3-rc.10+other')
false  isSemver('8.0') || isSemver('v8.0.0') || isSemver('08.0.0')
true   semver('v8.0', true) == GPU.cudaComputeCapability
error  semver(GPU.type).major() == 0
error  GPU.type.major() == 0
true   GPU.productName.matches('A100') && !GPU.productName.matches('^A100')
true   GPU.productName.matches(r'(?i)^nvidia\s+[ah]\d{3}-')
error  GPU.productName.matches(GPU.type + '(')
true   GPU.productName.find('[0-9]+GB') == '40GB'
true   GPU.productName.findAll('[0-9]+') == ['100', '4', '40']
true   GPU.productName.split('-', 2)[1] == 'SXM4-40GB'
true   GPU.productName.indexOf('A') == 5 && GPU.productName.lastIndexOf('A') == 7
true   GPU.productName.substring(7, 11) == 'A100' && GPU.productName.charAt(0) == 'N'
error  GPU.type.substring(4) == ''
true   GPU.productName.replace('-', ' ', 1).upperAscii().endsWith(' SXM4-40GB')
true   size(EXT.place) == 6 && EXT.place.upperAscii() == 'ZüRICH'
true   size(bytes(EXT.place)) == 7
true   ' a\t'.trim() + "\x62\u0063" == '''abc''' && 'Z' < 'a'
true   '%s-%d'.format([string(GPU.type), int(GPU.index)]) == 'gpu-2'
true   GPU.type.split('').size() == 3
true   GPU.index in [1, 2] && !(GPU.type in ['mig', 'vfio'])
error  [1, 2][GPU.index] == 0
true   {'Ampere': 8, 'Hopper': 9}[GPU.architecture] == 8
error  {'Hopper': 9}[GPU.architecture] == 8
true   [0, 2].exists(n, GPU.index / n == 1)
false  [0, 1].all(n, GPU.index / n == 1)
error  [0, 2].all(n, GPU.index / n == 1)
error  [0, 2].exists_one(n, GPU.index / n == 1)
false  [2, 2].exists_one(n, n == GPU.index)
true   [1, 2, 3].map(n, n > 1, n * GPU.index) == [4, 6]
true   [1, 2, 3].filter(n, n > 3).all(n, false)
true   [3, 1, 2].min() == 1 && [3, 1, 2].sum() == 6 && ![3, 1, 2].isSorted()
true   sets.contains(['a', 'b'], ['b', 'b']) && !sets.intersects([1], [2])
true   EXT.exists(key, value, key == 'color' && value == 'black')
true   cel.bind(x, 1, cel.bind(x, x + 1, x == GPU.index))
true   cel.bind(unused, GPU.profile, true)
"""
EXPRESSIONS = [tuple(reversed(line.split(None, 1))) for line in TABLE.strip().splitlines()]
# For these, Kerf places neither pod and says why.
BEYOND_KERF = ("optMap(", "[?GPU", "ofNonZeroValue(", "bytes(", ".format(", "(key, value,")

# One device for one request. `asked` is the alternative that `name` names.
Pick = namedtuple("Pick", "claim name asked device")
Outcome = namedtuple("Outcome", "pods claims")


def name_of(one):
    return one["metadata"]["name"]


def reaches(reach, node):
    """`reach` is a slice, a device or an allocation. The cases have no other operator than In."""
    if "nodeName" in reach:
        return reach["nodeName"] == name_of(node)
    facts = node["metadata"]["labels"] | {"metadata.name": name_of(node)}
    return "nodeSelector" not in reach or any(
        all(facts.get(one["key"]) in one["values"] for one in itertools.chain(*term.values()))
        for term in reach["nodeSelector"]["nodeSelectorTerms"]
    )


def tolerates(toleration, taint):
    same = all(toleration.get(key, taint[key]) == taint[key] for key in ("key", "effect"))
    return same and (toleration["operator"] == "Exists" or toleration["value"] == taint["value"])


def rounded_up(asked, capacity):
    """What a share takes of a capacity: infinitely much if the policy allows no such share."""
    policy = capacity.get("requestPolicy", {})
    if asked is None:
        return amount(policy.get("default", capacity["value"]))
    wanted = amount(asked)
    if "validValues" in policy:
        enough = [one for one in map(amount, policy["validValues"]) if one >= wanted]
        return min(enough, default=float("inf"))
    bounds = {key: amount(one) for key, one in policy.get("validRange", {}).items()}
    wanted = max(wanted, bounds.get("min", 0))
    wanted += (bounds.get("min", 0) - wanted) % bounds.get("step", 1)
    return wanted if wanted <= bounds.get("max", wanted) else float("inf")


def share_of(pick):
    asked = pick.asked.get("capacity", {}).get("requests", {})
    capacities = pick.device.spec["capacity"] if pick.device.shared else {}
    return {name: rounded_up(asked.get(name), one) for name, one in capacities.items()}


def consumed_by(result):
    return {name: amount(one) for name, one in result.get("consumedCapacity", {}).items()}


def key_of(result):
    return result["driver"], result["pool"], result["device"]


def covers(entry, name):
    """Whether a constraint or a configuration applies to the request of that name."""
    return not entry.get("requests") or bool({name, name.split("/")[0]} & set(entry["requests"]))


class Rules:
    """What the API allows a case's pod on one node, worked out with no scheduler."""

    def __init__(self, case, node):
        self.case, self.node = case, node
        specs = sorted((one["spec"] for one in case.slices), key=lambda s: s["pool"]["generation"])
        newest = {(spec["driver"], spec["pool"]["name"]): spec["pool"] for spec in specs}
        specs = [s for s in specs if s["pool"] == newest[s["driver"], s["pool"]["name"]]]
        found = Counter((spec["driver"], spec["pool"]["name"]) for spec in specs)
        self.complete = all(found[key] == one["resourceSliceCount"] for key, one in newest.items())
        every = [Device(spec, device) for spec in specs for device in spec["devices"]]
        self.devices = {one.key: one for one in every if reaches(one.reach, node)}
        self.held = [
            (self.devices[key_of(result)], consumed_by(result))
            for resident in case.residents
            for result in resident.allocation["devices"]["results"]
            if key_of(result) in self.devices and not result.get("adminAccess")
        ]
        self.requests = [(c, r) for c in case.claims for r in c["spec"]["devices"]["requests"]]

    def admits_the_pod(self):
        reused = [one.allocation for one in self.case.residents if one.claim in self.case.reused]
        labelled = self.case.wanted_labels.items() <= self.node["metadata"]["labels"].items()
        return labelled and all(reaches(allocation, self.node) for allocation in reused)

    def selected(self, asked):
        selectors = self.case.classes[asked["deviceClassName"]]["spec"]["selectors"]
        meanings = self.case.selectors.meanings
        tests = [meanings[one["cel"]["expression"]] for one in selectors + asked["selectors"]]
        least = asked.get("capacity", {}).get("requests", {})
        return [
            device
            for device in self.devices.values()
            if all(test(device) for test in tests)
            and all(device.has(name) >= amount(one) for name, one in least.items())
        ]

    def ways(self, claim, request):
        """Every list of picks that meets the request taken alone, best alternative first."""
        for name, asked in alternatives(request).items():
            devices = self.selected(asked)
            count = asked.get("count", len(devices) if self.complete else 0)
            for chosen in itertools.combinations(devices, count) if count else ():
                yield [Pick(claim, name, asked, device) for device in chosen]

    def faults(self, picks):
        """Of the picks together, and beside what is allocated already."""
        taken = self.held + [(p.device, share_of(p)) for p in picks if "adminAccess" not in p.asked]
        left = {}
        for device, share in taken:
            needs = [((device.key, name), device.has(name), one) for name, one in share.items()]
            if not device.shared:
                needs.append((device.key, 1, 1))
            sets = {one["name"]: one["counters"] for one in device.slice.get("sharedCounters", [])}
            for use in device.spec.get("consumesCounters", []):
                for name, one in use["counters"].items():
                    total = amount(sets[use["counterSet"]][name]["value"])
                    key = (device.key[:2], use["counterSet"], name)
                    needs.append((key, total, amount(one["value"])))
            for key, total, need in needs:
                left[key] = left.get(key, total) - need
        yield from (f"{key} is overdrawn" for key, rest in left.items() if rest < 0)
        for pick in picks:
            for taint in pick.device.spec.get("taints", []):
                if not any(tolerates(one, taint) for one in pick.asked.get("tolerations", [])):
                    yield f"{pick.device.key} is tainted"
        for claim in self.case.claims:
            for rule in claim["spec"]["devices"]["constraints"]:
                attribute = rule.get("matchAttribute") or rule["distinctAttribute"]
                covered = [p for p in picks if p.claim is claim and covers(rule, p.name)]
                values = {pick.device[attribute] for pick in covered}
                wanted = 1 if "matchAttribute" in rule else len(covered)
                if covered and (None in values or len(values) != wanted):
                    yield f"{rule} does not hold"

    def first_solution(self):
        for ways in itertools.product(*(self.ways(*pair) for pair in self.requests)):
            if not any(self.faults(picks := sum(ways, []))):
                return picks
        return None

    def check(self, written):
        """Of the claims as a scheduler left them, by name."""
        assert self.admits_the_pod()
        picks = []
        for claim, request in self.requests:
            results = claims.results(written[name_of(claim)])
            own = [one for one in results if one["request"].split("/")[0] == request["name"]]
            given = sorted((one["request"], key_of(one)) for one in own)
            ways = self.ways(claim, request)
            same = [way for way in ways if sorted((p.name, p.device.key) for p in way) == given]
            assert same, f"{given} does not meet {request}"
            for pick in same[0]:
                (result,) = (one for one in own if key_of(one) == pick.device.key)
                assert consumed_by(result) == share_of(pick)
                assert ("shareID" in result) == pick.device.shared
                assert result.get("adminAccess", False) == ("adminAccess" in pick.asked)
            picks += same[0]
        assert list(self.faults(picks)) == []
        # A later request's alternative depends on the devices that the earlier ones were given.
        assert [p.name for p in picks[:1]] == [p.name for p in self.first_solution()[:1]]
        for claim in self.case.claims:
            own = [pick for pick in picks if pick.claim is claim]
            assert len(claims.results(written[name_of(claim)])) == len(own)
            allocation = written[name_of(claim)]["status"]["allocation"]
            self.check_reach(own, allocation)
            self.check_config(own, allocation["devices"].get("config", []))

    def check_reach(self, picks, allocation):
        if any("nodeName" in pick.device.reach for pick in picks):
            assert allocation.get("nodeSelector") == claims.only_node(name_of(self.node))
        limited = any("allNodes" not in pick.device.reach for pick in picks)
        assert ("nodeSelector" in allocation) == limited
        for node in self.case.nodes:
            assert reaches(allocation, node) == all(reaches(p.device.reach, node) for p in picks)

    def check_config(self, picks, config):
        for pick in picks:
            of_class = self.case.classes[pick.asked["deviceClassName"]]["spec"]["config"]
            of_claim = [c for c in pick.claim["spec"]["devices"]["config"] if covers(c, pick.name)]
            wanted = [("FromClass", one["opaque"]) for one in of_class]
            wanted += [("FromClaim", one["opaque"]) for one in of_claim]
            assert [(c["source"], c["opaque"]) for c in config if covers(c, pick.name)] == wanted


def is_allocatable(case):
    every = (Rules(case, node) for node in case.nodes)
    return any(rules.admits_the_pod() and rules.first_solution() is not None for rules in every)


def expression_objects(number, expression, scheduler):
    """A node with one device, and pods that ask for it by the expression and by its negation.

    If neither is placed, the expression fails."""
    name = f"cel-{number}"
    expression = (
        expression.replace("GPU", f"device.attributes['{NVIDIA_DRIVER}']")
        .replace("EXT", "device.attributes['ext.example.com']")
        .replace("MEMORY", f"device.capacity['{NVIDIA_DRIVER}'].memory")
    )
    more = {"color": "black", "size": "large", "fast": True, "place": "Zürich"}
    more["firmware"] = Version("1.2.3-rc.10+build")
    attributes = {f"ext.example.com/{key}": one for key, one in more.items()} | {"index": 2}
    gpu = claims.nvidia_gpu(name, 2, claims.A100)
    gpu["attributes"] |= claims.device("", attributes)["attributes"]
    node = claims.plain_node(name)
    node["metadata"]["labels"] = {"case": name}
    yield node
    yield claims.resource_slice(NVIDIA_DRIVER, name, [gpu])
    for value, selector in (("true", expression), ("false", f"!({expression})")):
        own = f"{name}-{value}"
        yield claims.claim(own, claims.request(of=NVIDIA_DRIVER, selectors=[selector]))
        yield claims.claiming_pod(own, own, schedulerName=scheduler, nodeSelector={"case": name})


def reservation_for(pod):
    return {"resource": "pods", "name": name_of(pod), "uid": pod["metadata"]["uid"]}


def create_resident(cluster, resident):
    name = name_of(resident.claim)
    metadata = {"name": name, "finalizers": [claims.FINALIZER]}
    cluster.create(resident.claim | {"metadata": metadata})
    pod = cluster.call("POST", PODS, claims.claiming_pod(name, name, nodeName=resident.node))
    status = {"allocation": resident.allocation, "reservedFor": [reservation_for(pod)]}
    cluster.call("PATCH", f"{CLAIMS}/{name}/status", {"status": status})


def create_holder(cluster, pod, node, uuid):
    """And says in the inventory which GPU it has, as the agent would."""
    uid = cluster.call("POST", PODS, pod)["metadata"]["uid"]
    notes = cluster.call("GET", f"{NODES}/{node}")["metadata"]["annotations"]
    inventory = json.loads(notes["kerf.dev/inventory"]) | {"holders": {uid: [uuid]}}
    notes = {"kerf.dev/inventory": json.dumps(inventory)}
    cluster.call("PATCH", f"{NODES}/{node}", {"metadata": {"annotations": notes}})


def serve_taint_rules(cluster):
    """With device taints on, kube-scheduler does nothing until it can list DeviceTaintRules."""
    cluster.api_server.kill()
    cluster.gate_flags.append("--runtime-config=resource.k8s.io/v1alpha3=true")
    cluster.start_api_server()
    cluster.gate_flags.pop()


def play(cases, scheduler):
    made = [claims.device_class(NVIDIA_DRIVER, f"device.driver == '{NVIDIA_DRIVER}'")]
    for case in cases:
        made += [*case.objects(), case.pod(SCHEDULERS[scheduler])]
    for number, (expression, _) in enumerate(EXPRESSIONS):
        made += expression_objects(number, expression, SCHEDULERS[scheduler])
    with running_cluster(GATES) as cluster:
        if scheduler == "stock":
            serve_taint_rules(cluster)
        cluster.kubectl("label", "namespace", "default", "resource.kubernetes.io/admin-access=true")
        cluster.create_at_once(made)
        with ThreadPoolExecutor(8) as pool:
            residents = [resident for case in cases for resident in case.residents]
            list(pool.map(functools.partial(create_resident, cluster), residents))
        for holder in (holder for case in cases for holder in case.holders):
            create_holder(cluster, *holder)
        if scheduler == "stock":
            daemon = cluster.start_stock("kube-scheduler")
        else:
            daemon = cluster.run(cluster.command_of("scheduler", KERF), "kerf")

        def all_decided():
            daemon.check_alive()
            unbound = cluster.call("GET", f"{PODS}?fieldSelector=spec.nodeName=")["items"]
            undecided[:] = [name_of(one) for one in unbound if not why_waiting(one)]
            return not undecided

        undecided = []
        try:
            eventually(all_decided, "a decision on every pod", 120, every=1)
        except TimeoutError:
            pytest.fail(f"no decision on {undecided[:20]}:\n{daemon.log()[-3000:]}")
        pods = cluster.pods()
        return Outcome(pods, {name_of(one): one for one in cluster.call("GET", CLAIMS)["items"]})


@pytest.fixture(scope="module")
def cases():
    return [Case(number) for number in range(FIRST, FIRST + 300)]


@pytest.fixture(scope="module")
def played():
    return {}


@pytest.fixture
def outcome(cases, played, scheduler):
    if scheduler not in played:
        played[scheduler] = play(cases, scheduler)
    return played[scheduler]


def test_the_cases_try_everything_both_ways(cases):
    verdicts = {True: [], False: []}
    for case in cases:
        verdicts[is_allocatable(case)].append(case)
    assert min(map(len, verdicts.values())) > 100
    placed, refused = (set().union(*(case.kinds for case in some)) for some in verdicts.values())
    # Other seeds may have a rare kind one way only.
    assert FIRST or placed | {"failing selector"} == refused


@each_scheduler
def test_each_places_exactly_the_pods_whose_claims_can_be_allocated(cases, outcome):
    """So they agree with each other, and a difference says which of them is wrong."""
    differing = {}
    for case in cases:
        pod = outcome.pods[case.name]
        if ("nodeName" in pod["spec"]) != is_allocatable(case):
            differing[case.name] = [pod["spec"].get("nodeName") or why_waiting(pod), *case.kinds]
    assert not differing, json.dumps(differing, indent=1)


@each_scheduler
def test_every_allocation_is_valid(cases, outcome):
    for case in cases:
        pod = outcome.pods[case.name]
        nodes = [node for node in case.nodes if name_of(node) == pod["spec"].get("nodeName")]
        try:
            for node in nodes:
                Rules(case, node).check(outcome.claims)
        except AssertionError as error:
            raise AssertionError(f"{case.name}: {error}") from error


@each_scheduler
def test_claims_are_reserved_for_placed_pods_and_otherwise_left_alone(cases, outcome):
    for case in cases:
        pod = outcome.pods[case.name]
        users = [reservation_for(pod)] if "nodeName" in pod["spec"] else []
        for name in map(name_of, case.claims):
            claim = outcome.claims[name]
            assert claim["status"].get("reservedFor", []) == users, name
            assert bool(claims.results(claim)) == bool(users), name
            assert not users or claim["metadata"].get("finalizers") == [claims.FINALIZER], name
        for resident in case.residents:
            name = name_of(resident.claim)
            status = outcome.claims[name]["status"]
            added = users if resident.claim in case.reused else []
            expected = [reservation_for(outcome.pods[name]), *added]
            assert status["reservedFor"] in (expected, expected[::-1]), name
            assert status["allocation"] == resident.allocation, name
    results = [result for claim in outcome.claims.values() for result in claims.results(claim)]
    shares = [(key_of(result), result["shareID"]) for result in results if "shareID" in result]
    assert len(set(shares)) == len(shares)


@each_scheduler
def test_expressions_mean_the_same_to_both(outcome, scheduler):
    differing = {}
    for number, (expression, expected) in enumerate(EXPRESSIONS):
        pods = {value: outcome.pods[f"cel-{number}-{value}"] for value in ("true", "false")}
        found = " and ".join(value for value, pod in pods.items() if "nodeName" in pod["spec"])
        if scheduler == "kerf" and any(part in expression for part in BEYOND_KERF):
            assert all("Kerf does not support" in why_waiting(pod) for pod in pods.values())
        elif (found or "error") != expected:
            differing[expression] = [f"not {expected}", found or why_waiting(pods["true"])]
    assert not differing, json.dumps(differing, indent=1)
