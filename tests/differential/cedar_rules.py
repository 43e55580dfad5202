"""Generates Cedar policies. They always parse, and about half of them are well typed."""

import json

from cedar_world import (
    ACTIONS,
    FUNCTIONS,
    GROUPS,
    HOME,
    IDS,
    LEVELS,
    SHAPES,
    SPELLINGS,
    STRINGS,
    TAGS,
)

ENTITIES = [*SHAPES, "App::Level", "App::Action"]
SETS = [("Set", "Long"), ("Set", "String"), ("Set", "App::Team"), ("Set", "Bool")]
TYPES = ["Bool", "Long", "String", *SPELLINGS, *ENTITIES, *SETS, HOME, {"on": "Bool"}]
LONGS = ["0", "1", "2", "3", "(-1)", "1099511627776", "9223372036854775807"]
LONGS += ["(-9223372036854775808)"]
PATTERNS = ["*", "a*", "*b", "a*b", "a\\*b", "*a*a*", "", "\\u{e9}", "**"]
NAMES = ["name", "boss", "home", "home.zip", "boss.addr", "boss.boss.home", "cost", "keep", "nope"]


def paths(root, shape, guards=(), depth=3):
    """Yields (text, type, the `has` tests that make it safe)."""
    for name, kind in shape.items():
        bare = name.rstrip("?")
        needs = (*guards, f"{root} has {bare}") if name != bare else guards
        yield f"{root}.{bare}", kind, needs
        inner = kind if isinstance(kind, dict) else SHAPES.get(kind)
        if inner and depth > 1:
            yield from paths(f"{root}.{bare}", inner, needs, depth - 1)


READABLE = [
    ("principal", "App::User", ()),
    ("resource", "App::Doc", ()),
    ("action", "App::Action", ()),
    *paths("principal", SHAPES["App::User"]),
    *paths("resource", SHAPES["App::Doc"]),
    *paths("context", ACTIONS["view"][3]),
    *paths('App::Team::"a"', SHAPES["App::Team"]),
]


