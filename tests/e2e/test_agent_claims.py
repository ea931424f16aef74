"""The agent as a DRA driver, between a real API server and a stand-in kubelet."""

import contextlib
import json
import re
import shutil
import time
import uuid
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest

from local_cluster.control_plane import NODES, PODS
from local_cluster.processes import eventually, free_port
from support.cluster.dashboards import page_once_it_shows, start_dashboard
from support.node.agent_bench import SHARES, Bench
from support.node.agent_claims import (
    SLICES,
    held_by_plugin,
    published,
    request,
    slices_of,
    with_claims,
)
from support.node.agent_fixtures import THE_3070S, THE_3090, WORKSTATION
from support.cluster.claims import CLAIMS, KERF_DRIVER, claim
from support.cluster.cluster_fixtures import running_cluster
from support.node.kernel_files import KernelFiles
from support.cluster.objects import node, pod

A, B, C = THE_3070S


def given(gpu, request="gpus", milli=0, memory="1Gi", **fields):
    """One result of an allocation."""
    if milli:
        consumed = {"milli": str(milli), "memory": memory}
        fields |= {"shareID": str(uuid.uuid4()), "consumedCapacity": consumed}
    return {
        "request": request,
        "driver": KERF_DRIVER,
        "pool": "mine",
        "device": gpu.lower(),
        **fields,
    }


class ClaimBench(Bench):
    def __init__(self, cluster, machine):
        (machine.folder / "plugins_registry").mkdir()
        self.cdi = machine.folder / "cdi"
        self.book = machine.folder / "device-plugins/kerf/claims.json"
        super().__init__(cluster, machine)

    def start_agent(self, gpu, config=None, flags=""):
        super().start_agent(gpu, config, flags)
        self.driver = self.kubelet.find_dra_driver()

    def await_whole(self, count):
        """Of any number, if it is None."""
        if count is None:
            eventually(lambda: SHARES in self.kubelet.counts(), "the agent")
        else:
            super().await_whole(count)

    def allocated(self, name, *results, config=(), namespace="default"):
        """A claim, as a scheduler leaves it."""
        requests = {}
        for result in results:
            main, _, sub = result["request"].partition("/")
            requests[main] = request(main)
            if sub:
                choices = [{"name": sub, "deviceClassName": KERF_DRIVER}]
                requests[main] = {"name": main, "firstAvailable": choices}
        path = CLAIMS.replace("default", namespace)
        made = self.cluster.call("POST", path, claim(name, *requests.values()))
        made["status"] = {"allocation": {"devices": {"results": results, "config": config}}}
        return self.cluster.call("PUT", f"{path}/{name}/status", made)

    def edits(self, prepared, request=None):
        """What a runtime gives a container that names the request, or else the whole claim."""
        assert not prepared.error
        specs = [json.loads(file.read_text()) for file in self.cdi.glob("*.json")]
        known = {
            f"{spec['kind']}={one['name']}": [spec["containerEdits"], one["containerEdits"]]
            for spec in specs
            for one in spec["devices"]
        }
        devices = [one for one in prepared.devices if not request or request in one.requests]
        return merged(edit for one in devices for name in one.cdi_devices for edit in known[name])

    def await_published(self):
        return eventually(lambda: published(self.cluster, "mine"), "the slices")

    def await_held(self, expected):
        eventually(lambda: held_by_plugin(self.cluster, "mine") == expected, f"{expected} held")


def merged(edits):
    """The variables, and the paths of the device nodes and mounts."""
    variables, paths = {}, set()
    for edit in edits:
        variables |= dict(one.split("=", 1) for one in edit.get("env", []))
        paths |= {one["path"] for one in edit.get("deviceNodes", [])}
        paths |= {one["containerPath"] for one in edit.get("mounts", [])}
    return variables, paths


def clean_up(cluster):
    cluster.call("DELETE", PODS, {"gracePeriodSeconds": 0})
    for one in cluster.call("GET", CLAIMS)["items"]:
        path = f"{CLAIMS}/{one['metadata']['name']}"
        cluster.call("PATCH", path, {"metadata": {"finalizers": None}})
    for path in (CLAIMS, SLICES, NODES):
        cluster.call("DELETE", path)


