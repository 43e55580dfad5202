"""Starting programs: how each is spelled for rules, who started it, and how it ended."""

import re
import shutil
from pathlib import Path

import pytest
from harness import ANY_PROGRAM, output
from sandbox_support import attempt, expect, forbid, forbid_after, permit

LOADER = re.search(r"/\S*/ld-linux\S*", Path("/proc/self/maps").read_text())[0]
TOUCH = "words('touch', 'ran'), words()"
OPEN_TOUCH = "os.open('/usr/bin/touch', O_PATH)"
# Ways of getting /usr/bin/touch to make the file `ran`.
STARTS = {
    "execve": f"call('execve', '/usr/bin/touch', {TOUCH})",
    "another argv[0]": "call('execve', '/usr/bin/touch', words('true', 'ran'), words())",
    "relative path": f"call('execve', os.path.relpath('/usr/bin/touch'), {TOUCH})",
    "symlink": f"os.symlink('/usr/bin/touch', 'true') or call('execve', 'true', {TOUCH})",
    "execveat": f"call('execveat', os.open('/usr/bin', O_PATH), 'touch', {TOUCH}, 0)",
    "descriptor": f"call('execveat', {OPEN_TOUCH}, '', {TOUCH}, AT_EMPTY_PATH)",
    "/proc/self/fd": f"call('execve', '/proc/self/fd/%d' % {OPEN_TOUCH}, {TOUCH})",
    "loader": f"os.execv('{LOADER}', ['ld', '/usr/bin/touch', 'ran'])",
    "loader option": f"os.execv('{LOADER}', ['ld', '--argv0', 'true', '/usr/bin/touch', 'ran'])",
    "env": "os.execv('/usr/bin/env', ['env', 'touch', 'ran'])",
    "grandchild": "os.execv('/bin/sh', ['sh', '-c', '(setsid -w touch ran)'])",
    "thread": "(t := __import__('threading').Thread(target=os.execv, "
    "args=['/usr/bin/touch', ['touch', 'ran']])).start() or t.join()",
}


def spawns(box):
    """The inputs of the programs that the command started."""
    return [record["input"] for record in box.log("--action", "shell:spawn", "--kind", "request")][
        1:
    ]


@pytest.mark.parametrize("way", STARTS)
def test_a_program_is_judged_however_it_is_started(box, way):
    start = f"in_child(lambda: {STARTS[way]})"
    box.policy(ANY_PROGRAM, forbid("shell:spawn", 'context.input.program_path == "/usr/bin/touch"'))
    attempt(box, start)
    assert not (box.workspace / "ran").exists()
    assert "/usr/bin/touch" in {denial["target"] for denial in box.denials()}

    (box.workspace / "true").unlink(missing_ok=True)
    box.policy(ANY_PROGRAM)
    assert attempt(box, start) == [0]
    assert (box.workspace / "ran").exists()


def test_only_a_program_that_the_box_cannot_have_made_has_a_bare_name(box):
    box.policy(ANY_PROGRAM)
    shutil.copy("/usr/bin/true", box.workspace / "git")
    (box.workspace / "ls").symlink_to("/usr/bin/true")
    in_memory = "memory_file(open('/usr/bin/true', 'rb').read())"
    spellings = {
        "run('/usr/bin/true')": ("true", "/usr/bin/true"),
        "run('/bin/sh', '-c', '')": ("sh", "/usr/bin/dash"),
        "run('./git')": ("~/project/git", "~/project/git"),
        "run('./ls')": ("/usr/bin/true", "/usr/bin/true"),
        "__import__('shutil').copy('git', '/tmp') and run('/tmp/git')": ("/tmp/git", "/tmp/git"),
        f"in_child(lambda: os.execve({in_memory}, ['git'], {{}}))": ("/memfd:program",) * 2,
    }
    expect(box, dict.fromkeys(spellings, 0))
    found = [(spawn["program"], spawn["program_path"]) for spawn in spawns(box)]
    assert found == list(spellings.values())


def test_a_permit_by_name_does_not_cover_a_lookalike(box):
    box.policy(permit("shell:spawn", 'context.input.program == "true"'))
    shutil.copy("/usr/bin/false", box.workspace / "true")
    (box.workspace / "bin").mkdir()
    (box.workspace / "bin/true").symlink_to("/usr/bin/false")
    in_memory = "in_child(lambda: os.execve(memory_file(open('true', 'rb').read()), ['true'], {}))"
    denied = ["run('./true')", "run('bin/true')", "run('/usr/bin/false')", in_memory]
    expect(box, {"run('/usr/bin/true')": 0} | dict.fromkeys(denied, "EACCES"))