class Rules:
    def __init__(self, dice):
        self.dice = dice
        self.slip_rate = 0
        self.guards = []

    def slips(self):
        return self.dice.chance(self.slip_rate)

    def uid(self, kind):
        ids = {"App::Level": LEVELS, "App::Action": [*ACTIONS, *GROUPS]}.get(kind, IDS)
        if self.slips():
            kind, ids = self.dice.pick((kind, ["none"]), ("App::None", ids))
        return f'{kind}::"{self.dice.choice(ids)}"'

    def garble(self, text):
        at = self.dice.randrange(len(text))
        return text[:at] + self.dice.pick("", *"0369:./-Zms") + text[at + self.dice.pick(0, 1) :]

    def literal(self, kind, depth):
        dice = self.dice
        if isinstance(kind, dict):
            fields = (
                f"{name.rstrip('?')}: {self.expr(part, depth)}" for name, part in kind.items()
            )
            return "{" + ", ".join(fields) + "}"
        if isinstance(kind, tuple):
            fewest = 0 if self.slips() else 1
            return "[" + ", ".join(dice.some(lambda: self.expr(kind[1], depth), fewest, 3)) + "]"
        if kind in SPELLINGS:
            text = dice.choice(SPELLINGS[kind])
            argument = json.dumps(self.garble(text) if dice.chance(self.slip_rate * 6) else text)
            return f"{FUNCTIONS[kind]}({self.expr('String', 0) if self.slips() else argument})"
        if kind in ENTITIES:
            return self.uid(kind)
        if kind == "String":
            return f'"{dice.choice(STRINGS)}"'
        return dice.choice(LONGS) if kind == "Long" else dice.pick("true", "false")

    def leaf(self, kind, depth):
        choices = [(text, guards) for text, found, guards in READABLE if found == kind]
        if not choices or self.dice.chance(0.4):
            return self.literal(kind, depth)
        text, guards = self.dice.choice(choices)
        self.guards += guards
        if self.dice.chance(0.05) and "." in text:
            owner, name = text.rsplit(".", 1)
            return f'{owner}["{name}"]'
        return text

    def tag(self, owner):
        entity, key = self.expr(owner, 0), self.dice.pick('"a"', '"b"', "context.s")
        self.guards.append(f"{entity}.hasTag({key})")
        return f"{entity}.getTag({key})"

    def guarded(self, depth):
        """A condition, joined in some way to the tests that its optional attributes need."""
        outer, self.guards = self.guards, []
        body = self.expr("Bool", depth)
        guards, self.guards = list(dict.fromkeys(self.guards)), outer
        if not guards:
            return body
        test = " && ".join(guard for guard in guards if not self.slips()) or "true"
        other = self.dice.pick("true", "false", "context.n > 0", guards[0], f"({test})")
        shapes = [f"({test} && {body})", f"(if {test} then {body} else {other})"]
        if self.dice.chance(0.15):
            shapes = [
                f"(!({test}) || {body})",
                f"(({test} || {other}) && {body})",
                f"(({other} || {test}) && {body})",
                f"((if {other} then {test} else {guards[0]}) && {body})",
                f"((if {test} then true else {other}) && {body})",
            ]
        return self.dice.choice(shapes)

    def method(self, receiver, names, argument, depth):
        inside = self.expr(argument, depth) if argument else ""
        return f"{self.expr(receiver, depth)}.{self.dice.choice(names.split())}({inside})"

    def infix(self, left, operators, right, depth):
        operator = self.dice.choice(operators.split())
        return f"({self.expr(left, depth)} {operator} {self.expr(right, depth)})"

    def condition(self, depth):
        dice = self.dice
        kind, entity, group = dice.choice(TYPES), dice.choice(ENTITIES), dice.choice(ENTITIES)
        items, ordered = dice.choice(SETS), dice.pick("Long", "Long", "datetime", "duration")
        owner = dice.pick("principal", "resource", "context", "action", self.expr(HOME, 0))
        comparisons = "lessThan lessThanOrEqual greaterThan greaterThanOrEqual"
        return dice.one_of(
            lambda: "(" + " && ".join(dice.some(lambda: self.guarded(depth), 2, 3)) + ")",
            lambda: "(" + " || ".join(dice.some(lambda: self.guarded(depth), 2, 3)) + ")",
            lambda: f"(!{self.guarded(depth)})",
            lambda: self.infix(kind, "== !=", kind, depth),
            lambda: self.infix(entity, "== != in", dice.pick(entity, group), depth),
            lambda: self.infix("App::User", "in", dice.pick("App::Team", SETS[2]), depth),
            lambda: self.infix(entity, "in", ("Set", dice.pick(entity, group)), depth),
            lambda: self.infix(ordered, "< <= > >=", ordered, depth),
            lambda: f"({owner} has {dice.choice(NAMES)})",
            lambda: f'({self.expr("String", depth)} like "{dice.choice(PATTERNS)}")',
            lambda: f"({self.expr(entity, depth)} is {dice.pick(entity, group)})",
            lambda: f"({self.expr(entity, depth)} is {entity} in {self.expr(group, depth)})",
            lambda: self.method(items, "contains", items[1], depth),
            lambda: self.method(items, "containsAll containsAny", items, depth),
            lambda: self.method(items, "isEmpty", None, depth),
            lambda: self.method(entity, "hasTag", "String", depth),
            lambda: self.method("decimal", comparisons, "decimal", depth),
            lambda: self.method("ipaddr", "isIpv4 isIpv6 isLoopback isMulticast", None, depth),
            lambda: self.method("ipaddr", "isInRange", "ipaddr", depth),
        )

    def operation(self, kind, depth):
        units = "toMilliseconds toSeconds toMinutes toHours toDays"
        makers = [lambda owner=owner: self.tag(owner) for owner in TAGS if TAGS[owner] == kind]
        if kind == "Bool":
            return self.condition(depth)
        if kind == "Long":
            makers.append(lambda: self.infix("Long", "+ - *", "Long", depth))
            makers.append(lambda: f"(-({self.expr('Long', depth)}))")
            makers.append(lambda: self.method("duration", units, None, depth))
        elif kind == "datetime":
            makers.append(lambda: self.method("datetime", "offset", "duration", depth))
            makers.append(lambda: self.method("datetime", "toDate", None, depth))
        elif kind == "duration":
            makers.append(lambda: self.method("datetime", "durationSince", "datetime", depth))
            makers.append(lambda: self.method("datetime", "toTime", None, depth))
        return self.dice.one_of(*makers, lambda: self.leaf(kind, depth))

    def expr(self, kind, depth):
        dice = self.dice
        if self.slips():
            kind = dice.choice(TYPES)
        if depth <= 0 or dice.chance(0.1):
            return self.leaf(kind, 0)
        depth -= 1
        if dice.chance(0.08):
            test, then = self.guarded(depth), self.expr(kind, depth)
            return f"(if {test} then {then} else {self.expr(kind, depth)})"
        if dice.chance(0.03):
            return self.literal({"z": dice.choice(TYPES), "k": kind}, depth) + ".k"
        return self.operation(kind, depth)

    def scope(self, variable, kind, parent):
        if self.dice.chance(0.05):
            kind = self.dice.choice(list(SHAPES))
        if self.dice.chance(0.7):
            return f"{variable} is {kind}"
        return variable + self.dice.pick(
            *("", f" == {self.uid(kind)}"),
            *(f" in {self.uid(parent)}", f" is {kind} in {self.uid(parent)}"),
        )

    def rule(self):
        dice = self.dice
        self.slip_rate = dice.pick(0, 0, 0.02, 0.08)
        actions = dice.some(lambda: self.uid("App::Action"), 1, 2)
        # Cedar refuses any other type here when it parses.
        actions = [action.replace("App::None", "None::Action") for action in actions]
        action = dice.pick(
            "", "", "", f" == {actions[0]}", f" in {actions[0]}", f" in [{', '.join(actions)}]"
        )
        principal = self.scope("principal", "App::User", "App::Team")
        resource = self.scope("resource", "App::Doc", "App::Folder")
        clauses = dice.some(
            lambda: (
                f" {dice.pick('when', 'when', 'unless')} {{ {self.guarded(dice.randint(1, 3))} }}"
            ),
            *dice.pick((1, 1), (0, 2)),
        )
        effect = "forbid" if dice.chance(0.01) else "permit"
        return f"{effect} ({principal}, action{action}, {resource}){''.join(clauses)};"
