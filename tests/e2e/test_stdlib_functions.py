"""When stdlib's built-in functions are used, and what they do with secrets and bad input."""

import json
import random

import pytest
import yaml

from support.ruby import error_of, module, value_of

FUNCTION = "Puppet::Functions.create_function(:%s) { def %s(*) ; 'from Ruby' ; end }"


def ruby_functions(site, module_name, *names):
    module(site, {f"lib/puppet/functions/{name}.rb": FUNCTION % (name, name) for name in names}, module_name)


def rendered(site, template):
    site.write("hieradata/t.epp", template)
    site.define("demo", {"file": {"title": site.out / "f", "template": "t.epp"}})
    site.apply("demo")
    return (site.out / "f").read_text()


def test_a_yaml_class_uses_the_module_only_for_what_is_not_built_in(site):
    ruby_functions(site, "stdlib", "to_json", "to_yaml")
    ruby_functions(site, "own", "pick")
    assert rendered(site, "<%= to_json([1]) %>, <%= to_yaml(1, {canonical => true}) %>, <%= pick(1) %>") == \
        "[1], from Ruby, from Ruby"
    assert value_of(site, "to_json([1])") == "from Ruby"


def test_a_modules_ruby_can_call_them(site):
    module(site, {"lib/puppet/functions/wrap.rb":
                  "Puppet::Functions.create_function(:wrap) { def wrap(x) ; call_function('to_json', [x]) ; end }"},
           "own")
    assert value_of(site, "wrap(1)") == "[1]"


def test_documents_read_back_in_another_parser(site):
    chance = random.Random(1)
    pieces = ["a", " ", "\n", "\t", ":", "#", "-", "'", '"', "\\", "0", "1", ".", "e", "x", "_", "no", "~", "é", "\x85",
              "\u2028", "<<", "=", "%", "!", "&", "[", "}", ",", "2024-01-02", "null", "\x7f", "\r"]
    texts = pieces + ["".join(chance.choices(pieces, k=chance.randint(0, 4))) for _ in range(3000)]
    data = {"list": texts, "keys": dict.fromkeys(texts, 0.1)}
    site.write("data.json", json.dumps(data).encode())
    text = rendered(site, f"<% $d = parsejson(file('{site.root}/data.json')) %><%= to_json($d) %>\n<%= to_yaml($d) %>")
    as_json, as_yaml = text.split("\n", 1)
    assert json.loads(as_json) == data
    assert yaml.load(as_yaml, yaml.SafeLoader) == data


@pytest.mark.parametrize("call, written", [
    ("to_json({a => Sensitive($s)})", "hunter2"),
    ("to_json_pretty([Sensitive($s)])", "hunter2"),
    ("to_yaml({a => [Sensitive($s)]})", "hunter2"),
    ("base64('encode', $s, 'strict')", "aHVudGVyMi"),
    ("uriescape($s)", "hunter2%20"),
])
def test_a_secret_stays_masked_in_its_new_form(site, call, written):
    site.write("hieradata/secure_system.yaml", "s: 'hunter2 \"and\" more'", 0o600)
    done = site.apply_code(f"$s = lookup('s') notice({call}) file {{ '@OUT@/f': content => {call} }}", "--show_diff",
                           status=2)
    assert written in (site.out / "f").read_text()
    assert written not in done.output


@pytest.mark.parametrize("call, message", [
    ("pick('', undef)", "each argument of pick is undef or empty"),
    ("str2bool('maybe')", "'maybe' is neither true nor false"),
    ("to_bytes('4 apples')", "'4 apples' is not a size"),
    ("range('a1', 'b2')", "range takes two integers"),
    ("range(-9223372036854775807, 9223372036854775807)", "at most 1000000 items"),
    ("parsejson('{\"a\": oops}')", "line 1 of the text is not JSON"),
    ("parseyaml('a: [')", "line 2 of the text: invalid YAML"),
    ("to_yaml([/a/])", "a Regexp cannot be written as YAML"),
    ("base64('decode', '*', 'strict')", "not valid base64"),
    ("pw_hash('a', 'bcrypt', 'short')", "refuses this password or salt"),
    ("pw_hash('a', 'sha-512', '05$abc')", "a salt for sha-512 may have only"),
    ("parsejson('[123456789012345678901]', [])", "line 1 of the text cannot be held"),
    ("basename('a.rb', 'r*')", "the only pattern"),
    ("to_jsn(1)", "did you mean 'to_json'"),
])
def test_bad_calls_are_refused_with_their_place(site, call, message):
    error = error_of(site, call)
    assert message in error and "site.pp:1:11:" in error
