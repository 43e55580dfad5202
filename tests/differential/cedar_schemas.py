"""Generates small Cedar schemas from few names, so that clashes, cycles and misses are common."""

NAMES = ["A", "B", "C", "D", "Long", "ipaddr"]
ACTIONS = ["x", "y", '"z z"']


class Schemas:
    def __init__(self, dice):
        self.dice = dice
        self.declared = []

    def name(self):
        if self.declared and self.dice.chance(0.9):
            return self.dice.choice(self.declared)
        return self.dice.pick("", "", "N::", "M::N::", "__cedar::") + self.dice.choice(NAMES)

    def names(self):
        return self.dice.pick(self.name(), "[" + ", ".join(self.dice.some(self.name, 0, 2)) + "]")

    def record(self):
        names = self.dice.subset(["a", '"b c"', "type"])
        return "{" + ", ".join(f"{n}{self.dice.pick('', '?')}: {self.type()}" for n in names) + "}"

    def type(self):
        if self.dice.chance(0.2):
            return self.dice.one_of(self.record, lambda: f"Set<{self.type()}>")
        return self.dice.pick(self.name(), "String", "Bool", "Long", "decimal", "__cedar::datetime")

    def maybe(self, make):
        return make() if self.dice.chance(0.4) else ""

    def entity(self, name):
        if self.dice.chance(0.15):
            return f'entity {name} enum ["a", "b"];'
        parents = self.maybe(lambda: f" in {self.names()}")
        shape = self.maybe(lambda: self.dice.pick(" ", " = ") + self.record())
        return f"entity {name}{parents}{shape}{self.maybe(lambda: f' tags {self.type()}')};"

    def action(self, name):
        dice = self.dice
        group = dice.pick("x", 'Action::"y"', 'N::Action::"x"', '["z z", y]')
        parts = [f"principal: {self.names()}", f"resource: {self.name()}"]
        parts.append(f"context: {dice.one_of(self.record, self.record, self.name)}")
        applies = self.maybe(lambda: f" appliesTo {{ {', '.join(dice.subset(parts, 0.95))} }}")
        return f"action {name}{f' in {group}' if dice.chance(0.2) else ''}{applies};"

    def namespace(self, space):
        dice = self.dice
        names = dice.subset(NAMES, 0.3 if space else 0.1)
        self.declared += names
        lines = [
            f"type {name} = {self.type()};" if dice.chance(0.2) else self.entity(name)
            for name in names + dice.subset(names, 0.05)
        ]
        lines += [self.action(name) for name in dice.subset(ACTIONS, 0.4 if space else 0.1)]
        if not space:
            return "\n".join(lines)
        self.declared = [f"{space}::{name}" if name in names else name for name in self.declared]
        return "\n".join([f"namespace {space} {{", *lines, "}"])

    def schema(self):
        self.declared = []
        return "\n".join(
            self.namespace(space) for space in ["", *self.dice.subset(["N", "M::N"], 0.7)]
        )
