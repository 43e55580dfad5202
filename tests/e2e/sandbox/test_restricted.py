"""Systems that lack something: the command never runs, and the message gives a cause and a fix.

Each system is imitated by a bubblewrap around dwbox, so no setting of this machine changes.
"""

import os
from pathlib import Path

import pytest
from harness import DWBOX, output
from sandbox_support import HOOKED, PYTHON, with_landlock

BUBBLEWRAP = ("bwrap", "--unshare-user", "--dev-bind", "/", "/")
NO_NAMESPACES = (*BUBBLEWRAP, "--disable-userns")


def covered_proc():
    """The kernel gives out a fresh /proc if any one mount of it is wholly visible."""
    mounts = map(str.split, Path("/proc/mounts").read_text().splitlines())
    covers = [f"{path}/sys/fs" for _, path, kind, *_ in mounts if kind == "proc"]
    return (
        *BUBBLEWRAP,
        *(word for path in covers if os.path.isdir(path) for word in ("--tmpfs", path)),
    )


@pytest.fixture
def bubblewrap(box):
    trial = box.outside(*NO_NAMESPACES, "true")
    if trial.returncode != 0:
        pytest.skip(f"bubblewrap cannot imitate other systems here: {trial.stderr}")


def assert_refused(box, result, cause):
    assert result.returncode == 125
    assert cause in result.stderr
    assert "fix: " in result.stderr
    assert not (box.workspace / "ran").exists()


def test_without_user_namespaces(box, bubblewrap):
    result = box.outside(*NO_NAMESPACES, *box.command_line("touch", "ran"))
    assert_refused(box, result, "user namespaces")


def test_without_a_fresh_proc(box, bubblewrap):
    result = box.outside(*covered_proc(), *box.command_line("touch", "ran"))
    assert_refused(box, result, "/proc are covered")


@pytest.mark.parametrize("landlock", ["ENOSYS", "EOPNOTSUPP", 1])
def test_without_landlock(box, landlock):
    assert_refused(box, with_landlock(box, landlock, *box.command_line("touch", "ran")), "Landlock")


def test_under_a_debugger(box):
    result = box.outside("strace", "-f", "-o", "/dev/null", *box.command_line("touch", "ran"))
    assert_refused(box, result, "debugger")


def test_inside_another_box(box):
    box.policy(HOOKED)
    inner = [DWBOX, "run", "--no-network", "--", "touch", "ran"]
    assert_refused(box, box.run(*inner, flags=["-e", "XDG_STATE_HOME=/tmp/state"]), "another box")


def test_ssh_accepts_an_included_file_that_root_owns(box, bubblewrap):
    main = box.write("ssh_config", "Include /etc/ssh/ssh_config.d/*.conf\n")
    system = (*BUBBLEWRAP, "--tmpfs", "/etc/ssh", "--ro-bind", main, "/etc/ssh/ssh_config")
    # Any file of root's will do, if it holds only comments.
    system += ("--ro-bind", "/etc/gai.conf", "/etc/ssh/ssh_config.d/site.conf")
    ssh = ("ssh", "-G", "mock.test")
    assert "Bad owner" in box.outside(*system, *ssh).stderr
    assert "hostname mock.test\n" in output(box.outside(*system, *box.command_line(*ssh)))


def test_an_older_landlock_loses_datagram_sockets_rather_than_the_guard_on_them(box):
    script = """if True:
        import socket
        socket.socketpair()
        try:
            socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        except OSError as error:
            print(error.strerror)
    """
    result = with_landlock(box, 2, *box.command_line(*PYTHON, script))
    assert output(result) == "Address family not supported by protocol\n"


def test_a_landlock_that_ignores_truncation_turns_the_change_hooks_on(box):
    script = "import os; os.truncate('file', 1)"
    box.write("file", "text")
    output(with_landlock(box, 2, *box.command_line(*PYTHON, script)))
    requests = box.log("--action", "fs:write", "--kind", "request")
    assert [request["target"] for request in requests] == ["~/project/file"]
