import csv
import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
KERF = os.environ.get("KERF", str(ROOT / "build/bin/kerf"))
AGENT = str(Path(KERF).with_name("kerf-agent"))


def missing(what):
    """Skips the test for a user who lacks something, and fails it under CI."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(what)


def read_csv(path):
    with open(path, newline="") as file:
        return list(csv.DictReader(file))


def trace(name):
    """A file or folder of a public trace, which is not part of the project."""
    path = Path(os.environ.get("KERF_TRACES", ROOT.parent / "shared/traces")) / name
    if not path.exists():
        missing(f"there is no {path}; set KERF_TRACES (see docs/results.md)")
    return path.resolve()
