"""A small schema, policy and trace that the tests of dwcheck share."""

SCHEMA = """\
namespace Ops {
  entity Agent;
  entity Repo;
  action Test, Push appliesTo {
    principal: Agent, resource: Repo,
    context: { input: { branch: String, size?: Long }, output?: { ok: Bool } }
  };
}
"""

POLICY = """\
// Anyone may test; a push needs a passing test of its branch.
permit (principal, action == Ops::Action::"Test", resource);

permit (principal, action == Ops::Action::"Push", resource)
when temporal {
  formerly within 10m Ops::Action::"Test"::response{
    input.branch: context.input.branch,
    output.ok: true
  }
}
unless { context.input.branch == "größe" };
"""

SCOPE = 'scope(principal: Ops::Agent::"a", resource: Ops::Repo::"r")'
CALLERS = 'callerPrincipal: Ops::Agent::"a", callerResource: Ops::Repo::"r"'


def event(time, action, kind, branch="dev", more="", scope=SCOPE):
    fields = f'input: {{branch: "{branch}"}}'
    head = f"@{time} {scope} request_context({fields})"
    return f'{head} Ops::Action::"{action}"::{kind}({fields}, {CALLERS}{more})\n'


PASSED = ", output: {ok: true}"
TRACE = (
    event(1, "Test", "request")
    + event(4, "Test", "response", "größe", PASSED)
    + event(5, "Test", "response", more=PASSED)
    + event(7, "Push", "request", "größe")
    + event(605, "Push", "request")
    + event(606, "Push", "request")
)

VERDICTS = """\
@1 (time point 0): ALLOW  [rules: 0]
@7 (time point 1): DENY
@605 (time point 2): ALLOW  [rules: 1]
@606 (time point 3): DENY
"""

WITH_SCHEMA = ("--policy-schema", "ops.cedarschema")


def write_all(box):
    box.write("ops.cedarschema", SCHEMA)
    box.write("policy.dw", POLICY)
    box.write("trace.log", TRACE)
