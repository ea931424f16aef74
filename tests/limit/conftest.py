import pytest

from support.tenants import Host


@pytest.fixture
def host(tmp_path):
    return Host(tmp_path)