@contextlib.contextmanager
def claim_bench(cluster, machine):
    try:
        yield ClaimBench(cluster, machine)
    finally:
        statuses = [one.stop() for one in machine.agents if one.process.returncode is None]
        clean_up(cluster)
    assert not any(statuses)


@pytest.fixture(scope="module")
def gated():
    with running_cluster(gates=["DRAConsumableCapacity"]) as plane:
        yield plane


@pytest.fixture
def bench(gated, machine):
    with claim_bench(gated, machine) as bench:
        yield bench


@pytest.fixture
def ungated_bench(cluster, machine):
    with claim_bench(cluster, machine) as bench:
        yield bench


def lay_driver_files(machine):
    for name in ("ctl", "-uvm", "0", "1", "2", "3"):
        (machine.folder / "driver/dev").mkdir(parents=True, exist_ok=True)
        (machine.folder / f"driver/dev/nvidia{name}").touch()
    (machine.folder / "driver/usr/lib64").mkdir(parents=True)
    (machine.folder / "driver/usr/lib64/libcuda.so.550.54.15").touch()
    return f"--nvidia-driver-root {machine.folder}/driver"


def test_the_slice_describes_each_gpu_and_follows_its_health(bench, machine):
    introduction = bench.driver.introduction
    assert (introduction.type, introduction.name) == ("DRAPlugin", KERF_DRIVER)
    first = WORKSTATION[0] | {"numaNode": 1, "pcieRoot": "pci0000:3a"}
    machine.set_gpus([first, *WORKSTATION[1:]], driverVersion="535.104.05")
    bench.start_agent(gpu=4)
    expected = {
        "type": "gpu",
        "uuid": THE_3090,
        "productName": "NVIDIA GeForce RTX 3090",
        "model": "3090",
        "architecture": "ampere",
        "cudaComputeCapability": "8.6.0",
        "driverVersion": "535.104.5",
        "index": 0,
        "numaNode": 1,
        "resource.kubernetes.io/pcieRoot": "pci0000:3a",
        "healthy": True,
        "heldByPlugin": False,
    }
    eventually(lambda: bench.await_published()[THE_3090] == expected, "the 3090")
    (only,) = slices_of(bench.cluster, "mine")
    owner = bench.cluster.call("GET", f"{NODES}/mine")["metadata"]["uid"]
    assert only["metadata"]["ownerReferences"][0]["uid"] == owner
    assert only["spec"]["pool"].items() >= {"name": "mine", "resourceSliceCount": 1}.items()
    device = only["spec"]["devices"][0]
    assert device["name"] == "gpu-3090" and device["allowMultipleAllocations"]
    assert device["capacity"] == {
        name: {
            "value": whole,
            "requestPolicy": {"default": whole, "validRange": {"min": step, "step": step}},
        }
        for name, whole, step in (("memory", "24Gi", "1Mi"), ("milli", "1k", "1"))
    }

    machine.change_gpu(1, lost=True)
    cordon = {"metadata": {"annotations": {"kerf.dev/cordoned-gpus": "3"}}}
    bench.cluster.call("PATCH", f"{NODES}/mine", cordon)
    eventually(
        lambda: [one["healthy"] for one in bench.await_published().values()] == [1, 0, 1, 0],
        "the fault and the cordon",
    )
    assert "is faulty" in bench.driver.prepare(bench.allocated("lost", given(A))).error

    # As the kubelet does when it starts.
    bench.cluster.call("DELETE", SLICES)
    (again,) = eventually(lambda: slices_of(bench.cluster, "mine"), "a new slice")
    assert again["spec"]["pool"]["generation"] > only["spec"]["pool"]["generation"]


