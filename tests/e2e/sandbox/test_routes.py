"""Every file operation, by every system call that leads to it: allowed, forbidden and observed."""

import functools
import os
import platform
import tempfile
from pathlib import Path
from typing import NamedTuple

import pytest
from harness import ANY_PROGRAM, Box
from sandbox_support import (
    ALL_HOOKED,
    attempt,
    calls_named_in,
    forbid,
    forbid_after,
    is_error,
    snapshot,
)

VOCABULARY = {
    "fs:read": "read_content read_metadata enumerate read_link change_dir exec",
    "fs:write": "write_content create_dir set_permissions symlink",
    "fs:delete": "remove_file remove_dir",
    "fs:move": "rename",
}
ACTIONS = {name: action for action, names in VOCABULARY.items() for name in names.split()}

# Each route has a folder of its own, holding `file`, `folder`, `link` and `other`; `new` is
# missing. T is the path that is judged, O is `other`, N is `new`, and D is open on the folder.
FD = "os.open(T, O_RDONLY)"
PINNED = "os.open(T, O_PATH | O_NOFOLLOW)"
TIMES = "longs(1000, 0, 2000, 0)"
TABLE = {
    ("read_content", "file"): [
        "open: T, O_RDONLY",
        "openat: CWD, T, O_RDWR",
        "openat: D, 'file', O_RDONLY",
        "openat: D, 'link', O_RDONLY",
        "openat: D, 'folder/../file', O_RDONLY",
        "openat: CWD, os.path.abspath(T), O_RDONLY",
        "openat: CWD, '/proc/self/cwd/' + T, O_RDONLY",
        f"openat: CWD, '/proc/self/fd/%d' % {PINNED}, O_RDONLY",
        f"openat: CWD, '/dev/fd/%d' % {PINNED}, O_RDONLY",
        "openat: CWD, '/proc/thread-self/root' + os.path.abspath(T), O_RDONLY",
        "openat: CWD, T, O_RDONLY | O_CREAT, 0o600",
        "openat: CWD, T, O_RDONLY | 1 << 40",
        "openat2: CWD, T, longs(O_RDONLY, 0, 0), 24",
        "openat2: D, '/file', longs(O_RDONLY, 0, 0x10), 24",
        "link: T, N",
        "linkat: D, 'link', CWD, N, AT_SYMLINK_FOLLOW",
        "rename: T, N",
        "renameat2: CWD, O, CWD, T, RENAME_EXCHANGE",
    ],
    ("enumerate", "folder"): ["openat: CWD, T, O_RDONLY | O_DIRECTORY", "openat: CWD, T + '/.'"],
    ("read_metadata", "file"): [
        "stat: T, buffer()",
        "lstat: T, buffer()",
        f"fstat: {PINNED}, buffer()",
        "newfstatat: D, 'link', buffer(), 0",
        "statx: D, 'file', 0, 0x7ff, buffer()",
        "access: T, os.R_OK",
        "faccessat: D, 'file', os.F_OK",
        "faccessat2: D, 'file', os.W_OK, 0",
    ],
    ("exec", "file"): ["access: T, os.X_OK", "faccessat2: CWD, T, os.X_OK, 0"],
    ("read_link", "link"): [
        "readlink: T, buffer(), 99",
        "readlinkat: D, 'link', buffer(), 99",
        f"readlinkat: {PINNED}, '', buffer(), 99",
    ],
    ("change_dir", "folder"): ["chdir: T", f"fchdir: {FD}"],
    ("write_content", "file"): [
        "open: T, O_WRONLY",
        "openat: CWD, T, O_RDWR",
        "openat: D, 'link', O_WRONLY | O_APPEND",
        "openat: CWD, T, O_RDONLY | O_TRUNC",
        f"openat: CWD, '/proc/self/fd/%d' % {FD}, O_WRONLY",
        "openat2: CWD, T, longs(O_WRONLY | O_TRUNC, 0, 0), 24",
        "creat: T, 0o600",
        "truncate: T, 1",
        f"utimensat: CWD, T, {TIMES}, 0",
        f"utimensat: {FD}, 0, {TIMES}, 0",
        f"utimes: T, {TIMES}",
        "utime: T, longs(1000, 2000)",
        f"futimesat: D, 'file', {TIMES}",
        "linkat: CWD, T, CWD, N, 0",
        "renameat: CWD, O, CWD, T",
    ],
    ("write_content", "new"): [
        "openat: CWD, T, O_RDONLY | O_CREAT, 0o666",
        "mknod: T, S_IFIFO | 0o666",
        "mknodat: D, 'new', 0o666",
        "link: O, T",
        "linkat: CWD, '/proc/self/fd/%d' % os.open('.', O_TMPFILE | O_WRONLY), CWD, T, 0x400",
        "rename: O, T",
        "bind: (s := socket.socket(socket.AF_UNIX)).fileno(), b'\\1\\0' + T.encode(), 2 + len(T)",
    ],
    ("create_dir", "new"): ["mkdir: T, 0o777", "mkdirat: D, 'new/', 0o750"],
    ("symlink", "new"): ["symlink: 'file', T", "symlinkat: 'file', D, 'new'"],
    ("set_permissions", "file"): [
        "chmod: T, 0o600",
        "fchmodat: D, 'link', 0o600",
        f"fchmod: {FD}, 0o600",
        "chown: T, os.getuid(), -1",
        "lchown: T, -1, os.getgid()",
        "fchownat: D, 'file', -1, -1, 0",
        f"fchownat: {PINNED}, '', -1, -1, AT_EMPTY_PATH",
        f"fchown: {FD}, -1, -1",
        "setxattr: T, 'user.new', 'v', 1, 0",
        "lsetxattr: T, 'user.new', 'v', 1, 0",
        f"fsetxattr: {FD}, 'user.new', 'v', 1, 0",
        "removexattr: T, 'user.old'",
        "lremovexattr: T, 'user.old'",
        f"fremovexattr: {FD}, 'user.old'",
    ],
    ("remove_file", "file"): ["unlink: T", "unlinkat: D, 'file', 0", "rename: O, T"],
    ("remove_dir", "folder"): ["rmdir: T", "unlinkat: D, 'folder', AT_REMOVEDIR"],
    ("rename", "file"): ["rename: T, N", "renameat2: CWD, T, CWD, O, RENAME_EXCHANGE"],
    ("rename", "new"): ["renameat: D, 'other', D, 'new'", "renameat2: CWD, O, CWD, T, 1"],
}
ONLY_X86 = """open creat mkdir mknod unlink rmdir symlink link rename chmod chown lchown utime
    utimes futimesat stat lstat access readlink"""


