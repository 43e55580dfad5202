"""The schemas of the Dogwood cases, and traces that fit them."""

SCHEMA = """\
namespace Ops {
  entity Team;
  entity Agent in [Team] { dept: String };
  entity Repo;
  entity Level enum ["low", "high"];
  type Input = {
    user: String, branch: String, n: Long, size?: Long, force: Bool, cost: decimal, level: Level,
    meta: { zone: String }
  };
  action Test, Push, Pull appliesTo {
    principal: [Agent], resource: [Repo],
    context: { input: Input, session: String, output?: { ok: Bool, bytes: Long } }
  };
}
"""
ACTIONS = ["Test", "Push", "Pull"]
VALUES = {
    "String": ['"a"', '"b"', '"c"'],
    "Long": ["0", "1", "2", "5", "-3"],
    "Bool": ["true", "false"],
    "decimal": ['decimal("1.5")', 'decimal("1.50")', 'decimal("2.0")'],
    "Ops::Level": ['Ops::Level::"low"', 'Ops::Level::"high"'],
    "Ops::Agent": ['Ops::Agent::"x"', 'Ops::Agent::"y"'],
    "Ops::Repo": ['Ops::Repo::"r"', 'Ops::Repo::"s"'],
}
INPUTS = {
    "user": "String",
    "branch": "String",
    "n": "Long",
    "force": "Bool",
    "cost": "decimal",
    "level": "Ops::Level",
}


def event_schema(dice):
    """Each pin is on no kind, on all, which partitions the history, or on some, which filters.

    A pinned field has its context attribute's name, since before 1.2 no other pin partitioned.
    """
    kinds = ["request", "response", "error"]
    fields = {
        "callerPrincipal: principalType(A)": "principal",
        "callerResource: resourceType(A)": "resource",
        "session: String": "context.session",
    }
    pinned = {field: dice.pick([], [], [], kinds, dice.subset(kinds)) for field in fields}
    text = ""
    for kind in kinds:
        parts = ["...inputs(A)", *(["...outputs(A)"] if kind == "response" else [])]
        parts += [f"pin {f} = {to}" if kind in pinned[f] else f for f, to in fields.items()]
        decides = "decision " if kind == "request" else ""
        text += f"{decides}event <A>::{kind} {{ {', '.join(parts)} }}\n"
    return text


def event(dice, time):
    def value(kind):
        # Skewed, so that events often match each other.
        text = dice.choice(VALUES[kind][: dice.pick(1, 2, 9)])
        # Before 1.2 a trace had no `decimal(…)`.
        return text.split('"')[1] if kind == "decimal" else text

    given = {name: value(kind) for name, kind in INPUTS.items()}
    given["meta"] = f"{{zone: {value('String')}}}"
    if dice.chance(0.7):
        given["size"] = value("Long")
    inputs = "input: {" + ", ".join(f"{name}: {text}" for name, text in given.items()) + "}"
    agent, repo = value("Ops::Agent"), value("Ops::Repo")
    logged = [inputs, f"callerPrincipal: {agent}", f"callerResource: {repo}"]
    session = f"session: {value('String')}"
    logged.append(session)
    kind = dice.pick("request", "request", "request", "response", "response", "error")
    if kind == "response" and dice.chance(0.9):
        logged.append(f"output: {{ok: {value('Bool')}, bytes: {value('Long')}}}")
    team = dice.pick("", ' in [Ops::Team::"t"]')
    entities = f"entities({agent}: {{dept: {value('String')}}}{team}) " if dice.chance(0.8) else ""
    return (
        f"@{time} scope(principal: {agent}, resource: {repo}) {entities}"
        f"request_context({inputs}, {session}) "
        f'Ops::Action::"{dice.choice(ACTIONS)}"::{kind}({", ".join(logged)})'
    )


def trace(dice):
    time, lines = 0, []
    for _ in range(dice.randint(8, 28)):
        time += dice.pick(1, 1, 1, 2, 3, 5, 10, 60)
        lines.append(event(dice, time))
    return lines
