"""Scheduling by measured use, on a real API server with the chart's roles and policies."""

import json

import pytest

from local_cluster.control_plane import NODES, PODS
from local_cluster.processes import eventually
from support.node.agent_fixtures import WORKSTATION
from support.node.kernel_files import GIB, KernelFiles
from support.cluster.objects import node, node_usage, pod, reservation

USAGES = "/apis/kerf.dev/v1alpha1/nodeusages"
PROFILES = "/apis/kerf.dev/v1alpha1/colocationprofiles"
RANGES = "/api/v1/namespaces/default/limitranges"
BATCH_CPU, BATCH_MEMORY = "kubernetes.io/batch-cpu", "kubernetes.io/batch-memory"


@pytest.fixture(scope="module", autouse=True)
def with_tiers(plane):
    plane.install_chart("webhook.enabled=false", "usage.tiers=true")
    yield
    plane.install_chart("webhook.enabled=false")


@pytest.fixture(autouse=True)
def cleaned(cluster):
    yield
    for path in (USAGES, PROFILES, RANGES):
        cluster.call("DELETE", path)


@pytest.fixture
def kernel(tmp_path):
    kernel = KernelFiles(tmp_path)
    yield kernel
    kernel.stop()


def report(cluster, name, *load, **status):
    usage = node_usage(name, *load, **status)
    found, old = cluster.send("GET", f"{USAGES}/{name}")
    if found == 404:
        return cluster.call("POST", USAGES, usage)
    cluster.call("PUT", f"{USAGES}/{name}", usage | {"metadata": json.loads(old)["metadata"]})


def batch_pod(name, **rest):
    return pod(name, limits={BATCH_CPU: 1000, BATCH_MEMORY: GIB}, **rest)


def run(cluster, kernel, name, **use):
    cluster.await_placement(name)
    return kernel.run_pod(cluster, cluster.pod(name), **use)


def start_agent(cluster, machine, flags):
    config = cluster.kubeconfig(machine.folder / "config", {"token": cluster.agent_token("a")})
    machine.start(f"{flags} --sample-seconds 1 --kubeconfig {config} --node-name a")


def test_a_hot_node_takes_no_pod_until_it_cools_or_its_measurement_is_stale(
    cluster, start_scheduler
):
    cluster.create(node("a", cpu="10"))
    report(cluster, "a", 6000)
    start_scheduler("--load-aware")
    cluster.create(pod("first", limits={"cpu": 2}))
    cluster.await_reason("first", "measured load")
    report(cluster, "a", 4000)
    cluster.await_placement("first")
    # 4 measured cores, and 1.7 estimated for each of the two.
    cluster.create(pod("second", limits={"cpu": 2}))
    cluster.await_reason("second", "measured load")
    report(cluster, "a", 9000, age=177)
    cluster.await_placement("second")


def test_a_reservation_counts_at_its_estimate_and_a_percentile_may_decide(
    cluster, teams, start_scheduler
):
    cluster.create(node("a", cpu="10"))
    report(cluster, "a", 0, p95={"cpuMilli": 2000, "memoryBytes": 0})
    start_scheduler("--load-aware", "--load-statistic=p95")
    cluster.create(reservation("kept", {"cpu": "4"}))
    eventually(lambda: teams.status_of("reservation", "kept").get("nodeName"), "the reservation")
    cluster.create(pod("p", limits={"cpu": 2}))
    cluster.await_reason("p", "measured load")
    cluster.kubectl("delete", "reservations.kerf.dev", "kept")
    cluster.await_placement("p")


def test_a_stale_node_offers_no_more_of_a_tier_than_its_pods_hold(cluster, start_scheduler):
    def offered():
        return cluster.call("GET", f"{NODES}/a")["status"]["allocatable"].get(BATCH_CPU)

    cluster.create(node("a"))
    start_scheduler("--tiers")
    report(cluster, "a", batch={"cpuMilli": 1500, "memoryBytes": 4 * GIB})
    cluster.create(batch_pod("fits"))
    cluster.await_placement("fits")
    cluster.create(batch_pod("waits"))
    cluster.await_reason("waits", BATCH_CPU)
    assert offered() == "1500"
    report(cluster, "a", age=178)
    eventually(lambda: offered() == "1k", "the free capacity to go")
    cluster.delete_pod("fits")
    eventually(lambda: offered() == "0", "the rest to go")
    assert "nodeName" not in cluster.pod("waits")["spec"]


