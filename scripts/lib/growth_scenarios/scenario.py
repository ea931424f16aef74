"""A scenario, and the checks that a replay really did the scenario's work."""

import csv
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from growth_scenarios.manifests import Object, node_labels


@dataclass
class PodRun:
    """A row of `kerf replay --placements`. An evicted pod has one for each submission."""

    job: str
    node: int | None
    wait: float

    @property
    def app(self) -> str:
        """The job's name without its last number."""
        return self.job.rpartition("-")[0]

    @property
    def index(self) -> int:
        return int(self.job.rpartition("-")[2])

    def domain(self, topology: str) -> str:
        return "" if self.node is None else node_labels(self.node)[topology]


# A check returns what is wrong with the runs, or None.
Check = Callable[[list[PodRun]], str | None]


def read_placements(path: Path) -> list[PodRun]:
    with path.open(newline="") as file:
        return [
            PodRun(
                row["job"].rpartition("/")[2],
                int(row["node"].removeprefix("node-")) if row["node"] else None,
                float(row["start"] or "inf") - float(row["submit"]),
            )
            for row in csv.DictReader(file)
        ]


@dataclass
class Scenario:
    """The input of one replay. In every scenario, all pods must start sooner or later."""

    nodes: list[Object]
    objects: list[Object]  # The pods, and whatever they refer to.
    checks: list[Check]
    evictions: tuple[int, int] = (0, 0)  # The least and the most that are right.
    flags: tuple[str, ...] = ()

    @property
    def pods(self) -> int:
        return sum(one["kind"] == "Pod" for one in self.objects)

    def problem_in(self, runs: list[PodRun]) -> str | None:
        if waiting := [run.job for run in runs if run.node is None]:
            return f"{len(waiting)} pods never started, such as {waiting[0]}"
        least, most = self.evictions
        if not least <= len(runs) - self.pods <= most:
            return f"{len(runs) - self.pods} pods were evicted, and not {least} to {most}"
        return next(filter(None, (check(runs) for check in self.checks)), None)


def each(app: str, should: str, holds: Callable[[PodRun], bool]) -> Check:
    """Checks every run of the jobs whose names start with `app`. There must be one."""

    def check(runs: list[PodRun]) -> str | None:
        chosen = [run for run in runs if run.job.startswith(app)]
        if not chosen:
            return f"no job is named {app}"
        return next((f"{run.job} should {should}" for run in chosen if not holds(run)), None)

    return check


def start_within(seconds: int, app: str = "") -> Check:
    return each(app, f"start within {seconds} s", lambda run: run.wait <= seconds)


def some_wait(runs: list[PodRun]) -> str | None:
    return None if any(run.wait > 0 for run in runs) else "no job waited, so there was no backlog"


def _group(runs: Iterable[PodRun], key: Callable[[PodRun], str]) -> dict[str, list[PodRun]]:
    groups = defaultdict(list)
    for run in runs:
        groups[key(run)].append(run)
    return groups


def at_most(count: int, topology: str, app: str = "") -> Check:
    """Checks that no app has more than `count` pods in one domain. Gangs count as one app."""

    def check(runs: list[PodRun]) -> str | None:
        found = Counter((run.app, run.domain(topology)) for run in runs if run.job.startswith(app))
        (name, domain), most = found.most_common(1)[0]
        return f"{domain} has {most} pods of {name}, over {count}" if most > count else None

    return check


def gangs_within(topology: str, app: str) -> Check:
    def check(runs: list[PodRun]) -> str | None:
        for job, members in _group(runs, lambda run: run.job).items():
            if job.startswith(app) and len({run.domain(topology) for run in members}) > 1:
                return f"the gang {job} is in more than one {topology}"
        return None

    return check
