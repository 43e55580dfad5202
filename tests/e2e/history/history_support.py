"""Policies that need no server, and a shell that stays in a running box."""

import time

from harness import ANY_PROGRAM

TAINT = """
@id("taint")
@description("No writing after a secret.")
forbid (principal, action == Box::Action::"fs:write", resource)
when temporal { ever Box::Action::"fs:read"::response{ input.path like "*/.env" } };
"""
NO_DELETING = """
@id("keep")
forbid (principal, action == Box::Action::"fs:delete", resource)
when temporal { ever Box::Action::"fs:read"::response{ input.path like "*/.env" } };
"""
REFUSED = 125


def forbid_writing(pattern):
    return f"""
    @id("frozen")
    forbid (principal, action == Box::Action::"fs:write", resource)
    when {{ context.input.path like "{pattern}" }};
    """


def prepare(box, *rules):
    box.write(".env", "KEY=1\n")
    box.policy(ANY_PROGRAM, *(rules or [TAINT]))


def taint(box, *rules):
    prepare(box, *rules)
    assert box.sh("echo 1 > before; cat .env; echo 1 > after").returncode != 0
    assert (box.workspace / "before").exists() and not (box.workspace / "after").exists()


def history_file(box):
    (path,) = box.home.rglob("history.db")
    return path


def wait_for(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


class Shell:
    def __init__(self, box, flags=()):
        self.process = box.start("sh", flags=flags)
        assert self.succeeds("true")

    def succeeds(self, command):
        self.process.stdin.write(f"({command}) >/dev/null 2>&1; echo $?\n")
        self.process.stdin.flush()
        line = self.process.stdout.readline()
        assert line, self.process.stderr.read()
        return line == "0\n"

    def stop(self):
        _, errors = self.process.communicate("exit 0\n", timeout=20)
        assert self.process.returncode == 0, errors
        return errors