def test_an_agent_reports_on_its_own_node_only(cluster):
    cluster.create(node("a"), node("b"), pod("p", limits={"cpu": 1}, nodeName="b"))
    token = cluster.agent_token("a")
    forged = node_usage("b")
    eventually(lambda: cluster.send("POST", f"{USAGES}?dryRun=All", forged, token)[0] == 422, "it")
    assert cluster.send("POST", USAGES, node_usage("a"), token)[0] == 201
    status, body = cluster.send("PATCH", f"{PODS}/p/resize", {"spec": {}}, token)
    assert status == 422 and b"its own node" in body


def test_from_samples_to_capacity_to_throttling_and_eviction(
    cluster, teams, machine, kernel, start_scheduler, kerf
):
    cluster.create(node("a", cpu="10", memory="16Gi"))
    kernel.cores = 2
    busy = [{"pid": 4242, "busyPercent": 10, "memoryUsedMiB": 1024}]
    machine.set_gpus([WORKSTATION[0] | {"processes": busy}])
    start_agent(cluster, machine, f"--tiers {kernel.flags}")
    eventually(lambda: "3090" in cluster.kubectl("get", "node/a", "-o=json"), "the inventory")
    cluster.call("PATCH", f"{NODES}/a/status", {"status": {"allocatable": {"nvidia.com/gpu": "1"}}})
    start_scheduler("--tiers")
    cluster.create(pod("notebook", gpus=1), batch_pod("small"), batch_pod("large"))
    run(cluster, kernel, "notebook", pid=4242)
    small, _ = run(cluster, kernel, "small", gib=1), run(cluster, kernel, "large", gib=3)

    def limit():
        return (small / "cpu.max").read_text().split()[0]

    eventually(lambda: limit() == "100000", "its own limit")
    eventually(lambda: (small / "memory.max").read_text() == str(GIB), "the limit of memory")
    kernel.cores = 9
    eventually(lambda: limit() == "1000", "it to be throttled")

    def idle():
        top = kerf("top", "--kubeconfig", cluster.admin_config, "--output=json")
        return json.loads(top.stdout)["idle_pods"]

    (row,) = eventually(idle, "the idle GPU", every=0.5)
    assert (row["pod"], row["mean"], row["peak_mib"]) == ("default/notebook", 0.1, 1024)
    assert row["would_do"] == 0.15

    kernel.used_gib = 15
    teams.await_event("Reclaimed")
    ending = [
        name for name, one in cluster.pods().items() if "deletionTimestamp" in one["metadata"]
    ]
    assert ending == ["large"]


@pytest.mark.parametrize(
    "limit_range, native",
    [
        (None, {}),
        ({"default": {"cpu": "1", "memory": "1Gi"}}, {"cpu": "0", "memory": "0"}),
        ({"min": {"cpu": "50m"}, "max": {"cpu": "4"}}, {"cpu": "50m"}),
        ({"maxLimitRequestRatio": {"cpu": "8"}, "default": {"cpu": "1"}}, {"cpu": "250m"}),
    ],
)
def test_a_profile_gives_tier_resources_also_under_a_limit_range(
    cluster, start_webhook, limit_range, native
):
    cluster.kubectl("label", "--overwrite", "namespace/default", "kerf.dev/tiers=true")
    if limit_range:
        limits = [{"type": "Container", **limit_range}]
        cluster.call("POST", RANGES, {"metadata": {"name": "r"}, "spec": {"limits": limits}})
    profile = {"apiVersion": "kerf.dev/v1alpha1", "kind": "ColocationProfile"}
    spec = {"tier": "batch", "selector": {"matchLabels": {"app": "etl"}}}
    cluster.call("POST", PROFILES, profile | {"metadata": {"name": "etl"}, "spec": spec})
    start_webhook("usage.tiers=true")

    def admitted(app):
        asked = {"cpu": 2, "memory": "1Gi"}
        one = pod("p", limits=asked, labels={"app": app}, schedulerName="default-scheduler")
        return cluster.call("POST", f"{PODS}?dryRun=All", one)["spec"]

    eventually(lambda: admitted("etl")["schedulerName"] == "kerf", "the profile")
    requests = admitted("etl")["containers"][0]["resources"]["requests"]
    assert requests == {BATCH_CPU: "2k", BATCH_MEMORY: str(GIB), **native}
    assert admitted("web")["containers"][0]["resources"]["requests"]["cpu"] == "2"