@pytest.mark.parametrize("first_line", ["#!/bin/sh", "#! /bin/sh -e", "#!/usr/bin/env sh"])
def test_a_script_is_judged_as_itself(box, first_line):
    box.policy(permit("shell:spawn", 'context.input.program == "~/project/allowed"'))
    for name in ("allowed", "other"):
        box.write(name, f'{first_line}\nexit "$1"', 0o755)
    cases = {"run('./allowed', '6')": 6, "run('./other', '6')": "EACCES"}
    expect(box, cases | {"run('/bin/sh', 'allowed', '6')": "EACCES"})


def test_what_cannot_start_fails_as_outside_and_a_missing_file_raises_nothing(box):
    box.policy(ANY_PROGRAM)
    box.write("plain", "#!/bin/sh")
    box.write("text", "no first line", 0o755)
    box.write("orphan", "#!/missing", 0o755)
    box.write("loop", "#!./loop", 0o755)
    starts = [f"run('./{name}')" for name in ("missing", "plain", "text", "orphan", "loop", ".")]
    starts.append("run('/usr/bin/true', 'x' * 200000)")
    assert attempt(box, *starts) == attempt(box, *starts, bare=True)
    assert box.log("--target", "*missing") == []


def test_rules_see_the_arguments_and_the_directory(box):
    box.policy(ANY_PROGRAM)
    (box.workspace / "sub").mkdir()
    attempt(box, "os.chdir('sub')", "run('/usr/bin/true', 'a b', '', '--force')")
    (spawn,) = spawns(box)
    wanted = {"arg1": "a b", "arg2": "", "arg_count": 3, "cwd": "~/project/sub", "sandbox": "agent"}
    assert {name: spawn[name] for name in wanted} == wanted
    assert sorted(spawn["args"]) == ["", "--force", "a b"]


@pytest.mark.parametrize(
    ("permitted", "forbidden", "starts"),
    [
        ("exec", None, True),
        ("spawn", None, True),
        ("spawn", "exec", False),
        ("exec", "spawn", False),
    ],
)
def test_a_built_in_needs_either_permit_and_neither_forbid(box, permitted, forbidden, starts):
    is_cat = 'context.input.program == "cat"'
    denial = forbid(f"shell:{forbidden}", is_cat) if forbidden else ""
    box.policy(permit(f"shell:{permitted}", is_cat), denial)
    expect(box, {"run('/usr/bin/cat')": 0 if starts else "EACCES"})


def test_the_actor_is_the_calling_program(box):
    box.write("file", "text\n")
    box.write("script", "#!/bin/sh\n(read line <file && echo $line)", 0o755)
    only = '["/usr/bin/head", "~/project/script"].contains(context.input.actor)'
    box.policy(ANY_PROGRAM, forbid("fs:read", f'context.input.workspace_path == "file" && !{only}'))
    assert box.sh("head file; ./script; cat file; read line <file").stdout == "text\ntext\n"
    assert [denial["actor"] for denial in box.denials()] == ["/usr/bin/cat", "/usr/bin/dash"]
    assert {spawn["actor"] for spawn in spawns(box)} == {"/usr/bin/dash"}


@pytest.mark.parametrize(
    ("script", "status"),
    [("exit 0", 0), ("exit 3", 3), ("kill -KILL $$", 137), ("exec false", 1)],
)
def test_the_exit_status_is_recorded(box, script, status):
    box.policy(ANY_PROGRAM)
    box.write("job", f"#!/bin/sh\n{script}", 0o755)
    attempt(box, "run('./job')")
    (response,) = box.log("--kind", "response", "--target", "~/project/job")
    assert response["output"] == {"status": status}


def test_an_exit_status_is_in_the_history_before_the_parent_sees_it(box):
    rounds = range(40)
    rules = [
        forbid_after(f"after{n}", "shell:spawn", f'input.arg1: "{n}", output.status: 1')
        for n in rounds
    ]
    box.policy(ANY_PROGRAM, *rules)
    script = "".join(f"/bin/false {n}; /bin/echo after{n}; " for n in rounds)
    assert output(box.sh(f"/bin/true 0; /bin/echo after0; {script} true")) == "after0\n"


def test_a_protected_script_is_not_started_through_a_link_that_could_be_turned(box):
    is_script = 'context.input.workspace_path == "tests"'
    box.policy(
        permit("shell:spawn", 'context.input.program == "~/project/tests"'),
        *(forbid(action, is_script) for action in ("fs:write", "fs:move", "fs:delete")),
    )
    box.write("tests", "#!/bin/sh\nexit 6", 0o755)
    (box.workspace / "link").symlink_to("tests")
    expect(box, {"run('./tests')": 6, "run('./link')": "EACCES"})