class Route(NamedTuple):
    operation: str
    target: str
    call: str
    arguments: str
    folder: str

    @property
    def path(self):
        return f"{self.folder}/{self.target}"

    @property
    def expression(self):
        given = f"'{self.path}', '{self.folder}/other', '{self.folder}/new'"
        # The call may change the directory, so the first step is back to the workspace.
        return (
            f"os.chdir(os.environ['PWD']) or (lambda T, O, N, D: call('{self.call}', "
            f"{self.arguments}))({given}, os.open('{self.folder}', O_PATH))"
        )


ALL_ROUTES = [
    Route(operation, target, *row.split(": ", 1), f"{operation}-{target}-{index}")
    for (operation, target), rows in TABLE.items()
    for index, row in enumerate(rows)
]
ROUTES = [
    route
    for route in ALL_ROUTES
    if platform.machine() == "x86_64" or route.call not in ONLY_X86.split()
]
each_route = pytest.mark.parametrize("route", ROUTES, ids=lambda it: f"{it.folder}-{it.call}")


def literal(operation):
    kind = ACTIONS[operation].removeprefix("fs:").title()
    return f'Box::Fs{kind}Operation::"{operation}"'


def lay_out(box, route):
    os.setxattr(box.write(f"{route.folder}/file", "text", 0o755), "user.old", b"v")
    folder = box.write(f"{route.folder}/other", "other text").parent
    (folder / "folder").mkdir()
    (folder / "link").symlink_to("file")


def play(routes, policy, expressions):
    """Returns each route's results, its folder before and after, and the denials."""
    with tempfile.TemporaryDirectory() as folder:
        box = Box(Path(folder).resolve())
        for route in routes:
            lay_out(box, route)
        # Elsewhere, as a policy in the workspace would by itself turn some hooks on.
        (box.home / "rules.dw").write_text(policy or "")
        options = {"flags": ["--policy", box.home / "rules.dw"]}
        if not policy:
            options = {"bare": True, "env": {"PWD": str(box.workspace)}}
        before = {route: snapshot(box.workspace / route.folder) for route in routes}
        steps = [step for route in routes for step in expressions(route)]
        results = iter(attempt(box, *steps, **options))
        return (
            {route: [next(results) for _ in expressions(route)] for route in routes},
            before,
            {route: snapshot(box.workspace / route.folder) for route in routes},
            box.denials() if policy else [],
        )


def routes_to(operation):
    return [route for route in ROUTES if route.operation == operation]


@functools.cache
def allowed(policy):
    return play(ROUTES, policy, lambda route: [route.expression])


@functools.cache
def forbidden(operation):
    routes = routes_to(operation)
    paths = ", ".join(f'"{route.path}"' for route in routes)
    condition = (
        f"context.input.operation == {literal(operation)}"
        f" && [{paths}].contains(context.input.workspace_path)"
    )
    return play(routes, forbid(ACTIONS[operation], condition, "no"), lambda it: [it.expression])


@functools.cache
def observed(operation):
    def watch(route):
        fields = f'input.workspace_path: "{route.path}", input.operation: {literal(operation)}'
        # A move's response comes under its new name.
        kind = "request" if (operation, route.target) == ("rename", "file") else "response"
        return forbid_after(route.folder, ACTIONS[operation], fields, kind)

    def steps(route):
        check = f"run('/usr/bin/true', '{route.folder}')"
        return [check, route.expression, check]

    routes = routes_to(operation)
    return play(routes, ANY_PROGRAM + "".join(map(watch, routes)), steps)


def test_every_hooked_call_has_a_route():
    elsewhere = {"execve", "execveat", "connect", "sched_getaffinity", "sched_setaffinity"}
    tested = {route.call for route in ALL_ROUTES} | elsewhere
    assert calls_named_in("enforce/hooks/table.c") - tested == set()


@each_route
def test_allowed_it_does_what_the_kernel_does(route):
    bare_results, _, bare_tree, _ = allowed(None)
    results, _, tree, _ = allowed(ALL_HOOKED)
    assert not is_error(bare_results[route][0])
    assert not is_error(results[route][0])
    assert tree[route] == bare_tree[route]


@each_route
def test_forbidden_it_fails_changes_nothing_and_is_logged(route):
    results, before, after, denials = forbidden(route.operation)
    assert results[route] == ["EACCES"]
    assert after[route] == before[route]
    logged = {
        (denial["action"], denial["input"]["operation"], denial["rule"])
        for denial in denials
        if denial["target"] == f"~/project/{route.path}"
    }
    assert logged == {(ACTIONS[route.operation], route.operation, "no")}


@each_route
def test_observed_it_changes_the_next_verdict(route):
    earlier, result, later = observed(route.operation)[0][route]
    assert (earlier, is_error(result), later) == (0, False, "EACCES")
