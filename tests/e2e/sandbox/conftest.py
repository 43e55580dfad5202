import pytest

pytest.register_assert_rewrite("sandbox_support")
