"""The figures by which bench/racks and bench/slurm judge a run."""

import csv
from dataclasses import dataclass, field
from pathlib import Path
from statistics import mean

Table = list[dict[str, str]]


@dataclass
class Figures:
    held: float  # The percentage of the GPUs, over the last three quarters of the arrivals.
    waits: list[float]  # The mean minutes of large jobs, of other gangs, and of single pods.
    faults: dict[str, float] = field(default_factory=dict)


def read_table(path: Path) -> Table:
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def write_table(path: Path, rows: Table) -> None:
    with open(path, "w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def figures_of(placements: Table, gpus: int, node_gpus: int, large: int) -> Figures:
    """Takes the rows of `kerf replay --placements`. A job of `large` GPUs or more is large."""
    runs = [row for row in placements if row["node"]]
    arrivals = sorted({row["job"]: float(row["submit"]) for row in reversed(runs)}.values())
    begin, end = arrivals[len(arrivals) // 4], arrivals[-1]
    held = 0.0
    sizes: dict[str, int] = {}
    waits: dict[str, float] = {}
    for row in runs:
        own = len(row["gpus"].split("|"))
        held += own * max(0.0, min(end, float(row["end"] or end)) - max(begin, float(row["start"])))
        sizes[row["job"]] = sizes.get(row["job"], 0) + own
        waits.setdefault(row["job"], (float(row["start"]) - float(row["submit"])) / 60)
    bounds = [(large, gpus), (node_gpus + 1, large - 1), (1, node_gpus)]
    return Figures(
        100 * held / gpus / (end - begin),
        [mean(waits[job] for job in waits if low <= sizes[job] <= high) for low, high in bounds],
    )
