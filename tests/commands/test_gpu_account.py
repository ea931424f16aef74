"""The operator's commands on nodes whose allocatable is lowered, as the agent does for shares."""

import json

from support.cluster.objects import node, pod, running

WHOLE = "nvidia.com/gpu"


def with_agent(name, gpus, whole):
    """`whole` is how many of its GPUs the kubelet still advertises as whole ones."""
    one = node(name, ["T4"] * gpus, follows_pods=False)
    one["status"]["allocatable"] = one["status"]["capacity"] | {WHOLE: str(whole)}
    return one


SHARES = [with_agent("a", 2, 0), running("x", "a", [0], 200), running("y", "a", [1], 300)]


def test_explain_offers_a_move_a_wait_and_a_node_for_a_whole_gpu(ask):
    answer = ask([*SHARES, pod("whole", gpus=1)], "explain", "whole")
    assert {"move", "wait", "node"} <= {row["kind"] for row in answer["remedies"]}


def test_explain_says_when_only_the_kubelet_is_missing(ask):
    answer = ask([with_agent("a", 1, 0), pod("whole", gpus=1)], "explain", "whole")
    assert "its allocatable nvidia.com/gpu is 0, and has to reach 1" in answer["summary"][0]


def test_defrag_moves_a_share_to_start_a_whole_gpu(ask):
    answer = ask([*SHARES, pod("whole", gpus=1)], "defrag", "--goal", "pods")
    assert answer["pods_started"] == 1


def test_what_if_preempts_shares_and_counts_new_nodes_in_full(ask):
    answer = ask(SHARES, "what-if", "-f", pod("whole", gpus=2, priority=5))
    assert {row["pod"]: row["change"] for row in answer["pods"]}["default/whole"] == "starts"
    waiting = [pod(f"whole-{i}", gpus=2) for i in range(3)]
    assert ask([*SHARES, *waiting], "what-if", "--nodes-needed", "a")["nodes_needed"] == 3


def test_a_released_snapshot_with_a_lowered_count_plans_by_its_inventory(kerf, tmp_path):
    """The first release stored the kubelet's counts among the counted resources."""
    (tmp_path / "cluster.json").write_text(json.dumps([*SHARES, pod("whole", gpus=1)]))
    kerf("snapshot", "--snapshot", "cluster.json", "today.json")
    snapshot = json.loads((tmp_path / "today.json").read_text())
    for one in snapshot["nodes"]:
        counts = one.pop("gpu_resources")
        one["counted"] = {name: count["allocatable"] for name, count in counts.items()}
    (tmp_path / "released.json").write_text(json.dumps(snapshot))
    result = kerf("defrag", "--goal", "pods", "--snapshot", "released.json", "--output", "json")
    assert json.loads(result.stdout)["pods_started"] == 1


def test_top_names_an_overbooked_gpu(ask):
    answer = ask([*SHARES, running("z", "a", [1], 900)], "top")
    assert answer["summary"][-1].startswith(
        "The node a has a problem. Its pods hold more than all of GPU 1,"
    )