def test_only_what_can_be_had_alone_is_published_in_slices_of_128(bench, machine):
    def restart(gpus, flags, config=None):
        bench.agent.kill()
        (machine.folder / "device-plugins/kerf/state.json").unlink()
        machine.set_gpus(gpus)
        flags += f" --kubeconfig {bench.config} --cdi-spec-dir cdi"
        bench.agent = machine.start(flags, config, NODE_NAME="mine")
        bench.driver = bench.kubelet.find_dra_driver()

    split = {"product": "NVIDIA A100", "mig": [{"profile": "1g.5gb", "memoryMiB": 4864}] * 7}
    restart([split] * 19, "--mig-strategy mixed")
    eventually(lambda: len(published(bench.cluster, "mine")) == 133, "the instances")
    first, second = (one["spec"] for one in slices_of(bench.cluster, "mine"))
    assert len(first["devices"]) == 128 and first["pool"] == second["pool"]
    assert first["pool"]["resourceSliceCount"] == 2
    instance = second["devices"][0]
    assert instance["capacity"] == {"memory": {"value": "4864Mi"}}
    attributes = bench.await_published()[instance["attributes"]["uuid"]["string"]]
    assert (attributes["type"], attributes["profile"]) == ("mig", "1g.5gb")
    assert attributes["parentUUID"].endswith("018")
    variables, _ = bench.edits(bench.driver.prepare(bench.allocated("a", given(instance["name"]))))
    assert variables["KERF_GPU_18_2"] == attributes["uuid"]

    odd = {"product": "é" * 45, "uuid": "GPU-Odd/1"}
    rule = "{name: nvidia.com/gpu, replicas: 2, devices: [0]}"
    config = f"sharing: {{timeSlicing: {{resources: [{rule}]}}}}"
    restart([WORKSTATION[0], split, odd], "--model-resources both", config)
    eventually(lambda: list(published(bench.cluster, "mine")) == ["GPU-Odd/1"], "one GPU")
    (only,) = slices_of(bench.cluster, "mine")
    assert list(only["spec"]["devices"][0]["capacity"]) == ["milli"]
    assert "not offered" in bench.driver.prepare(bench.allocated("b", given(THE_3090))).error


def test_a_claim_gets_what_the_device_plugin_gives(bench, machine):
    flags = f"{lay_driver_files(machine)} --device-list-strategy cdi-cri --gds-enabled"
    bench.start_agent(gpu=4, flags=flags)
    limits = {"kerf.dev/gpu-memory": 1024}
    granted = bench.run(pod("share", milli=250, limits=limits), main={A: 250})["main"]
    spec = json.loads((bench.cdi / "k8s.device-plugin.nvidia.com-gpu.json").read_text())
    (device,) = (one for one in spec["devices"] if one["name"] == A)
    variables, paths = merged([spec["containerEdits"], device["containerEdits"]])

    share = bench.allocated("share", given(A, milli=250))
    own = "KERF_SHARE_" + share["metadata"]["uid"].replace("-", "") + "_0"
    expected = variables | granted | {own: f"{A},250,1024"}
    paths |= {"/etc/ld.so.preload", "/.kerf/libkerf-limit.so", f"/.kerf/gpus/{A}"}
    paths.add(f"/.kerf/shares/{share['metadata']['uid']}_0")
    assert bench.edits(bench.driver.prepare(share)) == (expected, paths)
    assert {"/dev/nvidia1", "/usr/lib64/libcuda.so.550.54.15"} < paths


def test_claims_divide_what_the_driver_leaves_and_wait_for_nvidia_uvm(bench, machine):
    machine.change_gpu(0, reservedMiB=376)
    flags = lay_driver_files(machine)
    uvm = machine.folder / "driver/dev/nvidia-uvm"
    uvm.unlink()
    bench.start_agent(gpu=4, flags=flags)  # NVIDIA's runtime serves the device plugin's pods.
    eventually(lambda: not bench.await_published()[THE_3090]["healthy"], "it to be withheld")
    (only,) = slices_of(bench.cluster, "mine")
    assert only["spec"]["devices"][0]["capacity"]["memory"]["value"] == "24200Mi"
    whole = bench.allocated("whole", given(THE_3090))
    assert "nvidia-uvm is missing" in bench.driver.prepare(whole).error
    uvm.touch()
    eventually(lambda: bench.await_published()[THE_3090]["healthy"], "it to be offered")
    _, paths = bench.edits(bench.driver.prepare(whole))
    assert "/dev/nvidia-uvm" in paths and "/etc/ld.so.preload" not in paths


