"""The manual's links lead somewhere, and the examples of the resource reference are valid."""

import re
import textwrap

from support.site import ROOT

FENCED = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)


def prose(page):
    return FENCED.sub("", page.read_text())


def anchors(page):
    """As GitHub makes them from the headings. A repeated one gets a number."""
    names = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
             for heading in re.findall(r"^#+ (.*)$", prose(page), re.MULTILINE)]
    return {f"{name}-{names[:at].count(name)}" if name in names[:at] else name for at, name in enumerate(names)}


def test_every_link_and_anchor_resolves():
    links = [(page, link) for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
             for link in re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page))) if "://" not in link]
    assert len(links) > 100
    known = {page: anchors(page) for page in dict(links)}
    broken = []
    for page, link in links:
        path, _, anchor = link.partition("#")
        target = (page.parent / path).resolve() if path else page
        if not target.exists() or anchor and anchor not in (known.get(target) or anchors(target)):
            broken.append(f"{page.relative_to(ROOT)}: {link}")
    assert not broken, "\n".join(broken)


def test_each_type_has_an_example_that_passes_check(site):
    introduction, *sections = re.split(r"^## ", (ROOT / "docs/resources.md").read_text(), flags=re.MULTILINE)
    examples = {section.partition("\n")[0].strip("`"): [code for _, code in FENCED.findall(section)]
                for section in sections}
    types = re.findall(r"\| \[`?([\w:]+)`?\]\(#", sections[0])
    assert {"file", "concat::fragment", "Metaparameters"} <= set(types)
    for name in set(types) - {"Metaparameters"}:
        assert f"- {name}:" in "".join(examples[name]), name

    data = FENCED.search(introduction)[2]
    for name, blocks in examples.items():
        for number, steps in enumerate(blocks):
            data += f"  example::{name.lower()}_{number}:\n    steps:\n{textwrap.indent(steps, ' ' * 6)}"
    site.write("hieradata/global.yaml", data)
    report = site.json("check", "--all")
    assert [item["status"] for item in report["classes"]] == ["ok"] * (1 + sum(map(len, examples.values())))
    assert [item["message"] for item in report["warnings"]] == []
