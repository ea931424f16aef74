import subprocess

import pytest

from support.project import ROOT


@pytest.mark.parametrize(
    "folder, header, complaint",
    [
        ("scheduler", '"base/units.h"', ""),
        ("scheduler/cycle", '"scheduler/queue/nominator.h"', ""),
        ("scheduler", '"k8s/client/api.h"', "scheduler may not include k8s/client/api.h"),
        ("sim/run", '"k8s/fields/names.h"', "sim/run may not include k8s/fields/names.h"),
        ("node/ledger", '"node/dra/a.h"', "node/ledger may not include node/dra/a.h"),
        ("scheduler/scoring", "<random>", "random would make the engine impure"),
        ("stray", "<string>", "stray is not a folder of any library in CMakeLists.txt"),
    ],
)
def test_only_what_the_build_allows_may_be_included(tmp_path, folder, header, complaint):
    (tmp_path / "CMakeLists.txt").write_text((ROOT / "src/CMakeLists.txt").read_text())
    (tmp_path / folder).mkdir(parents=True)
    (tmp_path / folder / "file.h").write_text(f"#include {header}\n")
    command = [ROOT / "scripts/check-layers", tmp_path]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.stdout.partition(": ")[2].strip() == complaint
    assert result.returncode == bool(complaint)
