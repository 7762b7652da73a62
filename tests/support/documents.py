"""Seeded YAML and JSON documents in many layouts, edits of them, and a judge of the result that uses PyYAML."""

import copy
import json
import re

import yaml

ABSENT = object()
NAMES = ["a", "b", "port", "host", "name", "x-y", "é", "日本", "two words", "on", "no", "a.b", "80", "0", "k:v", "it's",
         "#", "null", "-", "😀", "q\"r"]
TEXTS = ["", " ", "a", "some words", "8443", "1.10", "0644", "1e3", "0x1F", "0o17", "1_000", "12:30", "yes", "No", "y",
         "null", "~", "true", "2020-01-02", "10.0.0.1", "a: b", "a #b", "#a", "- a", "-", "?", "[a]", "{a}", "a, b",
         "*a", "&a", "!a", "|", ">", "'", '"', "\\", "@a", "`a`", "%a", "=", "<<", "---", "...", " a", "a ", "a:",
         "é😀", "\t", "a\tb", "\x01", "\x7f", "\x85", "\xa0", "\u2028", "\ufeff", "http://a/b?c=d#e", "/* a */", "//",
         "a\nb", "a\nb\n", "a\n\n", "\n", "\na", " a\nb", "a\n  b\n\n# c\n", "a \nb", "a\r\nb", "k: v\n- w\n", ".5",
         ".inf", "+1", "::1"]
SCALARS = [None, True, False, 0, -7, 8443, 2**62, 0.5, -2.25, 3.0, 1e20, 1.5e-07]
COMMENTS = ["# note", "#", "# é: [a, 'b", "#- x: 1"]


def random_value(rng, depth=2):
    roll = rng.random()
    if depth > 0 and roll < 0.3:
        return {name: random_value(rng, depth - 1) for name in rng.sample(NAMES, rng.randint(0, 4))}
    if depth > 0 and roll < 0.45:
        return [random_value(rng, depth - 1) for _ in range(rng.randint(0, 3))]
    return rng.choice(TEXTS if rng.random() < 0.6 else SCALARS)


def random_data(rng):
    return {name: random_value(rng, 3) for name in rng.sample(NAMES, rng.randint(1, 6))}


def is_filled(value):
    return isinstance(value, (dict, list)) and len(value) > 0


class YamlWriter:
    def __init__(self, rng):
        self.rng, self.step, self.dash = rng, rng.choice([1, 2, 2, 4]), rng.choice([2, 2, 4])
        self.list_step = rng.choice([0, self.step])

    def scalar(self, value):
        if not isinstance(value, str):
            return yaml.safe_dump(value).split("\n")[0]
        spellings = [re.sub("[\x7f-\xa0\u2028\ufeff]", lambda match: f"\\u{ord(match[0]):04x}",
                            json.dumps(value, ensure_ascii=False))]
        if value.isprintable():
            spellings.append("'" + value.replace("'", "''") + "'")
        if re.fullmatch(r"\w[\w ./-]*\w|\w", value) and yaml.safe_load(value) == value:
            spellings += [value] * 3
        return self.rng.choice(spellings)

    def comment(self):
        return " " * self.rng.randint(1, 3) + self.rng.choice(COMMENTS) if self.rng.random() < 0.25 else ""

    def flow(self, value, column):
        if not isinstance(value, (dict, list)):
            return self.scalar(value)
        opener, closer = "{}" if isinstance(value, dict) else "[]"
        entries = ([f"{self.scalar(key)}: {self.flow(item, column + 2)}" for key, item in value.items()]
                   if isinstance(value, dict) else [self.flow(item, column + 2) for item in value])
        if self.rng.random() < 0.7:
            pad = self.rng.choice(["", " "])
            return opener + pad + ", ".join(entries) + pad + closer
        commas = [","] * (len(entries) - 1) + [self.rng.choice(["", ","])]
        lines = "".join(f"\n{' ' * (column + 2)}{entry}{comma}{self.comment()}"
                        for entry, comma in zip(entries, commas))
        return f"{opener}{lines}\n{' ' * (column + 1)}{closer}"

    def after(self, value, column, is_item):
        """What follows a colon or a dash."""
        roll = self.rng.random()
        anchor = f" &n{self.rng.randrange(10**9)}" if self.rng.random() < 0.05 else ""
        if is_filled(value) and roll < 0.75:
            inner = column + (self.dash if is_item else self.step if isinstance(value, dict) else self.list_step)
            if is_item and not anchor and roll < 0.65:
                return self.block(value, inner, at_once=True)[column + 2:]
            return anchor + self.comment() + self.block(value, inner)
        if value is None and roll < 0.5:
            return anchor + self.comment()
        if isinstance(value, str) and re.fullmatch(r"\w[ -~\n]*", value) and not value.endswith("\n\n") and roll < 0.4:
            style = "|" if "\n" in value.rstrip("\n") else self.rng.choice("|>")
            lines = "".join("\n" + (" " * (column + self.step) + line if line else "") for line in value.splitlines())
            return f"{anchor} {style}{'' if value.endswith(chr(10)) else '-'}{self.comment()}{lines}"
        gap = f"{self.comment()}\n{' ' * (column + 2)}" if roll > 0.95 else " " * self.rng.choice([1, 1, 1, 3])
        return anchor + gap + self.flow(value, column + 2) + self.comment()

    def block(self, value, column, at_once=False):
        text = ""
        for key in value if isinstance(value, dict) else range(len(value)):
            if (text or not at_once) and self.rng.random() < 0.2:
                text += "\n" + self.rng.choice(["", " " * self.rng.choice([0, column]) + self.rng.choice(COMMENTS)])
            is_item = isinstance(value, list)
            text += f"\n{' ' * column}{'-' if is_item else self.scalar(key) + ':'}"
            text += self.after(value[key], column, is_item)
        return text


