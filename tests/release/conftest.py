from pathlib import Path

import pytest

from support.cluster.cluster_fixtures import running_cluster

RELEASES = sorted(one.parent for one in Path(__file__).parent.glob("*/stored"))
assert RELEASES


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def release(request):
    """The folder of one release's records."""
    return request.param


@pytest.fixture(scope="session")
def own_cluster():
    """Apart from that of other folders' tests, so that nothing needs cleaning up."""
    with running_cluster() as cluster:
        yield cluster