def test_each_request_has_its_own_devices_and_other_drivers_are_passed_over(bench):
    theirs = [{"source": "FromClaim", "opaque": {"driver": "nic.test", "parameters": {"a": 1}}}]
    results = [
        given(C, "whole"),
        given(A, "part/first", milli=100),
        given("port", "nic", driver="nic.test"),
    ]
    prepared = bench.driver.prepare(bench.allocated("mixed", *results, config=theirs))
    assert bench.edits(prepared, "whole")[0] == {"NVIDIA_VISIBLE_DEVICES": "void", "KERF_GPU_3": C}
    assert bench.edits(prepared, "part")[0]["KERF_GPU_MILLI"] == "100"
    assert bench.edits(prepared)[0]["KERF_GPU_MEMORY_MIB"] == "1024,8192"
    assert {one.name for one in prepared.devices} == {A.lower(), C.lower()}


def test_a_claim_that_cannot_be_honoured_is_refused_with_the_cause_and_holds_nothing(bench):
    config = [
        {"source": "FromClass", "opaque": {"driver": KERF_DRIVER, "parameters": {"mps": True}}}
    ]
    good = bench.allocated("good", given(C))

    def renamed(**fields):
        return {"metadata": good["metadata"] | fields}

    cases = {
        "no opaque parameters, but the class has": bench.allocated("a", given(A), config=config),
        "no device other/gpu-3070-a": bench.allocated("b", given(A, pool="other")),
        "no device mine/gpu-9": bench.allocated("c", given(A), given("gpu-9")),
        "allocated nothing": bench.cluster.call("POST", CLAIMS, claim("d", request())),
        "has no room": bench.allocated("e", given(B, milli=1, memory="9Gi")),
        "made anew": renamed(uid="earlier"),
        "not found": renamed(uid="gone", name="gone"),
        "is not a UID": renamed(uid="a/b"),
    }
    *refused, prepared = bench.driver.prepare_each(*cases.values(), good)
    for cause, outcome in zip(cases, refused):
        assert cause in outcome.error and not outcome.devices
    assert not prepared.error and not bench.driver.unprepare(renamed(uid="earlier")).error
    bench.await_whole(3)
    assert len(list(bench.cdi.iterdir())) == 1


def test_a_gpu_is_never_a_claims_and_a_pods_at_once(bench, machine):
    first = bench.allocated("first", given(A), given(B))
    assert not bench.driver.prepare(first).error
    bench.await_whole(2)
    with pytest.raises(grpc.RpcError, match="taken as a claim"):
        bench.kubelet.plugins["gpu"].allocate(A)
    eventually(lambda: 'claim="first"' in machine.get("/metrics")[1], "the metric")

    bench.run(pod("whole", gpus=1), main={C: 1000})
    bench.bind(pod("promised", gpus=1), main={THE_3090: 1000})
    bench.await_held({C, THE_3090})
    rivals = [bench.allocated(f"of-{gpu.lower()}", given(gpu)) for gpu in (A, C, THE_3090)]
    with ThreadPoolExecutor(4) as pool:
        share = pool.submit(bench.run, pod("share", milli=1), main={B: 1})
        errors = [one.error for one in pool.map(bench.driver.prepare, rivals)]
    assert "taken whole" in share.result()
    causes = ("another claim", "held by a pod as nvidia.com/gpu", "chosen for a pod")
    assert all(cause in error for cause, error in zip(causes, errors)), errors

    assert bench.holders() == {}
    annotations = bench.cluster.call("GET", f"{NODES}/mine")["metadata"]["annotations"]
    assert all(one["healthy"] for one in json.loads(annotations["kerf.dev/inventory"])["gpus"])

    del bench.kubelet.admitted["whole"]
    bench.kubelet.admit(bench.cluster.pod("promised"))
    bench.cluster.delete_pod("whole")
    bench.cluster.delete_pod("share")
    bench.await_held({THE_3090})
    assert not bench.driver.unprepare(first).error
    assert not any(one.error for one in bench.driver.prepare_each(*rivals[:2]))


