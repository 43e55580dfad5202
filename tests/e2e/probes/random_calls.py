"""random_calls FIRST_SEED COUNT: makes a random sequence of path calls for each seed.

Each runs in a new folder under ./arena. The output lists every call and its result, and depends
only on the seeds and on the kernel's answers.
"""

import os
import random
import stat
import sys

from calls import NAMES, buffer, call, evaluate, longs

STEPS = 50
CWD, NOFOLLOW, EMPTY = (NAMES[name] for name in ("CWD", "AT_SYMLINK_NOFOLLOW", "AT_EMPTY_PATH"))
OPEN_FLAGS = {
    **dict.fromkeys([os.O_TRUNC, os.O_APPEND, os.O_DIRECTORY, os.O_NOFOLLOW, os.O_EXCL], 0.15),
    **dict.fromkeys([os.O_PATH, os.O_CLOEXEC, os.O_NOATIME, os.O_TMPFILE, os.O_SYNC], 0.08),
    os.O_CREAT: 0.3,
    os.O_NONBLOCK: 1,  # There are FIFOs.
}


class Sequence:
    def __init__(self, seed, root):
        self.random = random.Random(seed)
        self.pick = self.random.choice
        self.root = root
        os.umask(0o22)
        os.makedirs(f"{root}/d/d")
        os.chdir(root)
        for name in ("f", "d/f"):
            with open(name, "w") as file:
                file.write(name)
        for name, text in {"l": "f", "m": "d", "x": "n", "d/l": "../d", "d/x": "x"}.items():
            os.symlink(text, name)
        self.fds = [os.open("d", os.O_RDONLY), os.open(".", os.O_PATH), os.open("f", os.O_RDONLY)]

    def flags(self, chances):
        return sum(flag for flag, chance in chances.items() if self.random.random() < chance)

    def fd(self):
        return self.pick(self.fds) if self.random.random() < 0.97 else 999

    def text(self):
        names = ["d"] * 4 + ["f", "f", "l", "m", "x", "n", "n", "o", ".", "..", ""]
        parts = [self.pick(names) for _ in range(self.pick([1, 1, 1, 2, 2, 3]))]
        ending = self.pick([""] * 24 + ["/", "/", "/", "//", "/."])
        return "/".join(parts).lstrip("/") + (ending if any(parts) else "")

    def place(self, followed=False):
        """A directory argument and a path, which lead nowhere outside the root."""
        while True:
            starts = [""] * 12 + [f"{self.root}/", "/proc/self/cwd/", f"/dev/fd/{self.fd()}/"]
            directory, path = self.pick([CWD, self.fd()]), self.pick(starts) + self.text()
            base = "/proc/self/cwd" if directory == CWD else f"/proc/self/fd/{directory}"
            # The link itself is no target, as the box's /proc is read-only.
            if followed and self.random.random() < 0.1:
                path = f"/proc/self/fd/{self.fd()}"
            whole = os.path.join(base, path)
            # A removed file can be reopened only as it was opened, as documented.
            if os.path.realpath(whole).endswith(" (deleted)"):
                continue
            parent = (
                whole if path.startswith("/proc/self/fd/") else os.path.dirname(whole.rstrip("/"))
            )
            if all(map(self.is_inside, (whole, parent if path else whole))):
                return directory, path

    def is_inside(self, path):
        real = os.path.realpath(path)
        return real == self.root or real.startswith(
            (f"{self.root}/", f"/proc/{os.getpid()}/fd/999")
        )

    def path(self):
        while True:
            directory, path = self.place()
            if directory == CWD:
                return path

    def mode(self):
        # The owner can always search a directory, or is_inside could be misled.
        return self.pick([0o777, 0o755, 0o700, 0o500, 0o2750, 0o1777])

    def open_flags(self):
        return self.pick([0, 0, 0, 1, 1, 2, 2, 3]) | self.flags(OPEN_FLAGS)

    def open_how(self):
        flags = self.open_flags() & ~os.O_PATH  # With openat2 it is refused, as documented.
        mode = self.mode() if flags & os.O_CREAT or flags & os.O_TMPFILE == os.O_TMPFILE else 0
        # All limits but RESOLVE_NO_XDEV, as a box has mounts of its own.
        return flags, mode, self.flags(dict.fromkeys([2, 4, 8, 16], 0.2))

    def at_flags(self):
        return self.flags({NOFOLLOW: 0.3, EMPTY: 0.3, 0x40000000: 0.02})

    def next_call(self):
        """Tuples stand for arrays of longs, and None for a buffer."""
        place, pick, mode = self.place, self.pick, self.mode
        choices = [
            *[lambda: ("openat", *place(True), self.open_flags(), mode())] * 5,
            *[lambda: ("openat2", *place(True), self.open_how(), 24)] * 2,
            *[lambda: ("renameat2", *place(), *place(), pick([0, 0, 0, 1, 2, 3]))] * 2,
            lambda: ("mkdirat", *place(), mode()),
            lambda: ("mknodat", *place(), pick([0, stat.S_IFIFO]) | mode()),
            lambda: ("unlinkat", *place(), pick([0, 0x200])),
            lambda: ("symlinkat", pick(["", "", "", f"{self.root}/"]) + self.text(), *place()),
            lambda: ("linkat", *place(True), *place(), pick([0, 0x400])),
            lambda: ("fchmodat", *place(True), mode()),
            lambda: ("fchmod", self.fd(), mode()),
            lambda: ("fchownat", *place(), -1, pick([-1, os.getgid()]), self.at_flags()),
            lambda: ("truncate", self.path(), pick([0, 1, 9, -1])),
            lambda: ("utimensat", *place(), (5, 0, 7, pick([0, 0, -5])), self.at_flags()),
            lambda: (
                pick(["setxattr", "lsetxattr"]),
                self.path(),
                "user.a",
                "v",
                1,
                pick([0, 1, 2]),
            ),
            lambda: (pick(["removexattr", "lremovexattr"]), self.path(), "user.a"),
            lambda: ("newfstatat", *place(True), None, self.at_flags()),
            lambda: ("statx", *place(), self.at_flags(), 0x7FF, None),
            lambda: ("faccessat2", *place(), pick([0, 1, 2, 4, 7, 8]), self.at_flags()),
            lambda: ("readlinkat", *place(), None, pick([0, 2, 999, 999])),
            lambda: ("chdir", self.path()),
            lambda: ("umask", pick([0, 0o22, 0o77])),
        ]
        return pick(choices)()

    def make(self, name, *given):
        out = buffer()
        arguments = [out if a is None else longs(*a) if type(a) is tuple else a for a in given]
        result = call(name, *arguments)
        if name.startswith("openat"):
            self.fds.append(result)
            return result, describe_fd(result)
        if name == "statx":
            return out.raw[16:30].hex()  # Links, owner, group and mode.
        if name == "newfstatat":
            return out.raw[16:36].hex()
        return result, out.value.decode()

    def play(self):
        for _ in range(STEPS):
            step = self.next_call()
            result = evaluate("make(*step)", {"make": self.make, "step": step})
            yield f"{step} = {result}"
        for fd in self.fds:
            os.close(fd)


def describe_fd(fd):
    status = os.fstat(fd)
    # A reopened file cannot keep O_NOFOLLOW, which has no effect after the open.
    flags = call("fcntl", fd, 3) & ~os.O_NOFOLLOW
    name = os.readlink(f"/proc/self/fd/{fd}").partition("#")[0].replace(f"/proc/{os.getpid()}/", "")
    return name, stat.filemode(status.st_mode), oct(flags), os.get_inheritable(fd)


def main():
    first, count = map(int, sys.argv[1:])
    arena = os.path.abspath("arena")
    for seed in range(first, first + count):
        for line in Sequence(seed, f"{arena}/{seed}").play():
            print(seed, line.replace(f"{arena}/{seed}", "ROOT"))


if __name__ == "__main__":
    main()