def as_saved(rng, text):
    text += rng.choice(["\n", "\n", "\n", ""])
    return rng.choice(["", "", "", "\ufeff"]) + text.replace("\n", rng.choice(["\n", "\n", "\r\n"]))


def random_yaml(rng):
    data, writer = random_data(rng), YamlWriter(rng)
    if rng.random() < 0.15:
        body = yaml.safe_dump(data, default_flow_style=rng.choice([None, False, True]), width=rng.choice([20, 80]))[:-1]
    else:
        body = writer.block(data, 0)[1:]
    head, foot = rng.choice(["", "", "---\n", "# é\n\n", "%YAML 1.1\n---\n"]), rng.choice(["", "", "\n# end", "\n..."])
    return as_saved(rng, head + body + foot)


def random_json(rng):
    text = json.dumps(random_data(rng), indent=rng.choice([None, 2, 4, "\t"]), ensure_ascii=rng.random() < 0.5,
                      separators=rng.choice([None, None, (",", ":"), (",", " : ")]))
    return as_saved(rng, text.replace("8443", rng.choice(["8443", "8.443E3"])).replace("0.5", "0.50"))


def load(kind, text):
    return (json.loads if kind == "json" else yaml.safe_load)(text.removeprefix("\ufeff"))


def random_edit(rng, data):
    """A key as a list of segments, and its new value or ABSENT."""
    key, here = [], data
    while is_filled(here) and rng.random() < (0.7 if key else 0.9):
        names = [name for name in here if isinstance(name, str)] if isinstance(here, dict) else range(len(here))
        if not names:
            break
        key.append(rng.choice(names))
        parent, here = here, here[key[-1]]
    if not key or (rng.random() < 0.5 and (here is None or isinstance(here, (dict, list)))):
        key.append(len(here) if isinstance(here, list) else rng.choice([n for n in NAMES if n not in (here or {})]))
        key += rng.choices(NAMES + [0], k=rng.choice([0, 0, 1, 2]))
    elif rng.random() < 0.35 and (isinstance(parent, dict) or key[-1] == len(parent) - 1):
        return key, ABSENT
    return key, random_value(rng)


