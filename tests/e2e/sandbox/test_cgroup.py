"""Where the user may make a cgroup, the kernel itself keeps the memory limit."""

import os
from pathlib import Path

import pytest
from harness import output

OWN = Path("/proc/self/cgroup").read_text().strip()
PARENT = Path("/sys/fs/cgroup" + OWN.removeprefix("0::")).parent

pytestmark = pytest.mark.skipif(
    not OWN.startswith("0::/")
    or not os.access(PARENT / "cgroup.procs", os.W_OK)
    or "memory" not in (PARENT / "cgroup.subtree_control").read_text(),
    reason="this user has no version 2 cgroup with a memory controller",
)

FILL = """
    import os, sys
    fd = os.memfd_create("unmapped")
    for _ in range(int(sys.argv[1])):
        os.write(fd, bytes(1 << 20))
    print("filled")
"""


def test_memory_that_only_the_kernel_holds_counts(box):
    box.config('limits.memory = "64MiB"')
    assert output(box.python(FILL, "16")) == "filled\n"
    result = box.python(FILL, "128")
    assert (result.returncode, result.stdout) == (137, "")
    assert "memory limit of 64 MiB" in result.stderr
    assert not list(PARENT.glob("dwbox-*"))
