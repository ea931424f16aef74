import os
import subprocess

import pytest

from support.project import ROOT
from support.guest.whole_cluster import whole_cluster


@pytest.fixture(scope="session")
def image():
    """The one that KERF_IMAGE names, or else one of this checkout."""
    given = os.environ.get("KERF_IMAGE")
    return given or subprocess.check_output([ROOT / "scripts/image"], text=True).strip()


@pytest.fixture(scope="module")
def booted(image, tmp_path_factory):
    with whole_cluster(tmp_path_factory.mktemp("cluster")) as cluster:
        cluster.load_image(image)
        yield cluster
