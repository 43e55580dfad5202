"""Real toolchains, offline, outside a box and in one with file hooks: `make toolchains`."""

import os
import sys
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).parents[1] / "e2e/sandbox"))

from harness import Box


@pytest.fixture
def box(tmp_path):
    assert os.geteuid() != 0, "these tests must not run as root: use `make toolchains`"
    return Box(tmp_path.resolve())
