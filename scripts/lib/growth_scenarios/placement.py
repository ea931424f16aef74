"""Scenarios in which every pod fits at once, so that the work is to choose its node."""

from growth_scenarios.manifests import (
    GPU,
    HOST,
    NODES_PER_POOL,
    POOL,
    RACK,
    SHARE,
    ZONE,
    ZONES,
    as_gang,
    cluster,
    even_over,
    one_per_node,
    pod,
    preference,
    replicas,
)
from growth_scenarios.scenario import Scenario, at_most, each, gangs_within, start_within

AT_ONCE = start_within(0)


def plain(n: int) -> Scenario:
    """N nodes and 4N equal pods without constraints."""
    return Scenario(cluster(n), replicas("web", 4 * n, {GPU: 1}), [AT_ONCE])


def different_requests(n: int) -> Scenario:
    """N nodes and 4N pods, no two of which ask for the same CPU and memory."""
    pods = [
        pod("job", i, {GPU: 1, "cpu": f"{500 + 7 * i % 8000}m", "memory": f"{1024 + i}Mi"})
        for i in range(4 * n)
    ]
    return Scenario(cluster(n), pods, [AT_ONCE])


def _exclusive_services(n: int, services: int, size: int) -> Scenario:
    pods = []
    for app in (f"service-{i}" for i in range(services)):
        pods += replicas(app, size, {GPU: 1}, affinity=one_per_node(app))
    return Scenario(cluster(n), pods, [AT_ONCE, at_most(1, HOST)])


def anti_affinity(n: int) -> Scenario:
    """N nodes and 4 services that each need one replica on every node."""
    return _exclusive_services(n, services=4, size=n)


def small_services(n: int) -> Scenario:
    """N nodes and N services, each with 4 replicas on different nodes."""
    return _exclusive_services(n, services=n, size=4)


def spread(n: int) -> Scenario:
    """N nodes and one service of 2N replicas, spread evenly over the nodes."""
    pods = replicas("web", 2 * n, {GPU: 1}, topologySpreadConstraints=even_over(HOST, "web"))
    return Scenario(cluster(n), pods, [AT_ONCE, at_most(2, HOST)])


def zone_spread(n: int) -> Scenario:
    """N nodes in 5 zones, and N/5 services of 20 replicas, each spread evenly over the zones."""
    pods = []
    for app in (f"service-{i}" for i in range(n // ZONES)):
        pods += replicas(app, 4 * ZONES, {GPU: 1}, topologySpreadConstraints=even_over(ZONE, app))
    return Scenario(cluster(n), pods, [AT_ONCE, at_most(4, ZONE)])


def preferred(n: int) -> Scenario:
    """N nodes and 2N replicas that prefer each other's nodes."""
    pods = replicas("web", 2 * n, {GPU: 1}, affinity=preference("podAffinity", "web"))
    return Scenario(cluster(n), pods, [AT_ONCE])


def preferred_apart(n: int) -> Scenario:
    """N nodes and 4 services of N quarter GPUs, whose replicas prefer different nodes."""
    pods = []
    for app in (f"service-{i}" for i in range(4)):
        pods += replicas(app, n, {SHARE: 250}, affinity=preference("podAntiAffinity", app))
    return Scenario(cluster(n), pods, [AT_ONCE, at_most(1, HOST)])


def node_selectors(n: int) -> Scenario:
    """N nodes and 4N pods. Half select one node, and half a pool of 4 nodes."""
    pools = n // NODES_PER_POOL
    pods = []
    for i in range(2 * n):
        pods.append(pod("pinned", i, {GPU: 1}, nodeSelector={HOST: f"node-{i % n}"}))
    for i in range(2 * n):
        pods.append(pod("pooled", i, {GPU: 1}, nodeSelector={POOL: f"pool-{i % pools}"}))
    checks = [
        AT_ONCE,
        each("pinned", "be on its node", lambda run: run.node == run.index % n),
        each(
            "pooled", "be in its pool", lambda run: run.domain(POOL) == f"pool-{run.index % pools}"
        ),
    ]
    return Scenario(cluster(n), pods, checks)


def gangs(n: int) -> Scenario:
    """N nodes and 2N gangs of 2 pods, each confined to a rack."""
    pods = []
    for i in range(2 * n):
        pods += as_gang(replicas(f"train-{i}", 2, {GPU: 1}), within=RACK)
    return Scenario(cluster(n), pods, [AT_ONCE, gangs_within(RACK, "train")])
