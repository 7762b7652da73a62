"""Lookups compared with real Puppet: the StarlingX site, and a generated one. Puppet starts once.

AGENT_HIERA_SEED and AGENT_HIERA_CASES choose other generated data, and more of it."""

import json
import os
import random
import re
import shutil
from pathlib import Path

import pytest
import yaml

from support.catalogs import LAX
from support.puppet import RELEASE
from support.site import ROOT, run

SEED = int(os.environ.get("AGENT_HIERA_SEED", 1))
CASES = int(os.environ.get("AGENT_HIERA_CASES", 200))
STARLINGX = ROOT / "tests/conformance/starlingx/hieradata"
STARLINGX_FILES = ["controller-0", "secure_system", "system", "secure_static", "static"]

CONFIG = """
version: 5
defaults: {datadir: ., data_hash: yaml_data}
hierarchy:
  - {name: starlingx, datadir: starlingx, paths: %s}
  - {name: two files, paths: [a.yaml, missing.yaml, b.yaml]}
  - {name: one file, path: "%%{facts.kernel}.yaml"}
  - {name: json, data_hash: json_data, path: d.json}
  - {name: globs, globs: ["tree/**/*.yaml", "{two,one}/?.yaml"]}
  - {name: mapped, mapped_paths: [facts.roles, role, "roles/%%{role}.yaml"]}
  - {name: written, path: written.yaml}
""" % [f"{name}.yaml" for name in STARLINGX_FILES]

FACTS = {"kernel": "Linux", "roles": ["web", "db"], "os": {"release": {"major": "12"}}, "sly": "%{kernel}"}

WRITTEN = r"""
lookup_options:
  "^pattern_": {merge: unique}
  as_array: {convert_to: Array}
  as_octal: {convert_to: [Integer, 8]}
  demo::merged: {merge: deep}
base: &base {a: 1, b: [x, "q\"\n#{y}", null, 1.5], "c.d": {7: seven}}
other: &other {a: 2, e: 5}
merge_first: {<<: *base, a: 9}
merge_last: {a: 9, <<: *base}
merge_list: {<<: [*base, *other]}
merge_quoted: {"<<": *other}
merge_text: {!!str <<: *other}
merge_scalar: {<<: 1}
:symbol_key:
  :inner: 1
tags: [!!str 1, !!int "2", !!float 3, !!python/unicode '5000', !unknown yes, ! "4", !!binary aGk=, !!python/tuple [1]]
blocks:
  - |+
    kept

  - >-
    folded
    line
  - 'it''s'
  - "\u00e9\x41"
facts: "%{facts.os.release.major} %{::kernel} %{ kernel } %{os.release} %{roles.1} %{roles.5} %{scope('kernel')}"
empties: "%{}%{::}%{''}%{nothing}%{facts.nothing.at.all}%{lookup('nothing')} %{unclosed"
again: "%{sly} %{lookup('escaped')}"
escaped: "%{literal('%')}{kernel}"
inspected: "%{lookup('base')} %{hiera('base.a')} %{lookup('base.b')}"
aliased: ["%{alias('base')}", "%{alias('base.b.0')}", "%{alias('nothing')}", "%{alias('escaped')}"]
in_keys: {"%{kernel}": {"%{lookup('base.a')}": 1}}
as_array: x
as_octal: "17"
demo::merged: {site: 1}
demo::hidden: site
"""
WRITTEN_KEYS = ["merge_first", "merge_last", "merge_list", "merge_quoted", "merge_text", "merge_scalar", "symbol_key",
                "tags", "blocks", "facts", "empties", "again", "escaped", "inspected", "aliased", "in_keys", "as_array",
                "pattern_order", "base.b.1", "base.'c.d'.7", "demo::merged", "demo::hidden", "demo::own",
                "demo::listed", "demo::last_resort"]
