"""The editor schema, on types, relative sources, expressions, registered output and settings."""

import json
import re
import textwrap

import jsonschema
import pytest
import yaml

from support.site import BUILDS, ROOT, run

# Those tests run make too, and two at once would build the same files.
pytestmark = [pytest.mark.once, pytest.mark.xdist_group("packaging")]

SITE = """
type_definitions:
  site::note:
    description: A note.
    parameters: { text: { type: String, default: "%{= upcase($title)}" } }
    steps:
      - file: { title: "@OUT@/%{title}", content: "%{text}" }
class_definitions:
  example:
    parameters: { tries: { default: 1 } }
    steps:
      - file: { title: @OUT@/banner, source: files/banner, backup: "%{= $tries > 1}" }
      - file: { title: first, path: "%{= '@OUT@/first'}", source: [absent, banner], replace: "%{= true}" }
      - exec: { title: make a token, command: [echo, token], register: token, tries: "%{= $tries + 1}" }
      - site::note: { title: a, text: "got %{registered.token.stdout}" }
        when: $registered['token']['status'] == 0
      - yaml_setting: { title: port, path: @OUT@/app.yaml, key: server.port, value: 8443, require: "Site::Note[a]" }
      - json_setting: { title: list, path: @OUT@/app.json, key: [a.b, c], value: [1, { a: null }] }
      - json_setting: { title: nothing, path: @OUT@/app.json, key: d, value: null }
      - yaml_setting: { title: old, path: @OUT@/app.yaml, key: old, ensure: absent }
"""


@pytest.fixture(scope="module")
def schema():
    path = BUILDS["release"] / "generated/classes.schema.json"
    run("make", "-C", ROOT, path.relative_to(ROOT), timeout=900)
    return jsonschema.Draft7Validator(json.loads(path.read_text()))


def test_it_accepts_what_the_agent_applies(site, schema):
    site.write("hieradata/files/banner", "hello")
    schema.validate(yaml.safe_load(site.write("hieradata/global.yaml", SITE).read_text()))
    site.apply("example")
    assert (site.out / "a").read_text() == "got token"


def test_it_accepts_the_shipped_data_and_the_manual(schema):
    texts = [path.read_text() for folder in ("examples", "hieradata", "manifests")
             for path in (ROOT / folder).rglob("*.yaml")]
    for page in (ROOT / "docs").glob("*.md"):
        texts += map(textwrap.dedent, re.findall(r"```yaml\n(.*?)```", page.read_text(), re.DOTALL))
    for data in map(yaml.safe_load, texts):
        schema.validate({"class_definitions": {"a": {"steps": data}}} if isinstance(data, list) else data)


@pytest.mark.parametrize("key", ["class_definitions", "type_definitions"])
def test_it_refuses_mistakes(schema, key):
    assert schema.is_valid({key: {"a": {"steps": []}}}) and not schema.is_valid({key: {"a": {"step": []}}})
    assert not schema.is_valid({key: {"my-site": {"steps": []}}})
    for step in ["site::note: {text: a}",
                 "file: {title: /a, source: {a: b}}",
                 "file: {title: /a, register: a}",
                 "exec: {title: a, command: b, register: [a]}",
                 "exec: {title: a, command: b, tries: '= 1 + 1'}",
                 "yaml_setting: {title: a, path: /a, value: 1}",
                 "json_setting: {title: a, path: a, key: a, value: 1}",
                 "json_setting: {title: a, path: /a, key: a, valeu: 1}"]:
        assert not schema.is_valid({key: {"a": {"steps": [yaml.safe_load(step)]}}}), step
