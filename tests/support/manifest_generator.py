"""Seeded random manifests that exercise the order of evaluation: classes, defined types, defaults, overrides,
collectors, arrows, stages and tags. About half of them are errors."""

import json
import random

CLASSES = ["a", "b", "b::c", "d", "e"]
DEFINES = ["p", "q"]
TAGS = ["red", "blue", "b", "x::y", "p"]


class Generator:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.pick = self.random.choice
        self.declared = [("Notify", "first")]
        self.count = 0

    def chance(self, probability):
        return self.random.random() < probability

    def reference(self):
        kind, title = self.pick(self.declared)
        return f"{kind}['{title}']"

    def value(self):
        return self.pick(["'x'", "'Y'", "undef", "$v", "$::v", "$title", "[1, $v]", f"${self.pick(CLASSES)}::v",
                          f"defined({self.reference()})", f"tagged('{self.pick(TAGS)}')",
                          f"defined(Class['{self.pick(CLASSES)}'])"])

    def attributes(self, kind, arrows=("=>",)):
        own = "message" if kind == "notify" else "size"
        options = {own: self.value, "tag": lambda: f"'{self.pick(TAGS)}'", "noop": lambda: "true",
                   "require": self.reference, "before": lambda: f"[{self.reference()}]"}
        return ", ".join(f"{name} {self.pick(arrows)} {make()}" for name, make in options.items()
                         if self.chance(0.6 if name == own else 0.2))

    def resource(self, kinds, suffix):
        kind = self.pick(kinds)
        self.count += 1
        titles = [f"r{self.count}{letter}{suffix}" for letter in self.pick(["a", "a", "ab"])]
        code = f"{'@' * self.chance(0.25)}{kind} {{ {json.dumps(titles)}: {self.attributes(kind)} }}"
        if not suffix:
            self.declared += [(kind.capitalize(), title) for title in titles]
        return code

    def collector(self, kind):
        own = "message" if kind == "notify" else "size"
        tests = [f"tag == '{self.pick(TAGS)}'", f"{own} == 'y'", f"{own} != undef", "title != 'first'"]
        query = self.pick(["", self.pick(tests), f"{self.pick(tests)} {self.pick(['and', 'or'])} {self.pick(tests)}"])
        return f"{kind.capitalize()} <| {query} |>"

    def statement(self, kinds, suffix):
        kind, name = self.pick(["notify", *DEFINES]), self.pick(CLASSES)
        ends = [self.reference, lambda: self.collector(kind), lambda: "[]"]
        choices = [
            (8, lambda: self.resource(kinds, suffix)),
            (4, lambda: f"{self.pick(['include', 'include', 'contain', 'require'])} {name}, {self.pick(CLASSES)}"),
            (0.3, lambda: f"class {{ '{name}': size => {self.value()}, stage => {self.pick(['undef', 'pre'])} }}"),
            (1, lambda: f"{kind.capitalize()} {{ {self.attributes(kind)} }}"),
            (0.3, lambda: f"{self.reference()} {{ {self.attributes('notify', ['=>', '+>'])} }}"),
            (1.5, lambda: f"{self.collector(kind)} {{ {self.attributes(kind, ['=>', '+>'])} }}"),
            (1, lambda: self.collector(kind)),
            (0.7, lambda: f"realize({self.reference()})"),
            (2, lambda: f" {self.pick(['->', '~>', '<-'])} ".join(self.pick(ends)() for _ in range(3))),
            (1, lambda: f"tag('{self.pick(TAGS)}')"),
        ]
        return self.random.choices([make for _, make in choices], [weight for weight, _ in choices])[0]()

    def body(self, owner, kinds, suffix=""):
        lines = [self.statement(kinds, suffix) for _ in range(self.random.randint(1, 4))]
        if self.chance(0.6):
            lines.insert(self.random.randint(0, len(lines)), f"$v = '{owner}'")
        return "".join(f"  {line};\n" for line in lines).removesuffix(";\n") + "\n"

    def manifest(self):
        kinds = ["notify", "notify", *DEFINES]
        top = self.body("top", kinds)
        code = "stage { 'pre': }\nnotify { 'first': };\n" + top
        for index, name in enumerate(CLASSES):
            parent = f" inherits {self.pick(CLASSES[:index])}" if index and self.chance(0.35) else ""
            code += f"class {name} ($size = '{name}'){parent} {{\n{self.body(name, kinds)}}}\n"
        code += f"define p ($size = $title) {{\n{self.body('p', ['notify', 'q'], '-${title}')}}}\n"
        code += f"define q ($size = undef) {{\n{self.body('q', ['notify'], '-${title}')}}}\n"
        return code + f"include {', '.join(self.random.sample(CLASSES, len(CLASSES)))}\n"


def generate(seed):
    return Generator(seed).manifest()
