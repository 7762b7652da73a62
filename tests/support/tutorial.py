"""Reads a page of the manual as a reader follows it: files to save, and commands with the output that they show."""

import collections
import re
import shlex

BLOCK = re.compile(r"^## (?P<heading>[^\n]*)$|(?:`(?P<path>[^`\n]+)`:\n\n)?^```(?P<kind>\w+)\n(?P<text>.*?)^```$",
                   re.MULTILINE | re.DOTALL)

Heading = collections.namedtuple("Heading", "text")
File = collections.namedtuple("File", "path text")
Command = collections.namedtuple("Command", "text shows")


def read(page):
    for found in BLOCK.finditer(page.read_text()):
        if found["heading"]:
            yield Heading(found["heading"])
        elif found["kind"] == "console":
            for command in re.split(r"^\$ ", found["text"], flags=re.MULTILINE)[1:]:
                text, *shows = command.splitlines()
                yield Command(text, shows)
        else:
            assert found["path"], f"the page does not say where this goes:\n{found['text']}"
            yield File(found["path"], found["text"])


def script(parts, outputs, preparations):
    """Each command must succeed, and leaves its output in the folder `outputs`, under its index among the parts.
    `preparations` has, for the start of a heading, what the text below it leaves to the reader."""
    lines = []
    for index, part in enumerate(parts):
        if isinstance(part, Heading):
            lines += [text for start, text in preparations.items() if part.text.startswith(start)]
        elif isinstance(part, File):
            lines.append(f"printf %s {shlex.quote(part.text)} | install -D -m 644 /dev/stdin {part.path}")
        else:
            lines.append(f"bash -c {shlex.quote(part.text)} 2>&1 | tee {outputs}/{index}")
    return "\n".join(lines) + "\n"


def assert_shown(command, output):
    """The lines that the page shows are there in that order. `...` stands for any text within a line."""
    lines = iter(output.splitlines())
    for shown in command.shows:
        pattern = re.compile(".*".join(map(re.escape, shown.split("..."))))
        assert any(pattern.fullmatch(line.strip()) for line in lines), f"$ {command.text}\nlacks: {shown}\n{output}"