def test_admin_access_takes_nothing_from_anyone(bench):
    labels = {"resource.kubernetes.io/admin-access": "true"}
    namespace = {"metadata": {"name": "admins", "labels": labels}}
    bench.cluster.call("POST", "/api/v1/namespaces", namespace)
    assert not bench.driver.prepare(bench.allocated("before", given(A))).error
    results = [given(gpu, adminAccess=True) for gpu in (A, B, C)]
    variables, _ = bench.edits(
        bench.driver.prepare(bench.allocated("watcher", *results, namespace="admins"))
    )
    assert variables["KERF_GPU_1"] == A and "KERF_GPU_MILLI" not in variables
    assert not bench.driver.prepare(bench.allocated("after", given(B))).error
    bench.await_whole(2)
    bench.kubelet.plugins["gpu"].allocate(C)


def test_shares_of_both_kinds_sit_on_one_gpu_and_never_pass_it(bench):
    assert bench.run(pod("plugin", milli=500), main={A: 500})["main"]["KERF_GPU_MILLI"] == "500"
    assert not bench.driver.prepare(bench.allocated("fits", given(A, milli=300))).error
    bench.start_agent(gpu=3)
    assert "has no room" in bench.run(pod("over", milli=201), main={A: 201})
    bench.cluster.delete_pod("over")
    over = [
        bench.allocated("compute", given(A, milli=201)),
        bench.allocated("memory", given(A, milli=1, memory="3073Mi")),
        bench.allocated("whole", given(A)),
    ]
    with ThreadPoolExecutor(3) as pool:
        assert all("has no room" in one.error for one in pool.map(bench.driver.prepare, over))
    assert not bench.driver.prepare(bench.allocated("rest", given(A, milli=100))).error
    assert bench.run(pod("last", milli=100), main={A: 100})["main"]["KERF_GPU_MILLI"] == "100"


def test_of_claims_and_pods_that_race_for_a_gpu_exactly_one_wins(bench):
    def as_a_pod(gpu):
        with contextlib.suppress(grpc.RpcError):
            bench.kubelet.plugins["gpu"].allocate(gpu)
            bench.kubelet.holders[gpu] = ("gpu", [gpu])
            return gpu

    def as_a_claim(gpu, made):
        return None if bench.driver.prepare(made).error else gpu

    gpus = [THE_3090, *THE_3070S]
    claims = [(gpu, bench.allocated(f"c{i}", given(gpu))) for i, gpu in enumerate(gpus * 2)]
    with ThreadPoolExecutor(12) as pool:
        racers = [pool.submit(as_a_claim, *one) for one in claims]
        racers += [pool.submit(as_a_pod, gpu) for gpu in gpus[1:]]
    assert sorted(filter(None, (one.result() for one in racers))) == sorted(gpus)


def test_both_calls_can_be_repeated_after_a_crash_at_any_step(bench):
    made = bench.allocated("three", *map(given, THE_3070S))
    prepared = bench.driver.prepare(made)
    edits = bench.edits(prepared)
    assert bench.driver.prepare(made) == prepared
    (spec,) = bench.cdi.iterdir()

    # Both calls pass through this state: in the book, but with no spec.
    for then in ("prepare", "unprepare"):
        bench.agent.kill()
        spec.unlink()
        bench.start_agent(gpu=1)
        assert bench.edits(prepared) == edits
        for _ in range(2):
            assert not getattr(bench.driver, then)(made).error
    bench.await_whole(4)
    assert not spec.exists()

    with ThreadPoolExecutor(1) as pool:
        for delay in (0, 0.002, 0.005, 0.01, 0.02, 0.04):
            driver = bench.driver
            calls = pool.submit(
                lambda: [call(made) for call in (driver.prepare, driver.unprepare) * 1000]
            )
            time.sleep(0.02 + delay)
            bench.agent.kill()
            assert isinstance(calls.exception(), grpc.RpcError)
            booked = json.loads(bench.book.read_text())["claims"]
            assert booked or not spec.exists()
            bench.start_agent(gpu=1 if booked else 4)
    assert bench.driver.prepare(made) == prepared and bench.edits(prepared) == edits