ORDERED_FILES = ["tree/b.yaml", "tree/a/z.yaml", "tree/a.yaml", "tree/a-b/c.yaml", "tree/c/d/e.yaml", "tree/c/f.yaml",
                 "tree/.hidden.yaml", "one/1.yaml", "two/2.yaml", "roles/db.yaml", "roles/web.yaml"]
MODULE = {
    "hiera.yaml": """
        version: 5
        hierarchy: [{name: kernel, path: "%{kernel}.yaml"}, {name: common, path: common.yaml}]
        default_hierarchy: [{name: defaults, path: defaults.yaml}]""",
    "data/Linux.yaml": "demo::listed: [linux]",
    "data/common.yaml": "{lookup_options: {demo::listed: {merge: unique}}, demo::merged: {module: 2}, "
                        "demo::hidden: module, demo::own: own, demo::listed: [common]}",
    "data/defaults.yaml": "{demo::own: default, demo::last_resort: default}",
}

SCALARS = """~ null NULL nUll yes yEs No ON off y n true False 0 -0 +1 00 010 08 0o7 0x1F -0x1f 0X1 0b11 0b2 1_000
1__0 1_ _1 0,1 1,000 255, 0_ 1. .5 -.5 +1.5 . 1.5e3 1.5e+3 1.e+3 1e3 1,0.5 1_.5 1.5_0 1.2.3 1:30 -1:30 1:30:15
1:60 1:2:3:4 1:30.5 0:0 1_0:05 52:54:00:11:22:33 12:34:56 fd00::53 2020-13-45 9223372036854775807
-9223372036854775808 = +""".split()

# Ruby writes the answers, since Puppet's own to_json needs a module.
MANIFEST = """
$answers = inline_template('<%%= require "json"; JSON.parse(File.read("%s")).map { |key|
  begin; [key, {"value" => scope.call_function("lookup", [key])}]
  rescue StandardError => error; [key, {"error" => error.message}] end }.to_h.to_json %%>')
file { '%s': content => $answers }
"""


def random_value(dice, depth, shape=None):
    shape = shape or dice.choice(["scalar"] * 2 + ["list", "map"] * (depth > 0))
    if shape == "list":
        inner = dice.choice([None, None, "map"]) if depth > 0 else "scalar"
        return [random_value(dice, depth - 1, inner) for _ in range(dice.randrange(4))]
    if shape == "map":
        return {key: random_value(dice, depth - 1) for key in dice.sample("abcd", dice.randrange(4))}
    return dice.choice(["x", "y", "z", "x", "y", "--x", "--y", 1, 2, 1.0, True, False, None])


def random_merges(dice):
    """Four levels of data, and the keys in them."""
    levels, options = [{}, {}, {}, {}], {}
    for number in range(CASES):
        key, strategy = f"merge{number}", dice.choice(["first", "unique", "hash", "deep", "deep", "deep"])
        options[key] = {"merge": {"strategy": strategy}}
        if strategy == "deep":
            extras = [("knockout_prefix", "--"), ("merge_hash_arrays", True)]
            options[key]["merge"].update(dice.sample(extras, dice.randrange(3)))
        shape = {"unique": "list", "hash": "map"}.get(strategy, dice.choice(["map", "map", "list", None]))
        for level in dice.sample(levels, dice.randint(1, 4)):
            level[key] = random_value(dice, 3, shape if dice.random() < 0.97 else None)
    # A hash over something else, where only the keys after the first lose their repeats.
    levels[0]["merge_over"], levels[1]["merge_over"] = {"a": [1, 1], "b": [2, 2]}, "text"
    options["merge_over"] = {"merge": "deep"}
    levels[0]["lookup_options"] = options
    return levels, list(options)


def random_scalars(dice):
    """Text near to numbers. What Puppet cannot read at all is left out."""
    texts = {"".join(dice.choices("00011259_,.:+-ex", k=dice.randint(1, 6))) for _ in range(CASES * 5)}
    return [text for text in sorted(texts) if text[0] not in ":," and text[-1] != ":" and text != "-"
            and not text.lstrip("+-").startswith((".e", "0x_", "0x,"))]


