"""Generates Dogwood rules, in the part of the language that has not changed since 1.0.

So there is no arithmetic, no list, no order on decimals, no optional path in a term, and none of
dwbox's additions. A slip is a mistake that every version's validator must find.
"""

from dogwood_world import ACTIONS, INPUTS, VALUES

FIELDS = {f"input.{name}": kind for name, kind in INPUTS.items()} | {"input.meta.zone": "String"}
PATHS = {f"context.{field}": kind for field, kind in FIELDS.items()}
PATHS |= {"principal": "Ops::Agent", "resource": "Ops::Repo", "principal.dept": "String"}
FIELDS |= {"input.size": "Long", "callerPrincipal": "Ops::Agent", "callerResource": "Ops::Repo"}
OUTPUTS = {"output.ok": "Bool", "output.bytes": "Long"}
BINDABLE = ["String", "String", "Long", "Long", "Bool", "decimal", "Ops::Repo", "Timepoint"]
WINDOWS = ["1s", "2s", "3s", "5s", "10s", "20s", "1m", "1h"]
STATIC = 'context.input.user == "a"'


class Rules:
    """`known` lists the (name, type) pairs that have a value at a point, and `wanted` those that a
    condition must give one. When `reckless`, variables are used without regard to that."""

    def __init__(self, dice):
        self.dice = dice
        self.slip_rate = 0
        self.reckless = False
        self.variables = 0

    def slips(self):
        return self.dice.chance(self.slip_rate)

    def fresh(self, kind):
        self.variables += 1
        return f"v{self.variables}", kind

    def window(self):
        return self.dice.pick("0s", "25h") if self.slips() else self.dice.choice(WINDOWS)

    def term(self, kind, known):
        names = [name for name, found in known if found == kind]
        if names and self.dice.chance(0.7):
            return self.dice.choice(names)
        paths = [path for path, found in PATHS.items() if found == kind]
        return self.dice.choice(paths if self.dice.chance(0.5) else VALUES[kind])

    def slip_argument(self):
        return self.dice.pick(
            *("input.nope: 1", "input.meta: *", 'input.n: "1"', "input.user: context.input.n"),
            *("input.user: context.input.nope", 'input.level: Ops::Level::"none"'),
        )

    def predicate(self, known, wanted):
        dice = self.dice
        kind = "reply" if self.slips() else dice.pick("request", "request", "response", "error")
        fields = FIELDS | (OUTPUTS if kind == "response" else {})
        arguments = [
            f"{dice.choice([field for field in fields if fields[field] == found])}: {name}"
            for name, found in wanted
            if found != "Timepoint"
        ]
        for field in dice.sample(list(fields), dice.pick(0, 0, 1, 1, 2)):
            arguments.append(
                f"{field}: {'*' if dice.chance(0.1) else self.term(fields[field], known)}"
            )
        for name, found in dice.subset(known, 0.4):
            if found != "Timepoint":
                arguments.append(
                    f"{dice.choice([f for f in fields if fields[f] == found])}: {name}"
                )
        if self.slips():
            arguments.append(self.slip_argument())
        text = f'Ops::Action::"{dice.choice(ACTIONS)}"::{kind}{{{", ".join(arguments)}}}'
        points = [f"tp({name})" for name, found in wanted if found == "Timepoint"]
        return "(" + " && ".join([text, *points]) + ")"

    def comparison(self, known):
        name, kind = self.dice.choice(known)
        if kind == "Timepoint":
            other = self.dice.choice([other for other, found in known if found == kind])
            return self.dice.pick(f"{name} == {other}", f"!({name} == {other})", f"tp({name})")
        operator = self.dice.pick("==", "!=", *(["<", "<=", ">", ">="] if kind == "Long" else []))
        return f"{name} {operator} {self.term(kind, known)}"

    def aggregate(self, known, depth):
        dice = self.dice
        summed = self.fresh("String" if self.slips() else "Long")
        if dice.chance(0.25):
            macro, kind = dice.pick(
                ("count_within", None), ("sum_within", "Long"), ("count_distinct_within", "String")
            )
            bound = [self.fresh(kind)] if kind else []
            arguments = [
                *(name for name, _ in bound),
                self.window(),
                self.cond(known, bound, depth),
            ]
            return f"{macro}({', '.join(arguments)})"
        head, binders = dice.pick(("count", []), (f"sum {summed[0]}", [summed]))
        binders += dice.some(
            lambda: self.fresh(dice.pick("Timepoint", dice.choice(BINDABLE))), 1 - len(binders), 2
        )
        domain = ", ".join(f"({name}: {kind})" for name, kind in binders)
        return f"({head} for {domain}. where {self.past(known, binders, depth)})"

    def test(self, known, depth):
        """A condition that gives no variable a value."""
        dice = self.dice
        if dice.chance(0.4):
            return f"(!{self.cond(known, [], depth)})"
        left, operator = self.aggregate(known, depth), dice.pick("==", "!=", "<", "<=", ">", ">=")
        if dice.chance(0.2):
            total = self.fresh("Long")
            test = self.comparison([total])
            return f"(exists ({total[0]}: Long). {left} == {total[0]} && {test})"
        right = self.aggregate(known, 0) if dice.chance(0.1) else self.term("Long", known)
        return f"({left} {operator} {right})"

    def past(self, known, wanted, depth):
        dice = self.dice
        body = f"({STATIC})" if self.slips() and not wanted else self.cond(known, wanted, depth)
        operator = dice.pick("formerly", "formerly", "formerly", "previous", "since", "since")
        if operator != "since":
            return f"({operator} within {self.window()} {body})"
        left = self.cond(known + wanted, [], depth - 1)
        return f"({dice.pick('!', '!', '')}{left} since within {self.window()} {body})"

    def conjunction(self, known, wanted, depth):
        dice = self.dice
        first = dice.subset(wanted)
        rest = [variable for variable in wanted if variable not in first]
        parts = [self.cond(known, first, depth), self.cond(known + first, rest, depth)]
        if known + wanted and dice.chance(0.6):
            parts.insert(dice.pick(1, 2) if first == wanted else 2, self.comparison(known + wanted))
        if self.reckless:
            dice.shuffle(parts)
        return "(" + " && ".join(parts) + ")"

    def exists(self, known, wanted, depth):
        variable = self.fresh(self.dice.choice(BINDABLE))
        body = self.dice.pick(self.past, self.conjunction)(known, [*wanted, variable], depth)
        return f"(exists ({variable[0]}: {variable[1]}). {body})"

    def cond(self, known, wanted, depth):
        if self.reckless and self.dice.chance(0.2):
            known, wanted = known + wanted, []
        if depth <= 0:
            return self.predicate(known, wanted)
        makers = [self.past, self.past, self.conjunction, self.exists]
        if not wanted:
            makers += [lambda known, _, depth: self.test(known, depth)] * 2
        return self.dice.choice(makers)(known, wanted, depth - self.dice.pick(1, 1, 2))

    def leaf(self):
        static = f" && {STATIC}" if self.slips() else ""
        return f"temporal {{ {self.cond([], [], self.dice.pick(1, 2, 2, 3, 3, 4))}{static} }}"

    def rule(self, reckless=False):
        dice = self.dice
        self.reckless = reckless
        self.slip_rate = 0 if reckless else dice.pick(0, 0, 0, 0.04)
        self.variables = 0
        action = dice.pick("", "", f' == Ops::Action::"{dice.choice(ACTIONS)}"')
        principal = dice.pick("", "", "", ' in Ops::Team::"t"')
        clause = dice.one_of(
            lambda: f"when {self.leaf()}",
            lambda: f"when {self.leaf()}",
            lambda: f"unless {self.leaf()}",
            lambda: f"when {{ context.input.force {dice.pick('&&', '||')} {self.leaf()} }}",
        )
        return f"permit (principal{principal}, action{action}, resource) {clause};"
