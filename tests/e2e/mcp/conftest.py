import pytest

pytest.register_assert_rewrite("mcp_rig")

from mcp_rig import Rig  # noqa: E402


@pytest.fixture
def rig(box):
    made = Rig(box)
    yield made
    made.close()