def test_after_a_reboot_a_claim_has_its_gpu_under_the_new_number(bench, machine):
    flags = lay_driver_files(machine)
    bench.start_agent(gpu=4, flags=flags)
    made = bench.allocated("large", given(THE_3090))
    prepared = bench.driver.prepare(made)
    assert "/dev/nvidia0" in bench.edits(prepared)[1]

    bench.agent.kill()
    shutil.rmtree(bench.cdi)
    machine.set_gpus(WORKSTATION[::-1])
    nowhere = bench.cluster.kubeconfig(
        machine.folder / "nowhere", {}, server=f"https://127.0.0.1:{free_port()}"
    )
    bench.start_agent(gpu=3, config=nowhere, flags=flags)
    assert {"/dev/nvidia0", "/dev/nvidia3"} & bench.edits(prepared)[1] == {"/dev/nvidia3"}
    assert bench.driver.prepare(made) == prepared


def test_a_claim_made_anew_takes_the_place_of_one_that_the_kubelet_forgot(bench):
    assert not bench.driver.prepare(bench.allocated("same", given(A), given(B))).error
    bench.cluster.call("DELETE", f"{CLAIMS}/same")
    assert not bench.driver.prepare(bench.allocated("same", given(A))).error
    bench.await_whole(3)


def test_turned_off_it_withdraws_its_slices_and_sees_its_claims_out(bench, machine):
    made = bench.allocated("old", given(A))
    assert not bench.driver.prepare(made).error and bench.await_published()
    bench.start_agent(gpu=3, flags="--dra=false")
    eventually(lambda: not slices_of(bench.cluster, "mine"), "the slices to go")
    assert "turned off" in bench.driver.prepare(bench.allocated("new", given(B))).error
    assert not bench.driver.unprepare(made).error
    bench.await_whole(4)
    eventually(lambda: not list(machine.folder.glob("plugins_registry/*")), "the socket to go")


def test_a_kubelet_that_refuses_the_driver_gets_no_claims(bench, machine):
    bench.await_published()
    bench.kubelet.find_dra_driver(refusal="too new")
    bench.agent.await_log("the kubelet refuses the driver: too new")
    eventually(lambda: not slices_of(bench.cluster, "mine"), "the slices to go")
    next(machine.folder.glob("plugins_registry/*")).unlink()
    bench.kubelet.find_dra_driver()
    bench.await_published()


def test_what_a_claims_pod_uses_of_its_gpu_is_measured(bench, machine, tmp_path):
    cluster, kernel = bench.cluster, KernelFiles(tmp_path)
    try:
        machine.change_gpu(1, processes=[{"pid": 4242, "busyPercent": 10, "memoryUsedMiB": 1024}])
        flags = f"--measure --sample-seconds 1 {kernel.flags}"
        bench.start_agent(gpu=4, config=cluster.admin_config, flags=flags)
        cluster.create(with_claims(pod("notebook", nodeName="mine"), ["gpu"]))
        assert not bench.driver.prepare(bench.allocated("gpu", given(A))).error
        kernel.run_pod(cluster, cluster.pod("notebook"), pid=4242)
        usage = "/apis/kerf.dev/v1alpha1/nodeusages/mine"
        eventually(lambda: b'"meanMilli":100' in cluster.send("GET", usage)[1], "its use of it")
        page = page_once_it_shows(start_dashboard(cluster, cluster.admin_config), "given back")
        assert re.search(r"Held but hardly used.*default/notebook\s+1\s+0\.1\s", page, re.S)
    finally:
        kernel.stop()