def edited(data, key, value):
    if not key:
        return value
    data = ([] if key[0] == 0 else {}) if data is None else copy.copy(data)
    if value is ABSENT and len(key) == 1:
        del data[key[0]]
    elif isinstance(data, list):
        data[key[0]:key[0] + 1] = [edited(data[key[0]] if key[0] < len(data) else None, key[1:], value)]
    else:
        data[key[0]] = edited(data.get(key[0]), key[1:], value)
    return data


def typed(value):
    """For comparing, since Python holds 1, 1.0 and True to be equal."""
    if isinstance(value, dict):
        return {typed(key): typed(item) for key, item in value.items()}
    return [typed(item) for item in value] if isinstance(value, list) else repr(value)


def last_line(node, lines):
    if isinstance(node, yaml.CollectionNode) and not node.flow_style:
        last = node.value[-1]
        return last_line(last[1] if isinstance(last, tuple) else last, lines)
    line = node.end_mark.line
    if getattr(node, "style", None) in ("|", ">") and node.end_mark.column == 0:
        line -= 1
        while not lines[line].strip():
            line -= 1
    return line


def dash_column(node, dashes):
    return min(place for place in dashes if place >= (node.start_mark.line, node.start_mark.column))[1]


def own_lines(text, key, value):
    """The numbers of the lines that the edit may change, and of one more that may gain or lose a comma."""
    lines = text.split("\n")
    dashes = [(token.start_mark.line, token.start_mark.column) for token in yaml.scan(text)
              if isinstance(token, yaml.BlockEntryToken)]
    node, first, parent, index = yaml.compose(text), 0, None, 0
    for segment in key:
        names = ([name.value for name, _ in node.value] if isinstance(node, yaml.MappingNode)
                 else range(len(node.value)) if isinstance(node, yaml.SequenceNode) else [])
        if segment not in names:
            if not isinstance(node, yaml.CollectionNode):
                break
            if not node.flow_style:
                return set(), None
            last = (node.value or [node])[-1]
            return {last_line(last[1] if isinstance(last, tuple) else last, lines)}, None
        parent, index = node, names.index(segment)
        name, node = node.value[index] if isinstance(node, yaml.MappingNode) else (None, node.value[index])
        first = (name or node).start_mark.line
        if not name and not parent.flow_style:
            first = max(line for line, column in dashes
                        if column == dash_column(parent, dashes) and line <= node.start_mark.line)
    neighbour = None
    if value is ABSENT and parent.flow_style and index > 0:
        before = parent.value[index - 1]
        neighbour = last_line(before[1] if isinstance(before, tuple) else before, lines)
    return set(range(first, last_line(node, lines) + 1)), neighbour


def check_edit(kind, before, key, value, after):
    what = f"{key} = {'ABSENT' if value is ABSENT else repr(value)}\n--- before\n{before}\n--- after\n{after}"
    assert typed(load(kind, after)) == typed(edited(load(kind, before), key, value)), what
    assert after.startswith("\ufeff") == before.startswith("\ufeff"), what
    if "\n" in before:
        assert "\n" not in after.replace("\r\n", "") if "\r\n" in before else "\r" not in after, what
    # A blank line that is now the last keeps its line end, and so does a block scalar.
    assert after.endswith("\n") == before.endswith("\n") or (
        after.endswith("\n") and re.search(r"[|>]|\n\r?\n", before) and after.count("\n") <= before.count("\n")), what

    old, new = (text.removeprefix("\ufeff").replace("\r\n", "\n") for text in (before, after))
    own, neighbour = own_lines(as_yaml(old) if kind == "json" else old, key, value)
    remaining = iter(new.split("\n"))
    for number, line in enumerate(old.split("\n")):
        if number not in own:
            same = (lambda text: text.replace(",", "")) if number == neighbour else str
            assert any(same(line) == same(other) for other in remaining), f"line {number + 1} changed by {what}"


def as_yaml(text):
    """JSON with the same lines and keys, that PyYAML can read."""
    def respell(match):
        return yaml.safe_dump(json.loads(match[0]), default_style='"', width=10**6).rstrip("\n")
    return re.sub(r'"(?:[^"\\]|\\.)*"', respell, text).replace("\t", " ")
