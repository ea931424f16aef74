"""Asking for nodes and giving them back, on a real API server with a stand-in autoscaler."""

import contextlib
import json
import tempfile
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import urlopen

import pytest

from local_cluster.control_plane import NODES, ControlPlane
from local_cluster.processes import eventually
from support.cluster.autoscaler import (
    POOL,
    REQUEST_DEFINITION,
    REQUESTS,
    STARTUP_TAINT,
    Autoscaler,
    Judge,
    taints_of,
)
from support.cluster.dashboards import start_dashboard
from support.cluster.objects import gang, job, node, node_group, pod, queue, why_waiting, window

OWN = "/api/v1/namespaces/kerf-system"
GROUPS = "/apis/kerf.dev/v1alpha1/nodegroups"
STAND_INS = "--autoscaler=stand-in-pods"
KEPT = "status-taint.cluster-autoscaler.kubernetes.io/kerf-kept"


@pytest.fixture(scope="module")
def judge(plane):
    plane.install_chart("webhook.enabled=false", "autoscaler.mode=provisioning-request")
    plane.create(REQUEST_DEFINITION)
    with tempfile.TemporaryDirectory() as folder:
        other = ControlPlane(Path(folder))
        try:
            other.start()
            yield Judge(other)
        finally:
            other.stop()
    plane.kubectl("delete", "crd", REQUEST_DEFINITION["metadata"]["name"])
    plane.install_chart("webhook.enabled=false")


@pytest.fixture
def cloud(cluster, judge):
    groups = {
        "t4": lambda name: node(name, ["T4"] * 2),
        "a10": lambda name: node(name, ["A10"] * 2),
    }
    yield Autoscaler(cluster, judge, groups)
    for path in (
        GROUPS,
        REQUESTS,
        f"{OWN}/podtemplates",
        f"{OWN}/pods?labelSelector=kerf.dev/stand-in",
    ):
        cluster.call("DELETE", path)
    cluster.send("DELETE", f"{OWN}/configmaps/kerf-scheduler-autoscaler")


def group(name, product, price=1, **spec):
    return node_group(name, product, 2, price, **spec)


def stand_ins(cluster):
    pods = cluster.call("GET", f"{OWN}/pods?labelSelector=kerf.dev/stand-in")["items"]
    return {one["metadata"]["uid"]: one for one in pods}


def await_stand_ins(cluster, *groups):
    def are_there():
        pods = stand_ins(cluster).values()
        asked = [one["spec"]["nodeSelector"][POOL] for one in pods if why_waiting(one)]
        return len(pods) == len(groups) and sorted(asked) == sorted(groups)

    eventually(are_there, f"stand-ins for {groups}")


def node_of(cluster, name):
    return cluster.call("GET", f"{NODES}/{name}")


def on_dashboard(url):
    """None until the dashboard has read the cluster."""
    with contextlib.suppress(HTTPError), urlopen(url) as response:
        return json.load(response)


def test_a_fragmented_share_gets_one_node_and_nothing_runs_before_its_agent(
    cluster, cloud, start_scheduler, kerf
):
    cluster.create(cloud.started_node("t4", "old"), pod("a", milli=600), pod("b", milli=600))
    start_scheduler(STAND_INS)
    cluster.await_placement("b")
    cluster.create(pod("c", milli=600))
    cluster.await_reason("c", 'WaitingForNodes: It waits for 1 new node of the group "t4"')
    await_stand_ins(cluster, "t4")
    cloud.scan()
    cloud.scan()
    assert cloud.bought == ["t4"]

    def explained():
        flags = ["--kubeconfig", cluster.admin_config, "-o", "json"]
        answer = json.loads(kerf("explain", "c", *flags).stdout)
        return answer.get("start_p50_seconds") and answer

    answer = eventually(explained, "a forecast")
    assert "which Kerf has asked for" in answer["scale_up"]
    assert 200 < answer["start_p50_seconds"] <= 300
    url = start_dashboard(cluster, cluster.admin_config) + "/api/explain?namespace=default&name=c"
    assert eventually(lambda: on_dashboard(url), "the dashboard")["scale_up"] == answer["scale_up"]

    (name,) = cloud.upcoming
    cloud.join(name)
    cluster.create(
        pod(
            "eager",
            limits={"cpu": 1},
            nodeSelector={"kubernetes.io/hostname": name},
            tolerations=[{"operator": "Exists"}],
        )
    )
    cluster.await_reason("eager", "1 still starting")
    cloud.scan()
    cloud.start_agent(name)
    assert cluster.await_placement("c")[0] == name
    assert stand_ins(cluster) == {}
    assert STARTUP_TAINT not in taints_of(node_of(cluster, name))
    cloud.scan()
    assert cloud.bought == ["t4"]


