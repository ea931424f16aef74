"""What the operator's commands say is what the scheduler does. They run with read access alone."""

import json
import random
import time

import pytest

from local_cluster.emulated_nodes import play_the_kubelets
from local_cluster.processes import eventually
from support.cluster.cluster_fixtures import MIX, SETTINGS
from support.cluster.objects import gang, node, placement, pod, queue, replica_set, why_waiting

GPU = "nvidia.com/gpu"


@pytest.fixture
def viewer(kerf, account, tmp_path):
    config = account("kerf-view")[1]

    def run(*arguments, submit=None):
        (tmp_path / "new.json").write_text(json.dumps(submit))
        files = ["-f", "new.json"] if submit else []
        result = kerf(*arguments, *files, "--kubeconfig", config, "-o", "json")
        assert "warning" not in result.stderr
        return json.loads(result.stdout)

    return run


def predicted(answer):
    return {row["pod"].split("/")[1]: (row["node"], row["gpus"]) for row in answer["pods"]}


def create_in_turn(cluster, pods):
    for one in pods:
        name = one["metadata"]["name"]
        cluster.create(one)
        eventually(lambda: placement(cluster.pod(name))[0] or why_waiting(cluster.pod(name)), name)


def random_pods(dice, prefix, count):
    sizes = [{"milli": size} for size in (150, 250, 400, 500, 700)] + [{"gpus": 1}, {"gpus": 2}]
    return [
        pod(
            f"{prefix}-{i:02}",
            models=dice.choice(["", "", "T4", "A10"]),
            limits={"cpu": dice.choice([1, 4, 8])},
            **dice.choice(sizes),
        )
        for i in range(count)
    ]


@pytest.mark.parametrize("policy", ["kerf", "best-fit"])
def test_each_pod_gets_the_gpus_that_were_predicted(cluster, start_scheduler, viewer, policy):
    dice = random.Random(7)
    cluster.create(*(node(f"n{i}", [["T4", "A10"][i % 2]] * [2, 4, 8][i % 3]) for i in range(10)))
    start_scheduler("--policy", policy)
    old = random_pods(dice, "old", 40)
    create_in_turn(cluster, old)
    for one in dice.sample(old, 15):
        cluster.delete_pod(one["metadata"]["name"])
    # The scheduler leaves a deleted pod's GPUs to its node for three more seconds.
    time.sleep(6)
    eventually(lambda: cluster.send("GET", SETTINGS)[0] == 200, "the settings")
    if policy == "kerf":

        def has_published_it_all():
            saved = json.loads(cluster.send("GET", MIX)[1]).get("data", {}).get("mix.json", "{}")
            return json.loads(saved).get("podsSeen") == len(old)

        # The save after that is of the departures too.
        eventually(has_published_it_all, "the mix")
        time.sleep(11)

    new = random_pods(dice, "new", 50)
    prediction = predicted(viewer("what-if", submit=new))
    assert 20 < sum(bool(where[0]) for where in prediction.values()) < len(new)
    create_in_turn(cluster, new)
    assert {name: placement(cluster.pod(name)) for name in prediction} == prediction


def test_a_new_guarantee_and_a_new_node_do_what_was_predicted(
    cluster, teams, start_scheduler, viewer
):
    teams.start_controllers()
    cluster.create(node("a", ["T4"] * 4), queue("ours"), replica_set("web", 4, pod("", gpus=1)))
    start_scheduler()
    teams.await_bound("web", 4)
    members = [gang("g", 3, f"g-{i}") for i in range(3)]
    for member in members:
        member["metadata"]["labels"]["kerf.dev/queue"] = "ours"
    cluster.create(*members)
    teams.await_all_waiting("g", 3, "not enough room")
    assert (
        why_waiting(cluster.pod("g-0")).split(": ")[1][:40]
        in viewer("explain", "g-0")["summary"][0]
    )

    extra = node("b", ["T4"])
    answer = viewer("what-if", submit=[queue("ours", guarantee={GPU: 3}), extra])
    changes = sorted(row["change"] for row in answer["pods"])
    assert changes == ["starts"] * 3 + ["waits"] * 2
    cluster.create(extra)
    cluster.kubectl(
        "patch", "kq/ours", "--type=merge", "-p", json.dumps({"spec": {"guarantee": {GPU: 3}}})
    )
    eventually(lambda: play_the_kubelets(cluster) or teams.bound("g") == 3, "the gang")
    nodes = sorted(where[0] for name, where in predicted(answer).items() if name.startswith("g-"))
    assert sorted(placement(one)[0] for one in teams.pods_of("g")) == nodes
    assert teams.bound("web") == 2


def test_a_snapshot_says_what_the_cluster_does(cluster, kerf, start_scheduler, viewer, tmp_path):
    cluster.create(
        node("a", ["T4"] * 2), pod("x", milli=600), pod("y", milli=600), pod("z", milli=600)
    )
    start_scheduler("--policy=fgd")
    cluster.await_reason("z", "fragmented")
    eventually(lambda: cluster.send("GET", SETTINGS)[0] == 200, "the settings")
    (tmp_path / "saved").write_text(json.dumps(viewer("snapshot")))
    for command in (["top"], ["explain", "z"], ["explain", "x"], ["defrag"]):
        assert json.loads(kerf(*command, "--snapshot=saved", "-o", "json").stdout) == viewer(
            *command
        )
    assert json.loads((tmp_path / "saved").read_text())["settings"]["policy_name"] == "fgd"


def test_nodes_and_pods_are_enough_to_read_a_cluster_without_kerf(cluster, kerf, account):
    cluster.kubectl("create", "clusterrole", "glance", "--verb=list", "--resource=nodes,pods")
    plain = node("a", ["T4"] * 4)
    plain["metadata"]["annotations"] = {}
    theirs = {"schedulerName": "default-scheduler"}
    cluster.create(plain, pod("x", gpus=3, nodeName="a", **theirs), pod("y", gpus=2, **theirs))
    result = kerf("explain", "y", "--kubeconfig", account("glance")[1])
    assert "Ask for 1 GPU instead of 2." in result.stdout
    assert "may not list /apis/policy/v1/poddisruptionbudgets" in result.stderr
    assert "forbidden" in kerf("top", "--kubeconfig", account()[1], status=1).stderr
