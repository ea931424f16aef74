"""Scenarios in which jobs arrive faster than they can run."""

from dataclasses import replace
from random import Random

from growth_scenarios.manifests import GPU, GPUS_PER_NODE, SHARE, as_gang, cluster, pod, replicas
from growth_scenarios.scenario import Scenario, some_wait

HOUR = 3600


def _different_jobs(nodes: int, arrivals: list[int]) -> Scenario:
    random = Random(1)
    pods = []
    for i, second in enumerate(arrivals):
        limits = {GPU: random.choice((1, 1, 2, 4, 8)), "memory": f"{4096 + i}Mi"}
        pods.append(pod("job", i, limits, arrives=second, runs=random.randint(600, 4 * HOUR)))
    return Scenario(cluster(nodes), pods, [some_wait])


def backlog(n: int) -> Scenario:
    """100 nodes and N jobs, one a second, no two of which ask for the same memory."""
    return _different_jobs(100, list(range(n)))


def backlog_fifo(n: int) -> Scenario:
    """The jobs of `backlog` under --order fifo."""
    return replace(backlog(n), flags=("--order", "fifo"))


def growing_backlog(n: int) -> Scenario:
    """N nodes, and 10N different jobs that arrive within an hour."""
    return _different_jobs(n, [i * HOUR // (10 * n) for i in range(10 * n)])


def share_backlog(n: int) -> Scenario:
    """4 nodes and N jobs, one a second, with different shares of a GPU and different memory."""
    random = Random(1)
    pods = []
    for i in range(n):
        limits = {SHARE: random.randint(50, 950), "memory": f"{1024 + i}Mi"}
        pods.append(pod("job", i, limits, arrives=i, runs=random.randint(600, 4 * HOUR)))
    return Scenario(cluster(4), pods, [some_wait])


def durations(n: int) -> Scenario:
    """32 nodes, and N jobs and gangs of 1 to 64 GPUs whose run times have a long tail."""
    random = Random(1)
    pods = []
    for i in range(n):
        (gpus,) = random.choices((1, 2, 4, 8, 16, 32, 64), weights=(5, 1, 1, 2, 1, 1, 1))
        runs = 60 + round(random.lognormvariate(7, 1.8))
        each = min(gpus, GPUS_PER_NODE)
        members = replicas(f"job-{i}", gpus // each, {GPU: each}, arrives=20 * i, runs=runs)
        pods += as_gang(members) if len(members) > 1 else members
    return Scenario(cluster(32), pods, [some_wait])


def told_durations(n: int) -> Scenario:
    """The jobs of `durations` under --tell-durations."""
    return replace(durations(n), flags=("--tell-durations",))