def stops_puppet(text):
    """Puppet 5.5 refuses a whole file for an integer with an underscore that is not between two digits."""
    return (RELEASE == "5.5" and re.fullmatch(r"[-+]?(0b[01_,]+|0[0-7_,]+|[1-9][\d_,]*|0x[\da-fA-F_,]+)", text)
            and re.search(r"__|_$|0[bx]_", text.replace(",", "")))


def write_site(site):
    """Returns the keys to look up."""
    dice = random.Random(SEED)
    shutil.copytree(STARLINGX, site.hieradata / "starlingx")
    site.write("hieradata/hiera.yaml", CONFIG)
    site.write("facts.json", json.dumps(FACTS))
    levels, merged = random_merges(dice)
    for name, level in zip(["a.yaml", "b.yaml", "Linux.yaml", "d.json"], levels):
        site.write(f"hieradata/{name}", json.dumps(level, indent=1))
    scalars = {f"scalar {text.replace('.', '(dot)')}": text for text in SCALARS + random_scalars(dice)
               if not stops_puppet(text)}
    site.write("hieradata/written.yaml", WRITTEN + "".join(f'"{key}": {text}\n' for key, text in scalars.items()))
    for name in ORDERED_FILES:
        site.write(f"hieradata/{name}", f"pattern_order: {name}")
    for name, text in MODULE.items():
        site.write(f"modules/demo/{name}", text)
    return WRITTEN_KEYS + merged + list(scalars)


def starlingx_keys():
    return sorted({key for name in STARLINGX_FILES
                   for key in yaml.load((STARLINGX / f"{name}.yaml").read_text(), yaml.BaseLoader)})


def ask_puppet(site, keys):
    site.write("keys.json", json.dumps(keys))
    site.write("site.pp", MANIFEST % (site.root / "keys.json", site.root / "answers.json"))
    site.throwaway(f"""
        mkdir -p /etc/facter/facts.d && cp facts.json /etc/facter/facts.d/
        puppet apply {" ".join(LAX)} --hiera_config "$PWD/hieradata/hiera.yaml" --modulepath "$PWD/modules" site.pp
        """)
    return json.loads(Path(site.root / "answers.json").read_text())


def differences(expected, actual):
    """As text, so that 1 differs from 1.0 and true, and the order of keys counts."""
    return {key: (value, actual[key]) for key, value in expected.items()
            if json.dumps(value) != json.dumps(actual[key])}


@pytest.mark.once
def test_every_key_has_puppets_value(site, throwaway_host):
    if not shutil.which("puppet"):
        pytest.skip("needs Puppet")
    generated, starlingx = write_site(site), starlingx_keys()
    # Last, because after a conversion with arguments Puppet cannot merge its own lookup_options any more.
    answers = ask_puppet(site, generated + starlingx + (["as_octal"] if RELEASE != "5.5" else []))
    values = {key: answer["value"] for key, answer in answers.items() if "value" in answer}
    refused = [key for key in answers if key not in values]
    assert all(key.startswith("merge") and key[5:].isdigit() for key in refused), [answers[key] for key in refused]
    assert len(starlingx) > 500 and len(refused) < CASES / 4

    ours = site.json("lookup", *LAX, "--facts", "facts.json", *values)
    if RELEASE == "5.5":
        # Its Ruby gives a glob's files in the file system's order.
        for side in (values, ours):
            side["pattern_order"].sort()
    assert differences(values, ours) == {}
    for key in refused:
        assert "cannot merge" in site.run("lookup", "--facts", "facts.json", key, status=1).stderr

    # The same five files, found by their standard names.
    standard = json.loads(run(site.agent, "lookup", "--config", site.config, "--json", "--hieradata",
                              site.hieradata / "starlingx", *starlingx).stdout)
    assert differences({key: values[key] for key in starlingx}, standard) == {}
