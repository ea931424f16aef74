"""The scenarios of bench/growth at a small size. Their speed is measured only there."""

import subprocess

from support.project import KERF, ROOT


def test_every_scenario_does_the_work_that_it_describes():
    command = [ROOT / "bench/growth", "--check", "--kerf", KERF]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    assert "rack-preempt at 24: the replay did its work" in result.stdout
