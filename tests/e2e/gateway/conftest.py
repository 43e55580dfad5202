import pytest
from mocks import Mocks
from network_box import NetworkBox


@pytest.fixture
def mocks(tmp_path):
    with Mocks(tmp_path) as made:
        yield made


@pytest.fixture
def net(box, mocks):
    return NetworkBox(box, mocks)