def test_a_gang_keeps_its_nodes_until_all_have_come_across_a_change_of_leader(
    cluster, cloud, start_scheduler
):
    cluster.create(
        group("t4", "T4", maxNodes=3), *(gang("g", 3, f"g-{i}", gpus=2) for i in range(3))
    )
    first = start_scheduler(STAND_INS)
    await_stand_ins(cluster, "t4", "t4", "t4")
    cloud.scan()
    early = next(iter(cloud.upcoming))
    cloud.deliver(1)
    eventually(lambda: KEPT in taints_of(node_of(cluster, early)), "the taint")
    cluster.create(pod("rival", gpus=1))
    cluster.await_reason("rival", "would exceed a maximum")
    await_stand_ins(cluster, "t4", "t4")
    assert cloud.removable_nodes() == []

    before = stand_ins(cluster)
    saved = f"{OWN}/configmaps/kerf-scheduler-autoscaler"
    eventually(lambda: early in cluster.call("GET", saved)["data"]["autoscaler.json"], "the save")
    first.kill()
    stray = next(iter(before.values())) | {"status": {}}
    stray["metadata"] = {"name": "left-behind", "labels": stray["metadata"]["labels"]}
    cluster.call("POST", f"{OWN}/pods", stray)
    start_scheduler(STAND_INS)
    eventually(lambda: len(stand_ins(cluster)) == 2, "the stray one to go")
    cloud.scan()
    assert cloud.bought == ["t4"] * 3

    cloud.deliver()
    assert len({cluster.await_placement(f"g-{i}")[0] for i in range(3)}) == 3
    await_stand_ins(cluster)
    eventually(lambda: KEPT not in taints_of(node_of(cluster, early)), "the taint to go")
    assert "nodeName" not in cluster.pod("rival")["spec"]


def test_a_node_that_boots_during_a_change_of_leader_is_not_bought_again(
    cluster, cloud, start_scheduler
):
    cluster.create(
        group("t4", "T4", maxNodes=2), *(gang("g", 2, f"g-{i}", gpus=2) for i in range(2))
    )
    first = start_scheduler(STAND_INS)
    await_stand_ins(cluster, "t4", "t4")
    cloud.scan()
    before, during = cloud.upcoming
    cloud.join(before)
    saved = f"{OWN}/configmaps/kerf-scheduler-autoscaler"
    eventually(lambda: before.encode() in cluster.send("GET", saved)[1], "the save")
    first.kill()
    cloud.join(during)
    cloud.start_agent(before)

    second = start_scheduler(STAND_INS)
    await_stand_ins(cluster, "t4")
    eventually(lambda: KEPT in taints_of(node_of(cluster, before)), "the taint")
    cloud.start_agent(during)
    assert {cluster.await_placement(f"g-{i}")[0] for i in range(2)} == {before, during}
    assert "released the nodes" not in second.log() and "asked for nodes" not in second.log()


def test_an_empty_node_under_maintenance_does_not_keep_a_node_from_being_bought(
    cluster, cloud, teams, start_scheduler
):
    closed = window("w", nodes=["old"], startTime="2020-01-01T00:00:00Z")
    cluster.create(cloud.started_node("t4", "old"), closed, pod("p", gpus=1))
    start_scheduler(STAND_INS)
    await_stand_ins(cluster, "t4")
    eventually(lambda: KEPT in taints_of(node_of(cluster, "old")), "the taint")
    cloud.scan()
    assert cloud.bought == ["t4"]


def test_nothing_is_asked_for_what_no_node_would_help(cluster, cloud, teams, start_scheduler):
    limited = [pod(f"q-{i}", gpus=2, labels={"kerf.dev/queue": "q"}) for i in range(5)]
    cluster.create(group("t4", "T4"), queue("q", limit={"nvidia.com/gpu": 2}), *limited)
    cluster.create(
        gang("half", 3, "half-0"), pod("huge", gpus=3), pod("picky", gpus=1, models="h100")
    )
    start_scheduler(STAND_INS)
    cluster.await_reason("q-4", "use up its queue's limit")
    cluster.await_reason("picky", "would fit on no node that Kerf may ask for")
    await_stand_ins(cluster, "t4")
    cloud.scan()
    assert cloud.bought == ["t4"]
    cluster.delete_pod("huge")
    for one in limited:
        cluster.delete_pod(one["metadata"]["name"])
    await_stand_ins(cluster)


