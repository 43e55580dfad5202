"""kill -9 of a real run, at a random moment. KILLS sets how many times."""

import os
import random
import time

from harness import output
from history_support import prepare

SEEN = """
@id("seen")
forbid (principal, action == Box::Action::"fs:write", resource)
when temporal {
  ever Box::Action::"fs:read"::response{
    input.path: context.input.path, input.path like "*.secret" }
};
"""
# Printing a secret is the effect that the history must never be behind.
READER = """
i=$1
while :; do
  echo $i > $i.secret && read number < $i.secret && echo $number || exit
  i=$((i + 1))
done
"""


def test_no_kill_loses_a_read_whose_content_was_seen(box):
    prepare(box, SEEN)
    chance = random.Random(1)
    seen, last_of_each_run = [], []
    for run in range(int(os.environ.get("KILLS", "20"))):
        with box.start("sh", "-c", READER, "-", str(run * 1_000_000)) as process:
            # One kill in four comes during the start.
            first = process.stdout.readline() if run % 4 else ""
            time.sleep(chance.uniform(0, 0.015))
            process.kill()
            numbers = (first + process.stdout.read()).split()
            assert process.wait() == -9, process.stderr.read()
        seen += numbers
        last_of_each_run += numbers[-1:]

    assert last_of_each_run
    stored = {record["target"] for record in box.log("--action", "fs:read")}
    assert {f"~/project/{number}.secret" for number in seen} <= stored
    rewrite = "while read name; do (: > $name.secret) 2>/dev/null && echo $name; done"
    assert output(box.sh(rewrite, input="\n".join([*last_of_each_run, "new\n"]))) == "new\n"
    output(box.dwbox("log", "--verify"))
