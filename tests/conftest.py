import subprocess

import pytest

from support.project import KERF, trace

pytest_plugins = [
    "support.cluster.cluster_fixtures",
    "support.node.agent_fixtures",
    "support.cluster.webhook_fixtures",
]


def pytest_addoption(parser):
    parser.addoption("--long", action="store_true", help="also run the tests that are marked long")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--long"):
        slow = [item for item in items if item.get_closest_marker("long")]
        config.hook.pytest_deselected(items=slow)
        items[:] = [item for item in items if item not in slow]


@pytest.fixture
def kerf(tmp_path):
    """Runs kerf in the test's own folder, and insists on its exit status."""

    def run(*arguments, status=0, **options):
        command = [KERF, *map(str, arguments)]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, **options)
        assert result.returncode == status, result.stderr
        return result

    return run


@pytest.fixture(scope="session")
def openb():
    return trace("openb")
