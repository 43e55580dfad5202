"""Times loading and validating a policy, as whole processes, against the reference programs."""

import argparse
import resource
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

TARGET = 10
TARGET_RULES = 10_000
RUNS = 11

SCHEMA = """
namespace Ops {
  entity Team; entity Agent in [Team] { level: Long }; entity Repo;
  action Test, Push appliesTo {
    principal: Agent, resource: Repo,
    context: { input: { branch: String, size?: Long }, output?: { ok: Bool } }
  };
}
"""

CEDAR_RULE = """
permit (principal in Ops::Team::"t{0}", action == Ops::Action::"Push", resource)
when {{ principal.level > {0} && context.input.branch like "feature/{0}/*" }}
unless {{ context.input has size && context.input.size > 1000 }};
"""

TEMPORAL_RULE = """
forbid (principal, action == Ops::Action::"Push", resource == Ops::Repo::"r{0}")
unless temporal {{
  formerly within 10m Ops::Action::"Test"::response{{
    input.branch: context.input.branch, output.ok: true
  }}
  && count_within(1h, Ops::Action::"Push"::request{{ input.branch: "b{0}" }}) < 5
}};
"""

WORKLOADS = [
    ("Cedar", CEDAR_RULE, 100),
    ("Cedar", CEDAR_RULE, 10_000),
    ("temporal", TEMPORAL_RULE, 100),
    ("temporal", TEMPORAL_RULE, 1_000),
]


def cpu_seconds(command):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def medians(commands):
    """The commands take turns, so that a busy moment slows them all alike."""
    rounds = [{name: cpu_seconds(words) for name, words in commands.items()} for _ in range(RUNS)]
    return {name: statistics.median(times[name] for times in rounds) for name in commands}


def measure(programs, folder):
    schema, policy = folder / "ops.cedarschema", folder / "policy.dw"
    schema.write_text(SCHEMA)
    words = ["validate", policy, "--policy-schema", schema]
    print("| Policy | dwcheck | Peer | Its time | Ratio |\n|---|--:|---|--:|--:|")
    for name, rule, count in WORKLOADS:
        policy.write_text("".join(rule.format(number) for number in range(count)))
        commands = {"dwcheck": [programs.dwcheck, *words], "dogwood": [programs.dogwood, *words]}
        if name == "Cedar":
            commands["cedar"] = [programs.cedar, "validate", "-p", policy, "-s", schema]
        times = medians(commands)
        ours = times.pop("dwcheck")
        for peer, theirs in times.items():
            row = f"| {count:,} {name} rules | {ours * 1000:.1f} ms | {peer} "
            print(f"{row}| {theirs * 1000:.0f} ms | {theirs / ours:.1f} |", flush=True)
            if peer == "dogwood" and count == TARGET_RULES:
                yield theirs / ours


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for program in "dwcheck", "dogwood", "cedar":
        parser.add_argument(f"--{program}", required=True)
    with tempfile.TemporaryDirectory() as folder:
        worst = min(measure(parser.parse_args(), Path(folder)))
    if worst < TARGET:
        sys.exit(f"at {TARGET_RULES:,} rules the target is {TARGET} times, not {worst:.1f}")


if __name__ == "__main__":
    main()