def test_an_agent_may_write_only_its_own_slices(bench):
    cluster = bench.cluster
    token = cluster.agent_token("mine")

    def a_slice(name, node_name="mine", pool="mine", driver=KERF_DRIVER):
        pool = {"name": pool, "generation": 1, "resourceSliceCount": 1}
        spec = {"driver": driver, "nodeName": node_name, "pool": pool}
        return {"metadata": {"name": name}, "spec": spec}

    def status(body):
        return cluster.send("POST", f"{SLICES}?dryRun=All", body, token)[0]

    own = f"mine-{KERF_DRIVER}-7"
    eventually(lambda: status(a_slice(own, node_name="other")) == 422, "the policy")
    assert status(a_slice(own)) == 201
    assert status(a_slice(own, pool="other")) == 422
    assert status(a_slice(own, driver="nic.test")) == 422
    assert status(a_slice(f"other-{KERF_DRIVER}-0")) == 422
    theirs = cluster.call("POST", SLICES, a_slice("theirs", "other", "other"))
    assert cluster.send("PUT", f"{SLICES}/theirs", theirs, token)[0] == 422
    assert cluster.send("DELETE", f"{SLICES}/theirs", None, token)[0] == 422


def test_without_consumable_capacity_kube_scheduler_allocates_whole_gpus(ungated_bench):
    bench, cluster = ungated_bench, ungated_bench.cluster
    bench.run(pod("plugin", milli=100), main={A: 100})
    bench.await_held({A})
    (before,) = slices_of(cluster, "mine")
    assert "allowMultipleAllocations" not in before["spec"]["devices"][0]

    cluster.start_stock("kube-scheduler")
    cluster.create(
        claim("two", request(count=2, model="3070", milli="100")),
        with_claims(pod("user", schedulerName="default-scheduler"), ["two"]),
    )
    eventually(lambda: "nodeName" in cluster.pod("user")["spec"], "the pod to be bound")
    variables, _ = bench.edits(bench.driver.prepare(cluster.call("GET", f"{CLAIMS}/two")))
    assert variables == {"NVIDIA_VISIBLE_DEVICES": "void", "KERF_GPU_2": B, "KERF_GPU_3": C}
    time.sleep(1)
    assert slices_of(cluster, "mine") == [before]
    assert bench.agent.log().count("claims get whole GPUs only") == 1


def test_an_install_that_lacks_something_keeps_its_device_plugin(cluster, machine, account):
    def check(config, cause, **variables):
        flags = f"--kubeconfig {config} --cdi-spec-dir cdi"
        agent = machine.start(flags, NODE_NAME="mine", **variables)
        machine.kubelet.await_counts({"gpu": 4, SHARES: 4000})
        agent.await_log(cause)
        time.sleep(1.5)
        assert agent.stop() == 0 and agent.log().count("DRA") == 1
        machine.kubelet.await_counts({})

    cluster.create(node("mine"))
    check(cluster.admin_config, "plugins_registry is not mounted")
    (machine.folder / "plugins_registry").mkdir()
    check(cluster.admin_config, "cdi is not mounted", KUBERNETES_SERVICE_HOST="127.0.0.1")
    check(account()[1], "may not list ResourceSlices")


def test_a_cluster_without_the_api_takes_the_chart_and_keeps_the_device_plugin(machine):
    with running_cluster() as plane:
        plane.helm("uninstall", "kerf")
        plane.api_server.kill()
        plane.gate_flags = [
            "--feature-gates=DynamicResourceAllocation=false",
            "--runtime-config=resource.k8s.io/v1=false",
        ]
        plane.start_api_server()
        plane.install_chart("webhook.enabled=false")
        plane.create(node("mine"))
        (machine.folder / "plugins_registry").mkdir()
        config = plane.kubeconfig(machine.folder / "config", {"token": plane.agent_token("mine")})
        agent = machine.start(f"--kubeconfig {config}", NODE_NAME="mine")
        agent.await_log("only the device plugin: the cluster has no resource.k8s.io/v1")
        machine.kubelet.await_counts({"gpu": 4, SHARES: 4000})
        assert not list(machine.folder.glob("plugins_registry/*"))
