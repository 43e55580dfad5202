"""A box with a network: the policies, config and client code that the gateway's tests share."""

import json
import shutil
import textwrap
import time
from pathlib import Path

import pytest
from harness import ANY_PROGRAM, output

SECRET = "sk-real-7f3a9c1e5b2d8046"
OWN_REPLY = "x-strands-box-egress"

ANY_NETWORK = """
permit (principal, action == Box::Action::"net:connect", resource);
permit (principal, action == Box::Action::"http:request", resource);
permit (principal, action == Box::Action::"websocket:connect", resource);
"""


def forbid(action, condition, name="rule"):
    return (
        f'@id("{name}") forbid (principal, action == Box::Action::"{action}", resource)\n'
        f"when {{ {condition} }};\n"
    )


def forbid_after_read(action="net:connect"):
    return (
        f'@id("no_exfiltration") forbid (principal, action == Box::Action::"{action}", resource)\n'
        'when temporal { ever Box::Action::"fs:read"::response{ input.path like "*/.env" } };\n'
    )


def route(destination, *lines, name="api", ref="env://TOKEN"):
    head = [f"[egress.{name}]", f'destinations = ["{destination}"]', f'secret.ref = "{ref}"']
    return "\n".join([*head, *lines, ""])


def need(program):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")


def eventually(condition, seconds=10):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.01)


class NetworkBox:
    def __init__(self, box, mocks):
        self.box, self.mocks = box, mocks
        box.env["TOKEN"] = SECRET
        box.write(".env", "PASSWORD=hunter2\n")
        shutil.copy(Path(__file__).with_name("inside.py"), box.workspace)

    def setup(self, *tables, rules=(), gateway=(), permits=ANY_NETWORK):
        """Call it once the mocks exist."""
        self.box.policy(ANY_PROGRAM, permits, *rules)
        self.box.config(self.mocks.gateway_table(*gateway), *tables)

    def sh(self, script, **options):
        return output(self.box.sh(script, **options))

    def curl(self, arguments):
        return self.sh(f"curl -sS {arguments}")

    def python(self, script, **options):
        """Runs a script with all of inside.py, and returns what it gave to `report`."""
        text = "from inside import *\n" + textwrap.dedent(script)
        return [json.loads(line) for line in output(self.box.python(text, **options)).splitlines()]

    def start_python(self, script):
        return self.box.start("python3", "-c", "from inside import *\n" + textwrap.dedent(script))

    def denials(self):
        return json.dumps(self.box.denials())


def gateway_pid(run):
    children = Path(f"/proc/{run.pid}/task/{run.pid}/children").read_text().split()
    [pid] = [pid for pid in children if Path(f"/proc/{pid}/comm").read_text() == "dwbox-gateway\n"]
    return int(pid)


def status_of(pid):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return {name: value.strip() for name, _, value in (line.partition(":") for line in lines)}


def next_report(run):
    line = run.stdout.readline()
    assert line, run.stderr.read()
    return json.loads(line)


def go_on(run):
    run.stdin.write("\n")
    run.stdin.flush()
