import pytest

from support.node.tenants import Host


@pytest.fixture
def host(tmp_path):
    return Host(tmp_path)
