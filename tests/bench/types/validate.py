"""Times validation against the Dogwood reference. Usage: validate.py DWCHECK DOGWOOD LOADER"""

import resource
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

RULES = 10_000
SPEEDUP_MIN = 10
# Ten times the rules may take this many times as long.
GROWTH_MAX = 15
SHAPES = [
    'permit (principal, action == Box::Action::"fs:read", resource)'
    ' when {{ context.input.path like "/srv/{0}/*" }};',
    'permit (principal, action == Box::Action::"net:connect", resource)'
    ' when {{ context.input.host == "h{0}.test" && context.input.port == 443 }};',
    'forbid (principal, action == Box::Action::"shell:spawn", resource)'
    ' when {{ context.input has arg1 && context.input.arg1 == "-{0}" }};',
    'forbid (principal, action == Box::Action::"http:request", resource) when temporal'
    ' {{ formerly within 1h Box::Action::"fs:read"::response{{ input.path: "/key/{0}" }} }};',
]


def cpu_seconds(program, policy):
    schemas = ["--policy-schema", "stdlib/box.cedarschema", "--event-schema", "stdlib/box.dwschema"]
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([program, "validate", policy, *schemas], check=True, stdout=subprocess.DEVNULL)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def write_policy(folder, count):
    path = Path(folder) / f"{count}.dw"
    path.write_text("\n".join(SHAPES[n % len(SHAPES)].format(n) for n in range(count)))
    return path


def main(dwcheck, dogwood, loader):
    loads = [subprocess.check_output([loader]).split() for _ in range(21)]
    first, best = (statistics.median(map(float, column)) for column in zip(*loads, strict=True))
    print(f"loading the Box schemas: {first:.0f} µs in a new process, {best:.0f} µs when warm")

    with tempfile.TemporaryDirectory() as folder:
        small, large = write_policy(folder, RULES // 10), write_policy(folder, RULES)
        tenth, ours = (min(cpu_seconds(dwcheck, p) for _ in range(5)) for p in (small, large))
        theirs = cpu_seconds(dogwood, large)
    print(f"validating {RULES} rules: {ours * 1000:.0f} ms of CPU, the reference {theirs:.1f} s")
    print(f"speed-up {theirs / ours:.0f} (target {SPEEDUP_MIN})")
    print(f"growth from a tenth of the rules {ours / tenth:.1f} (limit {GROWTH_MAX})")
    return 0 if theirs / ours >= SPEEDUP_MIN and ours / tenth <= GROWTH_MAX else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