def test_a_refused_request_moves_on_to_the_next_shape_and_then_gives_up(
    cluster, cloud, start_scheduler
):
    cluster.create(group("t4", "T4", 1), group("a10", "A10", 2))
    cluster.create(*(gang("g", 2, f"g-{i}", gpus=2) for i in range(2)))
    scheduler = start_scheduler("--autoscaler=provisioning-request")

    def await_request():
        def fresh():
            return [one for one in cluster.call("GET", REQUESTS)["items"] if "status" not in one]

        (request,) = eventually(fresh, "a request")
        assert [one["count"] for one in request["spec"]["podSets"]] == [2]

    cloud.out_of_stock = {"t4"}
    await_request()
    cloud.serve_requests()
    scheduler.await_log("gave up on 2 nodes")
    await_request()
    cloud.serve_requests()
    assert (cloud.bought, stand_ins(cluster)) == (["a10", "a10"], {})

    early = next(iter(cloud.upcoming))
    cloud.deliver(1)
    eventually(lambda: KEPT in taints_of(node_of(cluster, early)), "the taint")
    (request,) = cluster.call("GET", REQUESTS)["items"]
    request["status"]["conditions"] = [{"type": "Failed", "status": "True"}]
    cluster.call("PUT", f"{REQUESTS}/{request['metadata']['name']}", request)
    cluster.await_reason("g-0", "were not delivered")
    eventually(lambda: cloud.removable_nodes() == [early], "the node to be released")
    for path in (REQUESTS, f"{OWN}/podtemplates"):
        eventually(lambda: not cluster.call("GET", path)["items"], "the request to go")


def test_a_node_with_shares_is_protected_until_the_defragmenter_has_emptied_it(
    cluster, cloud, teams, start_scheduler, kerf
):
    nodes = [cloud.started_node("t4", name) for name in ("full", "spare")]
    nodes[1]["metadata"]["annotations"]["karpenter.sh/do-not-disrupt"] = "true"
    anchor = pod("anchor", milli=700, nodeSelector={"kubernetes.io/hostname": "full"})
    cluster.create(nodes[1], job("small", 1, pod("", milli=200)))
    cluster.kubectl("annotate", "job", "small", "kerf.dev/movable=true")
    teams.start_controllers()
    start_scheduler(STAND_INS)
    teams.await_bound("small", 1)
    teams.set_phase(teams.pods_of("small")[0], "Running")
    cluster.create(nodes[0], anchor)
    cluster.await_placement("anchor")
    eventually(lambda: cloud.removable_nodes() == [], "both nodes to be protected")
    eventually(lambda: "kerf.dev/draining" in taints_of(node_of(cluster, "spare")), "the mark")
    assert taints_of(node_of(cluster, "full")) == set()

    plan = kerf("defrag", "--goal=pods", "--kubeconfig", cluster.admin_config, "-o", "json")
    assert [(one["to"], one["why"]) for one in json.loads(plan.stdout)["moves"]] == [
        ("full", "lets the autoscaler remove spare")
    ]
    cluster.delete_pod(teams.pods_of("small")[0]["metadata"]["name"])
    teams.end_terminating_pods()
    eventually(lambda: cloud.removable_nodes() == ["spare"], "the node to be given up")
    assert [
        one["spec"]["nodeName"] for one in eventually(lambda: teams.pods_of("small", True), "it")
    ] == ["full"]
    notes = node_of(cluster, "spare")["metadata"]["annotations"]
    assert notes["karpenter.sh/do-not-disrupt"] == "true" and "kerf.dev/protected" not in notes


def test_a_spot_notice_starts_the_gangs_recovery(cluster, cloud, teams, start_scheduler):
    cluster.create(
        *(cloud.started_node("t4", name) for name in "abc"), job("train", 2, pod("", gpus=2))
    )
    teams.start_controllers()
    start_scheduler(STAND_INS)
    teams.await_bound("train", 2)
    doomed = teams.pods_of("train")[0]["spec"]["nodeName"]
    cluster.kubectl("taint", "node", doomed, "aws-node-termination-handler/spot-itn=x:NoSchedule")
    teams.await_bound("train", 1)
    teams.end_terminating_pods()
    teams.await_bound("train", 2)
    assert {one["spec"]["nodeName"] for one in teams.pods_of("train")} == set("abc") - {doomed}


@pytest.mark.parametrize(
    "spec, cause",
    [
        ({"minNodes": 3, "maxNodes": 2}, "minNodes cannot be above maxNodes"),
        ({"timeout": "1m"}, "timeout must be above bootTime"),
        ({"nodeLabels": {}}, "at least 1 properties"),
        ({"template": {"status": {"allocatable": {"cpu": 1}}}}, "needs cpu and memory"),
    ],
)
def test_a_senseless_group_is_refused(cluster, spec, cause):
    status, reply = cluster.send("POST", GROUPS, group("t4", "T4", **spec))
    assert status == 422 and cause in reply.decode()


def test_the_scheduler_may_create_no_other_pod(cluster, cloud):
    status, reply = cluster.send("POST", f"{OWN}/pods", pod("real"), cluster.tokens["kerf"])
    assert status == 422 and b"only stand-in pods" in reply
