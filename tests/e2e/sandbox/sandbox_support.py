"""Rules, probes and checks that the sandbox's tests share."""

import errno
import json
import os
import re
import shutil
import stat
import time
from pathlib import Path

from harness import ANY_PROGRAM, ROOT, output

PYTHON = ("/usr/bin/python3", "-I", "-S", "-c")
GIT_IDENTITY = ("-c", "user.name=Tester", "-c", "user.email=tester@mail.test")


def rule(effect, action, condition="true", name=None):
    label = f'@id("{name}") ' if name else ""
    head = f'{effect} (principal, action == Box::Action::"{action}", resource)'
    return f"{label}{head} when {{ {condition} }};\n"


def forbid(action, condition="true", name=None):
    return rule("forbid", action, condition, name)


def permit(action, condition="true"):
    return rule("permit", action, condition)


def forbid_after(word, action, fields, kind="response"):
    """Once such an event has happened, no program may be given the argument `word`."""
    return (
        'forbid (principal, action == Box::Action::"shell:spawn", resource)\n'
        f'when {{ context.input.args.contains("{word}") }}\n'
        f'when temporal {{ ever Box::Action::"{action}"::{kind}{{ {fields} }} }};\n'
    )


WATCH_SECRET = forbid_after("tainted", "fs:read", 'input.path like "*/.env"')
IS_TAINTED = "run('/usr/bin/true', 'tainted')"
# Opens, changes and programs are hooked, and nothing ordinary is denied.
HOOKED = ANY_PROGRAM + WATCH_SECRET
# So is every other call that can be.
ALL_HOOKED = HOOKED + "".join(
    forbid(
        "fs:read",
        f'context.input.operation == Box::FsReadOperation::"{operation}"'
        ' && context.input.path like "*/never-there"',
    )
    for operation in ("read_metadata", "read_link", "change_dir", "exec")
)


def probe(name):
    """The command that runs a Python probe, wherever Python itself is visible."""
    return (*PYTHON, (ROOT / "tests/e2e/probes" / name).read_text())


def attempt(box, *expressions, bare=False, **options):
    """Evaluates the expressions in one process, with probes/calls.py, and returns the results."""
    run = box.outside if bare else box.run
    return json.loads(output(run(*probe("calls.py"), *expressions, **options)))


def expect(box, cases, **options):
    """`cases` maps expressions to their results; `...` stands for any success."""
    results = attempt(box, *cases, **options)
    found = {
        expression: ... if cases[expression] is ... and not is_error(result) else result
        for expression, result in zip(cases, results, strict=True)
    }
    assert found == cases


def is_error(result):
    return isinstance(result, str) and hasattr(errno, result)


def describe_file(path):
    status = path.lstat()
    content = None
    if stat.S_ISLNK(status.st_mode):
        content = os.readlink(path)
    elif stat.S_ISREG(status.st_mode) and os.access(path, os.R_OK):
        content = path.read_bytes()
    attributes = os.listxattr(path, follow_symlinks=False)
    # Only a time that a test has set is the same in two trees.
    old_time = status.st_mtime_ns if status.st_mtime < 1e6 else None
    return stat.filemode(status.st_mode), status.st_nlink, content, attributes, old_time


def snapshot(folder):
    paths = (Path(top, name) for top, *lists in os.walk(folder) for name in lists[0] + lists[1])
    return {str(path.relative_to(folder)): describe_file(path) for path in paths}


def calls_named_in(source):
    return set(re.findall(r"\bSYS_(\w+)", (ROOT / source).read_text()))


def wait_until(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)


def descendants(pid):
    found = []
    for children in Path(f"/proc/{pid}/task").glob("*/children"):
        for child in map(int, children.read_text().split()):
            found += [child, *descendants(child)]
    return found


def process_state(pid):
    """Its letter in /proc; "Z" also if it is gone."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]
    except (FileNotFoundError, ProcessLookupError):
        return "Z"


def wait_until_gone(pids):
    wait_until(lambda: all(process_state(pid) in "ZX" for pid in pids))


def with_landlock(box, version, *command):
    """Runs dwbox as if the kernel had that Landlock version; or, given an errno's name, none."""
    fault = f"retval={version}" if isinstance(version, int) else f"error={version}"
    inject = f"inject=landlock_create_ruleset:{fault}"
    return box.outside("strace", "-o", "/dev/null", "-e", inject, *command)


def run_both_ways(box, script, env=(), **options):
    """Runs a script outside, and then with hooks on, in the same fresh folder. Returns stdouts."""
    box.policy(HOOKED)
    project = box.workspace / "work"
    original = project.rename(box.home / "original")
    env = dict(env) | {"HOME": str(project / "home")}
    command = ("env", "-C", project, *(f"{name}={value}" for name, value in env.items()))
    outputs = []
    for run in (box.outside, box.run):
        shutil.rmtree(project, ignore_errors=True)
        shutil.copytree(original, project, symlinks=True)
        (project / "home").mkdir()
        outputs.append(output(run(*command, "sh", "-ec", script, **options)))
    assert box.denials() == []
    return outputs
