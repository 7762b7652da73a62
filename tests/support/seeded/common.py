"""What the scenarios share."""

import subprocess
from pathlib import Path


def tool(*command, status=0, **options):
    done = subprocess.run([str(word) for word in command], capture_output=True, encoding="utf-8", **options)
    assert status is None or done.returncode == status, (command, done.stderr)
    return done.stdout


def literal(value):
    if isinstance(value, list):
        return f"[{', '.join(map(literal, value))}]"
    if isinstance(value, str):
        return "'" + value.replace("\\", "\\\\").replace("'", "\\'") + "'"
    return str(value).lower()


def manifest(rng, resources):
    """From (type, title, attributes), in a random order."""
    texts = []
    for kind, title, fields in resources:
        attributes = ", ".join(f"{key} => {literal(item)}" for key, item in fields.items())
        texts.append(f"{kind} {{ {literal(title)}: {attributes} }}\n")
    rng.shuffle(texts)
    return "".join(texts)


def some(rng, items, chance=0.5):
    return [item for item in items if rng.random() < chance]


def some_of(rng, choices, chance=0.5):
    """From a list of values for each attribute, some attributes with one value each."""
    return {name: rng.choice(choices[name]) for name in some(rng, choices, chance)}


def save(rng, path, lines, bom=""):
    """Writes the lines as one editor or another would."""
    end = rng.choice(["\n", "\n", "\r\n"])
    text = "".join(line + end for line in lines)
    if lines and lines[-1] and rng.random() < 0.3:
        text = text.removesuffix(end)
    Path(path).write_bytes((rng.choice(["", "", bom]) + text).encode())


def lines_of(path):
    return Path(path).read_text(encoding="utf-8-sig").splitlines()
