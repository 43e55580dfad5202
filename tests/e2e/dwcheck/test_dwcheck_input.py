"""Files as people save them, and files at and past the limits."""

import resource

import pytest
from dwcheck_files import POLICY, SCHEMA, TRACE, VERDICTS, WITH_SCHEMA, event, write_all
from harness import output

SAVED = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "tabs": lambda text: text.replace("  ", "\t").encode(),
    "no final newline": lambda text: text.rstrip().encode(),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16be": lambda text: text.encode("utf-16-be"),
}
REPLAY = ("replay", "policy.dw", *WITH_SCHEMA, "--trace", "trace.log")


@pytest.fixture(autouse=True)
def files(box):
    write_all(box)


@pytest.mark.parametrize("way", SAVED)
def test_saving_changes_nothing(box, way):
    for name, text in ("policy.dw", POLICY), ("ops.cedarschema", SCHEMA), ("trace.log", TRACE):
        (box.workspace / name).write_bytes(SAVED[way](text))
    assert output(box.dwcheck(*REPLAY)) == VERDICTS
    assert output(box.dwcheck("format", "policy.dw")) == POLICY

    (box.workspace / "größe.dw").write_bytes(SAVED[way](POLICY.replace("10m", "10")))
    assert box.dwcheck("check-parse", "größe.dw").stderr.startswith("größe.dw:6:")


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        (POLICY.replace('"Push"', "“Push”").encode(), "4:43: error: `“` is a curly quote"),
        (POLICY.replace('"Push"', '"Push”').encode(), "4:43: error: this string is not closed"),
        (POLICY.encode("latin-1"), "11:37: error: this file is not UTF-8"),
        (POLICY.encode("utf-32"), "neither UTF-8 nor valid UTF-16"),
    ],
    ids=["curly quotes", "one curly quote", "latin-1", "utf-32"],
)
def test_what_cannot_be_read_is_named(box, saved, message):
    (box.workspace / "policy.dw").write_bytes(saved)
    result = box.dwcheck("check-parse", "policy.dw")
    assert result.returncode != 0
    assert message in result.stderr.splitlines()[0]


def limited():
    """A small stack, the memory that a refusal may take, and an end to runaway loops."""
    resource.setrlimit(resource.RLIMIT_STACK, (1 << 20, 1 << 20))
    resource.setrlimit(resource.RLIMIT_DATA, (256 << 20, 256 << 20))
    resource.setrlimit(resource.RLIMIT_CPU, (10, 10))


def when(condition, before=""):
    return f"{before}permit () when {{ {condition} }};"


def temporal(condition, before=""):
    return when(f"temporal {{ {condition} }}", before)


def branch_is(number):
    return f'context.input.branch == "b{number}"'


PUSH = 'Ops::Action::"Push"::request{}'
LARGE = {
    "rules": lambda: "\n".join(when(branch_is(number)) for number in range(10_000)),
    "chain": lambda: when(" || ".join(branch_is(number) for number in range(5_000))),
    "parenthesised chain": lambda: when(
        "(" * 5_000 + "false" + "".join(f" || {branch_is(number)})" for number in range(5_000))
    ),
    "deep": lambda: when("!(" * 250 + branch_is(4999) + ")" * 250),
}


@pytest.mark.parametrize("shape", LARGE)
def test_large_policies_work(box, shape):
    box.write("policy.dw", LARGE[shape]())
    box.write("trace.log", event(1, "Push", "request", "b4999") + event(2, "Push", "request"))
    verdicts = output(box.dwcheck(*REPLAY, preexec_fn=limited)).splitlines()
    assert [line.split()[4] for line in verdicts] == ["ALLOW", "DENY"]
    for command in ("validate", *WITH_SCHEMA), ("lower", *WITH_SCHEMA), ("explain",), ("format",):
        output(box.dwcheck(*command, "policy.dw", preexec_fn=limited))


def nest(before, middle, after="", times=100_000):
    return before * times + middle + after * times


TWICE = "def cedar f(?x) { ?x && ?x };"
PAST_LIMITS = {
    "parentheses": (lambda: when(nest("(", "true", ")")), "nested too deeply"),
    "sets": (lambda: when(nest("[", "1", "]", 5_000)), "more than 256 levels"),
    "negations": (lambda: temporal(nest("!", PUSH, times=5_000)), "more than 256 levels"),
    "sums": (lambda: when(nest("1 + ", "1")), "more than 256 levels"),
    "attributes": (lambda: when(nest("", "context", ".a")), "more than 256 levels"),
    "has path": (lambda: when(nest("", "context has a", ".a")), "more than 256 parts"),
    "refinements": (lambda: temporal(nest("", PUSH, "{}")), "more than 256 levels"),
    "macro body": (lambda: f"def cedar f() {{ {nest('1 + ', '1')} }};", "more than 256 levels"),
    "variables": (lambda: temporal(nest("exists (x: Long). ", PUSH, times=65)), "more than 64"),
    "macro bomb": (lambda: when(nest("f(", "true", ")", 60), TWICE), "too large"),
    "string bomb": (lambda: when(nest("f(", f'"{"x" * 2**22}"', ")", 60), TWICE), "too large"),
    "temporal bomb": (
        lambda: temporal(nest("f(", PUSH, ")", 60), TWICE.replace("cedar", "temporal")),
        "too large",
    ),
    "nodes": (lambda: when(f"[{'1,' * 8_000_000}]"), "too large"),
    "wildcards": (lambda: when(f'"" like "{"*" * 16_000_000}"'), "too large"),
    "text": (lambda: " " * (17 << 20), "at most 16 MiB"),
    "errors": (lambda: "permit (;\n" * 1_000_000, "expected"),
}


@pytest.mark.parametrize("shape", PAST_LIMITS)
def test_past_a_limit_is_a_refusal(box, shape):
    make, message = PAST_LIMITS[shape]
    (box.workspace / "policy.dw").write_text(make())
    result = box.dwcheck("check-parse", "policy.dw", preexec_fn=limited)
    assert result.returncode == 2
    assert message in result.stderr.splitlines()[0]
    assert box.dwcheck("format", "policy.dw", preexec_fn=limited).returncode == 0


def test_an_endless_file_is_refused(box):
    result = box.dwcheck("check-parse", "/dev/zero", preexec_fn=limited)
    assert result.returncode == 1
    assert "/dev/zero" in result.stderr
