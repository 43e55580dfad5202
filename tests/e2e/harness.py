"""A throwaway home and workspace, and the release programs run in them."""

import ctypes
import json
import os
import subprocess
import textwrap
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"
DWBOX = BUILD / "dwbox"
DWCHECK = BUILD / "dwcheck"
PROBES = BUILD / "probes"
TIMEOUT = 60

LANDLOCK_VERSION = ctypes.CDLL(None).syscall(444, 0, 0, 1)
needs_landlock_scopes = pytest.mark.skipif(
    LANDLOCK_VERSION < 6, reason="dwbox refuses this before Linux 6.12, which added Landlock scopes"
)

ANY_PROGRAM = 'permit (principal, action == Box::Action::"shell:spawn", resource);\n'


class Box:
    """`workspace` is ~/project. `policy.dw` and `box.toml` in it are used when they exist."""

    def __init__(self, folder):
        self.folder = folder
        self.home = folder / "home"
        self.workspace = self.home / "project"
        self.workspace.mkdir(parents=True)
        self.env = {"HOME": str(self.home), "PATH": "/usr/bin:/bin", "LANG": "C.UTF-8"}
        self._started = []

    def write(self, name, text, mode=None):
        path = self.workspace / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"))
        if mode is not None:
            path.chmod(mode)
        return path

    def policy(self, *parts):
        return self.write("policy.dw", "\n".join(textwrap.dedent(part) for part in parts))

    def config(self, *parts):
        return self.write("box.toml", "\n".join(textwrap.dedent(part) for part in parts))

    def outside(self, *command, env=None, timeout=TIMEOUT, **options):
        """Runs any command in the workspace, with no box around it."""
        if "input" not in options:
            options.setdefault("stdin", subprocess.DEVNULL)
        options.setdefault("cwd", self.workspace)
        return subprocess.run(
            [os.fspath(word) for word in command],
            env=self.env | (env or {}),
            capture_output=True,
            text=True,
            errors="backslashreplace",
            timeout=timeout,
            **options,
        )

    def dwcheck(self, *arguments, **options):
        return self.outside(DWCHECK, *arguments, **options)

    def dwbox(self, verb, *arguments, **options):
        """Runs a subcommand other than `run` on this box."""
        return self.outside(
            DWBOX, verb, *self._file_flag("--config", "box.toml"), *arguments, **options
        )

    def command_line(self, *command, flags=()):
        files = self._file_flag("--config", "box.toml") + self._file_flag("--policy", "policy.dw")
        return [os.fspath(word) for word in (DWBOX, "run", *files, *flags, "--", *command)]

    def run(self, *command, flags=(), **options):
        return self.outside(*self.command_line(*command, flags=flags), **options)

    def sh(self, script, **options):
        return self.run("sh", "-c", textwrap.dedent(script), **options)

    def python(self, script, *arguments, **options):
        return self.run("python3", "-c", textwrap.dedent(script), *arguments, **options)

    def start(self, *command, flags=(), env=None, **options):
        """Starts a run with pipes for all three streams. It is killed when the test ends."""
        for stream in ("stdin", "stdout", "stderr"):
            options.setdefault(stream, subprocess.PIPE)
        process = subprocess.Popen(
            self.command_line(*command, flags=flags),
            cwd=self.workspace,
            env=self.env | (env or {}),
            text=True,
            **options,
        )
        self._started.append(process)
        return process

    def log(self, *flags):
        result = self.dwbox("log", "--json", *flags)
        assert result.returncode == 0, result.stderr
        return [json.loads(line) for line in result.stdout.splitlines()]

    def denials(self):
        return [record for record in self.log() if record.get("verdict") == "deny"]

    def close(self):
        for process in self._started:
            with process:
                process.kill()

    def _file_flag(self, flag, name):
        return [flag, name] if (self.workspace / name).exists() else []


def output(result):
    """The stdout of a command that must have succeeded."""
    assert result.returncode == 0, f"status {result.returncode}\n{result.stdout}\n{result.stderr}"
    return result.stdout
