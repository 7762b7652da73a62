"""Seeded random YAML classes with includes, types, shared folders, relationships and failures, and a model of
the order that docs/classes.md promises for them."""

import random
from collections import Counter, defaultdict
from dataclasses import dataclass, field


@dataclass(eq=False)
class Part:
    """A class, an instance of a type, or a step. A step is a `folder`, a `shared` one, or a `listener`."""
    kind: str
    name: str
    reference: str
    steps: list = field(default_factory=list)
    includes: list = field(default_factory=list)
    fails: bool = False

    @property
    def is_step(self):
        return self.kind not in ("class", "instance")

    @property
    def start(self):
        return self.name if self.is_step else f"{self.name} starts"

    @property
    def end(self):
        return self.name if self.is_step else f"{self.name} ends"

    def contents(self):
        return [self] if self.is_step else [step for part in self.steps for step in part.contents()]


def reachable(edges, origins, through=lambda _: True):
    """What one edge or more lead to."""
    following, found, stack = defaultdict(list), set(), list(origins)
    for before, after in edges:
        following[before].append(after)
    while stack:
        for after in following[stack.pop()]:
            if after not in found:
                found.add(after)
                stack += [after] if through(after) else []
    return found


def has_cycle(edges):
    return any(vertex in reachable(edges, [vertex]) for vertex in {before for before, _ in edges})


class RandomClasses:
    """`data` is the hieradata, and `classes` are to be requested. Each folder is yet to be made under `out`."""

    def __init__(self, seed, out):
        self.chance, self.out = random.Random(seed), out
        self.data = {"class_definitions": {}, "type_definitions": {}}
        self.parts, self.declarations, self.relationships, self.classes = [], [], [], []
        self.shared = [self.new_part("shared") for _ in range(self.chance.randint(1, 3))]
        for _ in range(self.chance.randint(2, 4)):
            self.classes.append(self.new_container("class", depth=0))
        self.parts = [part for part in self.parts if not part.is_step or any(part is p for p, _ in self.declarations)]
        for _ in range(self.chance.choice([0, 0, 1, 2, 3]) if self.declarations else 0):
            self.relate()
        self.chance.shuffle(self.classes)

    def new_part(self, kind):
        name = f"{kind}{len(self.parts)}"
        fails = kind in ("folder", "shared") and self.chance.random() < 0.08
        reference = {"class": f"Class[{name}]", "instance": f"{name.title()}[{name}]", "listener": f"Exec[{name}]"}.get(
            kind, f"File[{self.out}/{'absent/' * fails}{name}]")
        self.parts.append(Part(kind, name, reference, fails=fails))
        return self.parts[-1]

    def new_container(self, kind, depth):
        container, steps = self.new_part(kind), []
        container.includes = [other for other in self.classes if self.chance.random() < (0.1 if depth else 0.25)]
        for _ in range(self.chance.randint(1, 4)):
            choice = self.chance.choice(["folder", "folder", "shared", "shared", "listener", "instance"])
            if choice == "instance" and depth < 2:
                part = self.new_container(choice, depth + 1)
            elif choice == "shared":
                part = self.chance.choice(self.shared)
            else:
                part = self.new_part("listener" if choice == "listener" else "folder")
            if part not in container.steps:
                container.steps.append(part)
                steps.append(self.declare(part))
        self.data["class_definitions" if kind == "class" else "type_definitions"][container.name] = {
            "include": [other.name for other in container.includes], "steps": steps}
        return container

    def declare(self, part):
        attributes = {"title": part.reference.partition("[")[2][:-1]}
        self.declarations.append((part, attributes))
        if part.kind == "instance":
            return {part.name: attributes}
        listens = part.kind == "listener"
        attributes.update({"command": ["true"], "refreshonly": True} if listens else {"ensure": "directory"})
        return {"exec" if listens else "file": attributes}

    def relate(self):
        (part, attributes), other = self.chance.choice(self.declarations), self.chance.choice(self.parts)
        attribute = self.chance.choice(["require", "before", "subscribe", "notify"])
        if other is not part:
            attributes.setdefault(attribute, []).append(other.reference)
            first, second = (part, other) if attribute in ("before", "notify") else (other, part)
            self.relationships.append((first.end, second.start, attribute in ("subscribe", "notify")))

    def containment(self, of_shared_starts=True):
        pairs = [(part, step) for part in self.parts for step in part.steps]
        owners = Counter(step for _, step in pairs)
        return ([(step.end, part.end) for part, step in pairs] +
                [(part.start, step.start) for part, step in pairs if of_shared_starts or owners[step] == 1])

    def explicit(self):
        return ([(before, after) for before, after, _ in self.relationships] +
                [(part.start, part.end) for part in self.parts if not part.is_step])

    def refreshing(self):
        return self.containment() + [(before, after) for before, after, refreshes in self.relationships if refreshes]

    def written(self):
        """The order of includes and steps, as pairs of what comes first and the part that waits for it."""
        return ([(other.end, part) for part in self.parts for other in part.includes] +
                [(earlier.end, later) for part in self.parts for place, later in enumerate(part.steps)
                 for earlier in part.steps[:place]])
