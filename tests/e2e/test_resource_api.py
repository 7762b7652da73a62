"""Types that modules declare with the Resource API."""

import pytest
from support.resource_api import ENSURE, NAME, add_type, add_types, stored
from support.ruby import module, parameters


@pytest.fixture(autouse=True)
def types(site):
    add_types(site)


def texts(site):
    return {memo["name"]: memo["text"] for memo in stored(site, "memo")}


def test_the_life_of_a_resource(site):
    code = "memo { 'a': text => one, labels => [x]; 'b': text => two }"
    site.apply_code(code, "--dry-run", status=None)
    assert not list(site.out.iterdir())
    assert "Memo[a]/ensure: defined 'ensure' as 'present'" in site.apply_code(code, status=2).output
    assert stored(site, "memo")[0] == {"name": "a", "ensure": "present", "text": "one", "pinned": False,
                                       "labels": ["x"]}
    site.apply_code(code, status=0)

    code = "memo { 'a': text => new, labels => [x] } resources { 'memo': purge => true }"
    assert "from 'one' to 'new'" in site.apply_code(code, "--dry-run", status=None).output
    assert texts(site) == {"a": "one", "b": "two"}
    site.apply_code(code, status=2)
    assert texts(site) == {"a": "new"}


def test_a_yaml_class_can_use_one(site):
    site.define("memos", {"memo": {"title": "a", "text": "one", "size": 2}})
    site.apply("memos")
    assert stored(site, "memo")[0]["size"] == 2


def test_generated_resources_and_those_that_the_catalog_has(site):
    site.apply_code("memo { default: text => old, shelf => top; ['a', 'b']: ; 'c': shelf => low }", status=2)
    output = site.apply_code("memo { 'b': text => new } binder { 'top': }", status=2).output
    assert texts(site) == {"b": "new", "c": "old"}, output


def test_the_provider_words_a_change(site):
    assert "Quota[q]/least: raised to 5" in site.apply_code("quota { 'q': least => 5 }", status=2).output
    site.apply_code("quota { 'q': least => 4 }", status=0)


def test_two_titles_for_one_key_are_a_duplicate(site):
    assert "rake" in site.apply_code("shared_gem { 'rake@a': ; 'rake': manager => a }", status=1).stderr


def test_sensitive_values_are_not_shown(site):
    add_type(site, "login", f"{ENSURE}, {NAME}, password: {{ type: 'String', sensitive: true }}")
    for word in ("hunter2", "hunter3"):
        code = f"memo {{ 'a': text => a, secret => Sensitive('{word}-a') }} login {{ 'b': password => '{word}-b' }}"
        assert "hunter" not in site.apply_code(code, status=2).output
    assert (stored(site, "memo")[0]["secret"], stored(site, "login")[0]["password"]) == ("hunter3-a", "hunter3-b")


def test_an_attribute_may_have_a_type_alias(site):
    module(site, {"types/port.pp": "type Demo::Port = Integer[1, 65535]"})
    add_type(site, "door", f"{ENSURE}, {NAME}, port: {{ type: 'Demo::Port' }}")
    site.apply_code("door { 'a': port => 22 }", status=2)
    assert "door.port expects" in site.apply_code("door { 'a': port => 0 }", status=1).stderr


@pytest.mark.parametrize("code, cause", [
    ("memo { 'a': text => 1 }", "memo.text expects a String value, got Integer"),
    ("memo { 'a': text => a, pinned => 'true' }", "memo.pinned expects a Boolean value, got String"),
    ("memo { 'a': text => a, labels => x }", "memo.labels expects an Array value, got String"),
    ("memo { 'a': text => Sensitive(hunter2) }", "memo.text expects a String value, got Sensitive"),
    ("memo { 'a': text => a, ensure => latest }", "memo.ensure expects a match for Enum"),
    ("memo { 'a': text => a, serial => 1 }", "'serial' can only be read"),
    ("memo { 'a': text => a, provider => memo }", "provider"),
    ("chore { 'a': }", "mandatory attributes are missing: until"),
])
def test_a_bad_value_stops_the_run_before_any_change(site, code, cause):
    assert cause in site.apply_code("file { '@OUT@/first': content => '' }\n" + code, status=1).stderr
    assert not list(site.out.iterdir())


