"""Scenarios in which pods arrive at a full cluster, and have to evict others."""

from typing import Any

from growth_scenarios.manifests import (
    DAY,
    GPU,
    GPUS_PER_NODE,
    HOST,
    RACK,
    Object,
    as_gang,
    cluster,
    manifest,
    one_per_node,
    pod,
    replicas,
)
from growth_scenarios.scenario import Scenario, at_most, each, gangs_within, start_within

URGENT: dict[str, Any] = {"priority": 1000, "arrives": 60, "runs": 600}
GRACE = 30  # The seconds that `kerf replay` gives an evicted pod to exit.
AFTER_GRACE = start_within(GRACE, "urgent")


def _batch(n: int) -> list[Object]:
    """Returns pods of 2 GPUs that fill N nodes."""
    return replicas("batch", 4 * n, {GPU: 2})


def storm(n: int) -> Scenario:
    """N full nodes, and N equal urgent pods that arrive together and evict one pod each."""
    pods = _batch(n) + replicas("urgent", n, {GPU: 2}, **URGENT)
    return Scenario(cluster(n), pods, [AFTER_GRACE], evictions=(n, n))


def varied_storm(n: int) -> Scenario:
    """N full nodes, and N urgent pods with different requests that arrive a second apart."""
    sizes = [(2, 4, 2, 8)[i % 4] for i in range(n)]
    pods = _batch(n) + [
        pod("urgent", i, {GPU: gpus, "memory": f"{1024 + i}Mi"}, priority=1000, arrives=60 + i)
        for i, gpus in enumerate(sizes)
    ]
    victims = sum(sizes) // 2
    return Scenario(cluster(n), pods, [AFTER_GRACE], evictions=(victims, victims))


def gang_victims(n: int) -> Scenario:
    """N nodes full of gangs of 4 pods, and N/2 urgent pods that each need the room of one gang."""
    pods = replicas("urgent", n // 2, {GPU: GPUS_PER_NODE}, **URGENT)
    victims = 4 * len(pods)
    for i in range(n):
        pods += as_gang(replicas(f"batch-{i}", 4, {GPU: 2}), within=HOST)
    return Scenario(cluster(n), pods, [AFTER_GRACE], evictions=(victims, victims))


def budgets(n: int) -> Scenario:
    """N nodes full of 8N pods, each under a budget that allows nothing, and 70 urgent pods."""
    objects = [pod("urgent", i, {GPU: 1, "cpu": f"{1000 + i}m"}, **URGENT) for i in range(70)]
    for i in range(GPUS_PER_NODE * n):
        shard = pod("db", i, {GPU: 1}, labels={"shard": str(i)})
        spec = {"maxUnavailable": 0, "selector": {"matchLabels": shard["metadata"]["labels"]}}
        objects += [shard, manifest("policy/v1", "PodDisruptionBudget", f"db-{i}", spec=spec)]
    blocked = each("urgent", "wait for the shards", lambda run: run.wait >= DAY - 60)
    return Scenario(cluster(n), objects, [blocked])


def rack_preempt(n: int) -> Scenario:
    """N full nodes, and one urgent gang that needs half of each of 16 nodes in one rack."""
    members = replicas("urgent-0", 16, {GPU: 4}, affinity=one_per_node("urgent-0"), **URGENT)
    checks = [AFTER_GRACE, gangs_within(RACK, "urgent"), at_most(1, HOST, "urgent")]
    return Scenario(cluster(n), _batch(n) + as_gang(members, RACK), checks, evictions=(32, 32))


def rack_storm(n: int) -> Scenario:
    """N full nodes, and N/10 urgent gangs that each need 8 half nodes in one rack."""
    urgent = []
    for i in range(n // 10):
        urgent += as_gang(replicas(f"urgent-{i}", 8, {GPU: 4}, **URGENT), within=RACK)
    checks = [AFTER_GRACE, gangs_within(RACK, "urgent")]
    victims = 2 * len(urgent)
    return Scenario(cluster(n), _batch(n) + urgent, checks, evictions=(victims, victims))


def queue_tree(n: int) -> Scenario:
    """N nodes under a binary tree of N queues. Half of the teams borrow all, and half reclaim."""
    teams = 2 * (n // 4)
    # Queue k has the children 2k and 2k + 1. The leaves are the teams, with 16 GPUs each.
    guarantees = dict.fromkeys(range(teams, 2 * teams), 16)
    for k in reversed(range(1, teams)):
        guarantees[k] = guarantees[2 * k] + guarantees[2 * k + 1]
    objects = []
    for k, gpus in guarantees.items():
        spec = {"guarantee": {GPU: gpus}} | ({"parent": f"queue-{k // 2}"} if k > 1 else {})
        objects.append(manifest("kerf.dev/v1alpha1", "Queue", f"queue-{k}", spec=spec))
    for k in range(teams, 2 * teams):
        labels = {"kerf.dev/queue": f"queue-{k}"}
        if k % 2:
            objects += replicas(f"owner-{k}", 4, {GPU: 4}, labels=labels, arrives=60, runs=600)
        else:
            objects += replicas(f"borrower-{k}", 8, {GPU: 4}, labels=labels)
    checks = [start_within(GRACE, "owner")]
    return Scenario(cluster(2 * teams), objects, checks, evictions=(2 * teams, 2 * teams))
