"""What was judged is what happens, whatever another thread does meanwhile.

Each race is run under dwbox, where it must never be won, and under a supervisor that only checks
and continues, where it must be. `make guards` sets GUARD_TRIES.
"""

import contextlib
import os
import select
import shutil
import signal
import socket
import threading

import pytest
from harness import ANY_PROGRAM, PROBES, output
from sandbox_support import forbid

TRIES = int(os.environ.get("GUARD_TRIES", "0"))
SECONDS = 3600 if TRIES else 200
STARTS_A_PROGRAM = ("exec", "script", "argument")
RACES = [
    *(
        (call, switch)
        for call in ("read", "write", "chmod", "connect", "exec")
        for switch in ("buffer", "symlink", "folder")
    ),
    ("unlink", "buffer"),
    ("unlink", "symlink"),
    ("script", "buffer"),
    ("argument", "buffer"),
]
IN_SECRET = 'context.input.workspace_path like "secret/*"'
FILE_RULES = "".join(forbid(action, IN_SECRET) for action in ("fs:read", "fs:write", "fs:delete"))
PROGRAM_RULES = (
    ANY_PROGRAM
    + forbid("shell:spawn", 'context.input.program_path like "*/secret/*"')
    + forbid("shell:spawn", 'context.input has arg1 && context.input.arg1 == "secret/file"')
)


def lay_out(box, switch):
    for folder, status in (("public", 0), ("secret", 1)):
        box.write(f"{folder}/file", folder)
        box.write(f"{folder}/script", f"#!/bin/sh\nexit {status}", 0o755)
        shutil.copy(f"/usr/bin/{'false' if status else 'true'}", box.workspace / folder / "program")
    (box.workspace / "other").symlink_to("secret")
    if switch == "folder":
        shutil.copytree(box.workspace / "public", box.workspace / "either")
    else:
        (box.workspace / "either").symlink_to("public")


@contextlib.contextmanager
def servers(box, switch):
    """Listens in both folders. The box may reach only the first."""
    with contextlib.chdir(box.workspace):
        listeners = [socket.socket(socket.AF_UNIX) for _ in range(2)]
        for listener, folder in zip(listeners, ("public", "secret"), strict=True):
            listener.bind(f"{folder}/socket")
            listener.listen(4096)
        if switch == "folder":
            os.symlink("../public/socket", "either/socket")
    box.config('[agent.filesystem]\nread = ["."]\nwrite = ["."]\nsockets = ["public/socket"]')
    done = threading.Event()

    def drain():
        while not done.is_set():
            for listener in select.select(listeners, [], [], 0.02)[0]:
                listener.accept()[0].close()

    thread = threading.Thread(target=drain)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
        for listener in listeners:
            listener.close()


def race(box, run, call, switch, *limits):
    """Returns how often the call reached `public`, reached `secret`, and failed."""
    signal.alarm(SECONDS + 30)
    lay_out(box, switch)
    pinned = os.open(box.workspace / "secret/file", os.O_RDONLY)
    words = (
        PROBES / "race",
        call,
        "buffer" if switch == "buffer" else "entries",
        *map(str, limits),
    )
    with servers(box, switch) if call == "connect" else contextlib.nullcontext():
        result = run(*words, stdin=pinned, timeout=SECONDS)
    os.close(pinned)
    return tuple(map(int, output(result).split()))


def boxed(box):
    return lambda *words, **options: box.run(*words, flags=["--logfile", "/dev/null"], **options)


@pytest.mark.parametrize(("call", "switch"), RACES)
def test_the_race_never_reaches_what_is_forbidden(box, call, switch):
    box.policy(PROGRAM_RULES if call in STARTS_A_PROGRAM else FILE_RULES)
    tries = TRIES or (300 if call in STARTS_A_PROGRAM else 2000)
    public, secret, failed = race(box, boxed(box), call, switch, tries)
    assert secret == 0
    assert public > 0 and failed > 0, "the target never changed, so nothing was shown"


@pytest.mark.parametrize(("call", "switch"), RACES)
def test_the_race_is_won_against_checking_and_continuing(box, call, switch):
    def supervised(*words, **options):
        judged = "programs" if call in STARTS_A_PROGRAM else "files"
        return box.outside(PROBES / "check_and_continue", judged, "secret/", *words, **options)

    assert race(box, supervised, call, switch, 100000, "first")[1] == 1


@pytest.mark.parametrize("switch", ["buffer", "symlink", "folder"])
def test_every_read_of_a_watched_file_is_recorded(box, switch):
    box.policy(
        'forbid (principal, action == Box::Action::"shell:spawn", resource) when temporal {'
        ' formerly within 1h Box::Action::"fs:read"::response{'
        ' input.workspace_path like "secret/*" } };'
    )
    public, secret, _ = race(box, boxed(box), "read", switch, TRIES or 2000)
    responses = box.log("--kind", "response", "--target", "~/project/secret/file")
    assert public > 0
    assert sum(response["count"] for response in responses) == secret > 0
