"""The schema of the Cedar cases, and entities and requests that mostly fit it.

A type is a name, ("Set", element), or a dict of attributes whose optional names end in "?".
"""

HOME = {"city": "String", "zip?": "Long"}
SHAPES = {
    "App::User": {
        "name": "String",
        "age": "Long",
        "admin": "Bool",
        "home": HOME,
        "level": "App::Level",
        "teams": ("Set", "App::Team"),
        "boss?": "App::User",
        "addr?": "ipaddr",
    },
    "App::Team": {"name": "String", "budget?": "decimal"},
    "App::Doc": {
        "owner": "App::User",
        "labels": ("Set", "String"),
        "made": "datetime",
        "keep?": "duration",
        "name?": "String",
    },
    "App::Folder": {},
}
PARENTS = {
    "App::User": ["App::Team"],
    "App::Team": ["App::Team"],
    "App::Doc": ["App::Folder"],
    "App::Folder": ["App::Folder"],
}
TAGS = {"App::User": "String", "App::Doc": ("Set", "Long")}
IDS = ["a", "b", "c", "d"]
LEVELS = ["low", "high"]
COMMON = {"n": "Long", "s": "String", "ip": "ipaddr", "now": "datetime", "sizes": ("Set", "Long")}
# name: (groups, principals, resources, context)
ACTIONS = {
    "view": (["read"], ["App::User"], ["App::Doc"], COMMON | {"cost?": "decimal", "home?": HOME}),
    "list": (["read"], ["App::User", "App::Team"], ["App::Doc", "App::Folder"], COMMON),
    "edit": (["any"], ["App::User"], ["App::Doc"], COMMON | {"cost": "decimal"}),
}
GROUPS = {"read": ["any"], "any": []}

SPELLINGS = {
    "decimal": ["0.0", "1.5", "1.50", "-1.5", "-0.0001", "922337203685477.5807", "007.1"],
    "ipaddr": [
        *("10.0.0.1", "10.0.0.0/8", "10.0.0.1/8", "127.0.0.1", "127.0.0.0/7", "224.0.0.0/4"),
        *("224.0.0.0/3", "0.0.0.0/0", "::1", "::1/127", "ff00::/8", "ff00::/7", "::/0", "::a00:1"),
    ],
    "datetime": [
        *("1970-01-01", "1969-12-31T23:59:59.999Z", "2024-02-29T12:00:00+0130", "0000-01-01"),
        *("2024-02-29T10:30:00Z", "9999-12-31T23:59:59.999-2359"),
    ],
    "duration": ["0ms", "1h", "60m", "-1d2h3m4s5ms", "-999ms", "9223372036854775807ms", "36h"],
}
FUNCTIONS = {"decimal": "decimal", "ipaddr": "ip", "datetime": "datetime", "duration": "duration"}
STRINGS = ["", "a", "b", "ab", "a*b", "é", "aab"]


def type_text(kind):
    if isinstance(kind, dict):
        return "{" + ", ".join(f"{name}: {type_text(part)}" for name, part in kind.items()) + "}"
    return f"Set<{type_text(kind[1])}>" if isinstance(kind, tuple) else kind


def schema_text():
    lines = ["namespace App {", 'entity Level enum ["low", "high"];']
    for name, shape in SHAPES.items():
        tags = f" tags {type_text(TAGS[name])}" if name in TAGS else ""
        lines.append(f"entity {name[5:]} in {PARENTS[name][0]} {type_text(shape)}{tags};")
    for name, groups in GROUPS.items():
        lines.append(f"action {name}{''.join(f' in {group}' for group in groups)};")
    for name, (groups, principals, resources, context) in ACTIONS.items():
        lines.append(
            f"action {name} in {groups[0]} appliesTo {{ principal: [{', '.join(principals)}], "
            f"resource: [{', '.join(resources)}], context: {type_text(context)} }};"
        )
    return "\n".join([*lines, "}\n"])


class Data:
    """With `typed`, it may use the short forms that only a schema explains."""

    def __init__(self, dice, typed):
        self.dice = dice
        self.typed = typed
        self.flaw_rate = 0.01 if typed and dice.chance(0.15) else 0

    def uid(self, kind):
        return {"type": kind, "id": self.dice.choice(LEVELS if kind == "App::Level" else IDS)}

    def value(self, kind):
        dice = self.dice
        if dice.chance(self.flaw_rate):
            return dice.pick(None, 1.5, "x", 1, [1], {}, {"type": "App::Level", "id": "none"})
        if isinstance(kind, dict):
            return self.record(kind)
        if isinstance(kind, tuple):
            return dice.some(lambda: self.value(kind[1]), 0, 3)
        if kind in SPELLINGS:
            call = {"fn": FUNCTIONS[kind], "arg": dice.choice(SPELLINGS[kind])}
            return dice.pick(call, call["arg"]) if self.short() else {"__extn": call}
        if "::" in kind:
            return self.uid(kind) if self.short() else {"__entity": self.uid(kind)}
        return dice.choice({"Long": [0, 1, 2, -1, 2**40], "Bool": [True, False]}.get(kind, STRINGS))

    def short(self):
        return self.typed and self.dice.chance(0.5)

    def record(self, shape):
        return {
            name.rstrip("?"): self.value(kind)
            for name, kind in shape.items()
            if not self.dice.chance(0.4 if name.endswith("?") else self.flaw_rate)
        }

    def entity(self, kind, name):
        parent = PARENTS[kind][0]
        above = [other for other in IDS if parent != kind or other > name]
        tags = self.dice.subset(["a", "b"]) if kind in TAGS else []
        return {
            "uid": {"type": kind, "id": name},
            "attrs": self.record(SHAPES[kind]),
            "parents": [{"type": parent, "id": other} for other in self.dice.subset(above, 0.3)],
            "tags": {tag: self.value(TAGS[kind]) for tag in tags},
        }

    def entities(self):
        return [self.entity(kind, name) for kind in SHAPES for name in self.dice.subset(IDS, 0.9)]

    def request(self):
        action = self.dice.pick("view", "view", *ACTIONS)
        _, principals, resources, context = ACTIONS[action]
        if self.dice.chance(self.flaw_rate * 10):
            principals = list(SHAPES)
        return {
            "principal": self.uid(self.dice.choice(principals)),
            "action": {"type": "App::Action", "id": action},
            "resource": self.uid(self.dice.choice(resources)),
            "context": self.record(context),
        }