@pytest.mark.parametrize("methods, cause", [
    ("def create(*) raise 'no room' end", "thing[a]: Creating: no room (in "),
    ("def set(c, _) c.updating('a') { raise 'one' }; c.deleting('b') { raise 'two' } end",
     "thing[a]: Updating: one; thing[b]: Deleting: two"),
    ("def set(c, _) c.failing('a') { raise 'no room' } end", "thing[a]: Failing: no room"),
    ("def set(c, _) c.processing('a', 1, 2) { raise 'no room' } end", "thing[a]: Processing: no room"),
    ("def set(c, _) c.failed('a', message: 'no room') end", "thing[a]: no room"),
    ("def set(c, _) c.creating('a') { raise 'first' }; raise \"then #{c.failed?}\" end", "then true"),
    ("def set(*) raise 'no room' end", "no room"),
    ("def get(c) c.processing('a', 1, 2) { raise 'unreadable' }; [] end", "unreadable"),
    ("def get(_) nil end", "must give an array of hashes"),
    ("undef_method :set", "has no method `set`"),
])
def test_a_failure_fails_the_step_and_skips_what_needs_it(site, methods, cause):
    add_type(site, "thing", f"{ENSURE}, {NAME}", methods=methods)
    done = site.apply_code("thing { 'a': } -> memo { 'after': text => a } memo { 'other': text => b }", status=6)
    assert cause in done.stderr
    assert texts(site) == {"other": "b"}


def test_a_failure_is_not_held_against_the_next_resource(site):
    site.apply_code("memo { 'a': text => 'too much'; 'b': text => fine }", status=6)
    assert texts(site) == {"b": "fine"}


def test_a_logged_error_keeps_a_config_from_counting_as_applied(site):
    add_type(site, "thing", f"{ENSURE}, {NAME}", methods="def create(c, *) c.err('half done') end")
    site.define("things", {"thing": {"title": "a"}})
    done = site.apply("things", "--config-uuid", "0f2a5c1e-0000-4000-8000-000000000001", status=1)
    assert "thing[a]: Creating: half done" in done.stderr


@pytest.mark.parametrize("version, status", [("7", 2), ("8", 4)])
def test_strictness_decides_on_init_only_and_on_what_get_gives(site, version, status):
    site.apply_code("memo { 'a': text => a, shelf => top }", status=2)
    done = site.apply_code("memo { 'a': text => a, shelf => low }", "--puppet-version", version, status=status)
    assert "'shelf' of Memo[a] can only be set at creation" in done.stderr

    site.write("out/memo.json", '[{"name": "a", "ensure": "present", "text": 1, "colour": "red"}]')
    done = site.apply_code("memo { 'a': text => a }", "--puppet-version", version, status=status)
    assert "memo.text expects a String value, got Integer; there is no attribute :colour" in done.stderr


@pytest.mark.parametrize("attributes, cause", [
    (f"{NAME}, notify: {{ type: 'String' }}", "cannot have an attribute called 'notify'"),
    (f"{NAME}, a: {{}}", "gives no `type` for 'a'"),
    (f"{NAME}, a: {{ type: 'Array[' }}", "has a bad `type` for 'a'"),
    (f"{NAME}, a: {{ type: 'String', behaviour: :odd }}", "gives 'a' the unknown behaviour :odd"),
    (f"{NAME}, ensure: {{ type: 'Enum[on, off]' }}", "needs the type Enum[present, absent] for `ensure`"),
    (ENSURE, "has no attribute with the behaviour `namevar`"),
])
def test_a_bad_declaration_names_its_file(site, attributes, cause):
    add_type(site, "thing", attributes)
    error = site.apply_code("thing { 'a': }", status=1).stderr
    assert f"the type thing {cause}" in error and "type/thing.rb" in error


@pytest.mark.parametrize("rest, methods, refused", [
    ("features: ['remote_resource']", "", "the feature `remote_resource` of the type thing"),
    ("", "def create(*)\nPuppet::ResourceApi::Transport.list\nend", "Puppet::ResourceApi::Transport"),
    ("", "def create(*)\nPuppet::ResourceApi.register_transport({})\nend", "Puppet::ResourceApi.register_transport"),
])
def test_transports_compile_and_are_refused_before_any_change(site, rest, methods, refused):
    add_type(site, "thing", f"{ENSURE}, {NAME}", rest, methods)
    code = "file { '@OUT@/first': content => '' } -> thing { 'a': }"
    assert "a" in parameters(site, code)
    assert f"{refused} is not supported" in site.apply_code(code, status=1).stderr
    assert not list(site.out.iterdir())
