"""`dwcheck explain` uses Dogwood's fixed phrases."""

import json

import pytest
from harness import output

SCHEMA = """
namespace Ops {
  entity Team; entity Agent in [Team]; entity Repo;
  action Test, Push appliesTo { principal: Agent, resource: Repo };
}
"""
PREAMBLE = "Only past events from this request's principal count."
SAME_BRANCH = "input.branch: context.input.branch"


def push(fields=""):
    return f'Ops::Action::"Push"::request{{ {fields} }}'


def explain(box, policy, *flags):
    schema = box.write("ops.cedarschema", SCHEMA)
    return output(box.dwcheck("explain", "-", "--policy-schema", schema, *flags, input=policy))


def clause_rows(box, clause):
    text = explain(box, f"permit (principal, action, resource) {clause};")
    rows = text.partition("  when:")[2].strip().splitlines()
    return [row.removeprefix("    ") for row in rows]


def test_a_rule_has_a_label_a_scope_and_its_clauses(box):
    policy = f"""
        permit (principal is Ops::Agent in Ops::Team::"t", action, resource == ?resource);
        @id("burst") @ask @description("{{0}}\\n")
        forbid (principal, action == Ops::Action::"Push", resource)
        when {{ context.input.branch like "release/*" || !(principal is Ops::Agent) }}
        unless temporal {{ count_within(60m, {push(SAME_BRANCH)}) < 3 }};
    """
    text = f"""\
{PREAMBLE}

Rule 1
PERMIT any Agent in Team "t" to perform any action on the resource given by the ?resource slot

@id("burst")
FORBID any principal to perform Push on any resource
  (@ask)
  (@description: "{{0}}\\n")
  when:
    the request's branch matches the pattern "release/*"
    or not (the principal is an Agent)
  unless:
    the number of Push requests with this request's branch within the last 60 minutes < 3
"""
    assert explain(box, policy) == text
    report = json.loads(explain(box, policy, "--format=json"))
    assert report["text"] + "\n" == text
    assert report["informalization"]["preamble"]["template"] == PREAMBLE
    parts = report["informalization"]["rules"][1]["children"][1:]
    assert [(part["template"], part["layout"]) for part in parts] == [
        ('(@description: "{{0}}\\n")', "Inline"),
        ("when: {0}", "Hanging"),
        ("unless: {0}", "Block"),
    ]


def test_names_stay_whole_without_a_schema(box):
    policy = 'permit (principal, action == Ops::Action::"Push", resource);'
    report = json.loads(output(box.dwcheck("explain", "-", "--format=json", input=policy)))
    assert report["informalization"]["preamble"] is None
    assert report["text"].endswith('to perform Ops::Action::"Push" on any resource')


@pytest.mark.parametrize(
    ("condition", "rows"),
    [
        ("(1 + 2) * 3 == -(-4)", ["(1 + 2) * 3 == -(-4)"]),
        ("true && (false || true) && false", ["true", "and false", "  or true", "and false"]),
        ("(true || false) && true", ["true", "  or false", "and true"]),
        ("context.input.a == context.a", ["the request's input a == the request's a"]),
        ("context.output.ok != false", ["the request's output ok is not false"]),
        ('principal.getTag("a").isEmpty()', ['(the tag "a" of the principal) is empty']),
    ],
)
def test_expressions_keep_their_grouping(box, condition, rows):
    assert clause_rows(box, f"when {{ {condition} }}") == rows


@pytest.mark.parametrize(
    ("condition", "rows"),
    [
        (
            f"!{push(SAME_BRANCH)} since within 1h {push(SAME_BRANCH)}",
            [
                "a Push request with this request's branch occurred within the last 1 hour",
                "and no Push request for that branch has occurred since then",
            ],
        ),
        (
            f"exists (n: Long). formerly within 2d {push('input.size: n')} && 9 < n",
            ["a Push request with size > 9 occurred within the last 2 days"],
        ),
        (
            f"exists (n: Long). {push('input.size: n')} && n > 1 && n < 9",
            [
                "for some size n:",
                "  the current event is a Push request with size = n",
                "  and n > 1",
                "  and n < 9",
            ],
        ),
        (
            "ever " + push('input.branch like ["a*", "b"] except "ab"'),
            [
                'a Push request with branch matching "a*" or "b" but not "ab" '
                "occurred in the whole history"
            ],
        ),
    ],
)
def test_temporal_conditions(box, condition, rows):
    assert clause_rows(box, f"when temporal {{ {condition} }}") == rows
