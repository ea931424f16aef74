import subprocess

import pytest

from support.project import KERF, ROOT


@pytest.fixture(scope="session")
def version():
    return subprocess.check_output([KERF, "--version"], text=True).split()[1]


@pytest.fixture(scope="session")
def release(version):
    """The folder with all that a release publishes."""
    subprocess.run([ROOT / "scripts/release", f"v{version}", "registry.example/kerf"], check=True)
    return ROOT / "build/release"
