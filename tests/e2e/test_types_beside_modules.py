"""The built-in types that a module also has: what its newest release does, and when they give way to it."""

import json
import shutil

import pytest

from support.machine import stock_modules
from support.ruby import module


def files(site):
    return {path.name: path.read_text() for path in site.out.iterdir()}


def test_concat_without_content(site):
    for name in ("emptied", "removed", "blank", "kept"):
        site.write(f"out/{name}", "old\n")
    code = """
        concat_file { '@OUT@/emptied': create_empty_file => true }
        concat_file { ['@OUT@/removed', '@OUT@/blank', '@OUT@/never', '@OUT@/full']: create_empty_file => false }
        concat_file { '@OUT@/kept': create_empty_file => false, replace => false }
        concat_fragment { 'blank': target => '@OUT@/blank', content => '' }
        concat_fragment { 'full': target => '@OUT@/full', content => 'x' }
    """
    site.apply_code(code, "--noop", status=None)
    assert set(files(site).values()) == {"old\n"}
    site.apply_code(code, status=2)
    site.apply_code(code, status=0)
    assert files(site) == {"emptied": "", "kept": "old\n", "full": "x"}


@pytest.mark.parametrize("version, joined", [("10.0.0", "abc"), ("9.1.0", "c")])
def test_concat_with_a_list_of_tags(site, version, joined):
    module(site, {"metadata.json": json.dumps({"version": version})}, "concat")
    site.apply_code("""
        concat_file { '@OUT@/list': tag => [one, two] }
        concat_fragment {
          'a': tag => one, content => 'a';
          'b': tag => two, content => 'b';
          'c': tag => [one, two], content => 'c';
          'd': tag => [one], content => 'd';
        }
    """, status=2)
    assert files(site) == {"list": joined}


def test_concat_says_what_is_wrong_with_a_fragment_and_shows_none_of_it(site):
    faults = {"a: [hunter2": ("yaml", "line 1"), "a: &x hunter2\\nb: *x": ("yaml", "alias"),
              "hunter2: 2020-01-01": ("yaml", "date"), "{hunter2": ("json", "syntax")}
    done = site.apply_code("".join(f"""
        concat_file {{ '@OUT@/{number}': format => {kind} }}
        concat_fragment {{ 'part {number}': target => '@OUT@/{number}', content => "{text}" }}
    """ for number, (text, (kind, _)) in enumerate(faults.items())), status=4)
    errors = [line for line in done.stderr.splitlines() if line.startswith("Error")]
    for number, (error, (_, cause)) in enumerate(zip(errors, faults.values())):
        assert f"'part {number}'" in error and cause in error and "hunter2" not in error
    assert len(errors) == len(faults) and not files(site)


def test_concat_on_a_host_without_ruby(site, throwaway):
    for kind in ("json", "yaml"):
        site.write(f"{kind}.pp", f"""
            concat_file {{ '@OUT@/{kind}': format => {kind} }}
            concat_fragment {{ 'a': target => '@OUT@/{kind}', content => '{{"a": [1, 0.1]}}' }}
        """)
    done = throwaway("rm /usr/bin/ruby; agent apply json.pp; ! agent apply yaml.pp")
    assert "the format 'yaml' needs Ruby" in done.stderr
    assert files(site) == {"json": '{"a":[1,0.1]}'}


INI = "[a]\nk = 1\nj = x\n  k=2\n\n[b]\nk = 1\n\n[c]\n; k = 0\nj = x\n"
INI_CODE = """
    ini_setting {
      'list': path => '@OUT@/list', section => a, setting => k, value => [3, ' 1 ', true];
      'new': path => '@OUT@/new', section => c, setting => k, value => [1, 2];
      'one': path => '@OUT@/one', section => a, setting => k, value => 2;
      'last': path => '@OUT@/last', section => b, setting => k, ensure => absent;
    }
"""
WITH_LISTS = {"list": INI.replace("k = 1\nj = x\n  k=2", "j = x\n  k=3\n  k=1\n  k=true"),
              "new": INI.replace("k = 0\n", "k = 0\nk = 1\nk = 2\n")}
WITHOUT_LISTS = {"list": INI.replace("k = 1\nj = x\n  k=2", "k = 3\nj = x\n  k=3"),
                 "new": INI.replace("k = 0\n", "k = 0\nk = 1\n"), "one": INI}
HEADER_STAYS = {"last": INI.replace("[b]\nk = 1\n", "[b]\n")}
NEWEST = {**WITH_LISTS, **HEADER_STAYS, "one": INI.replace("k = 1\nj", "j")}


@pytest.mark.parametrize("version, type_text, expected", [
    (None, "", {**WITH_LISTS, **HEADER_STAYS, "one": INI}),
    ("6.2.0", "", {**WITHOUT_LISTS, "last": INI.replace("[b]\nk = 1\n\n", "")}),
    ("6.3.1", "", {**WITHOUT_LISTS, **HEADER_STAYS}),
    ("6.3.1", "newproperty(:value, array_matching: :all)", NEWEST),
    ("6.4.0", "", NEWEST),
])
def test_ini_lists_and_emptied_sections(site, version, type_text, expected):
    if version:
        module(site, {"metadata.json": json.dumps({"version": version}), "lib/puppet/type/ini_setting.rb": type_text},
               "inifile")
    for name in expected:
        site.write(f"out/{name}", INI)
    done = site.apply_code(INI_CODE, status=2)
    assert ("only its first value is used" in done.stderr) == (expected["new"] == WITHOUT_LISTS["new"])
    site.apply_code(INI_CODE, status=0)
    assert files(site) == expected


def test_each_item_of_an_ini_list_is_watched_for_drift(site):
    path = site.out / "a.ini"
    site.define("demo", {"ini_setting": {"title": "k", "path": path, "setting": "k", "value": [1, 2]}})
    site.apply("demo")
    site.run("drift")
    path.write_text(path.read_text().replace("k = 1", "k = 9"))
    assert str(path) in site.run("drift", status=None).stdout


def own_file_line(site, version="9.0.0", extra=""):
    """A file_line that shows by what it writes that it was used."""
    provider = """
        Puppet::Type.type(:file_line).provide(:%s) do
          %s
          def exists?; File.read(resource[:path]).include?('module'); end
          def create; File.write(resource[:path], "module\\n"); end
        end
    """
    module(site, {
        "metadata.json": json.dumps({"version": version}),
        "lib/puppet/provider/file_line/ruby.rb": provider % ("ruby", "defaultfor kernel: :linux"),
        "lib/puppet/provider/file_line/other.rb": provider % ("other", ""),
        "lib/puppet/type/file_line.rb": f"""
            Puppet::Type.newtype(:file_line) do
              ensurable do
                defaultvalues
                defaultto :present
              end
              %i[name path line multiple encoding novelty].each {{ |name| newparam(name) }}
              newparam(:replace) do
                defaultto(true) # As ours.
              end
              {extra}
            end
        """}, "stdlib")


def two_lines(site, attributes):
    for name in "ab":
        site.write(f"out/{name}", "")
    return f"""
        file_line {{ 'a': path => '@OUT@/a', line => 'own' }}
        file_line {{ 'b': path => '@OUT@/b', line => 'öwn', {attributes} }}
    """


@pytest.mark.parametrize("attributes, version, extra, reason", [
    ("novelty => 1", "9.0.0", "", "does not take the 'novelty' of File_line[b]"),
    ("multiple => some", "9.0.0", "", "does not take the 'multiple'"),
    ("provider => other", "9.0.0", "", "does not take the 'provider'"),
    ("encoding => 'iso-8859-1'", "9.0.0", "", "cannot apply File_line[b]"),
    ("", "99.0.0", "", "its release 99.0.0 is newer"),
    ("", "9.0.0", "newparam(:fresh) do\ndefaultto 1\nend", "a default of its own for 'fresh'"),
    ("", "9.0.0", "newparam(:append_on_no_match) do\ndefaultto { false }\nend", "for 'append_on_no_match'"),
])
def test_type_gives_way_to_its_module(site, attributes, version, extra, reason):
    own_file_line(site, version, extra)
    assert reason in site.apply_code(two_lines(site, attributes), "--verbose", status=2).output
    assert files(site) == {"a": "module\n", "b": "module\n"}


def test_type_stays_built_in_while_it_knows_all_that_is_asked(site):
    own_file_line(site)
    site.apply_code(two_lines(site, "provider => ruby, multiple => true"), status=2)
    assert files(site) == {"a": "own\n", "b": "öwn\n"}


def test_attribute_that_no_module_has_is_refused(site):
    assert "unknown attribute 'novelty'" in site.apply_code(two_lines(site, "novelty => 1"), status=1).stderr
    own_file_line(site)
    assert "unknown attribute 'mach'" in site.apply_code(two_lines(site, "mach => x"), status=1).stderr
    assert files(site) == {"a": "", "b": ""}


def test_concat_and_its_fragments_give_way_together(site):
    shutil.copytree((stock_modules() / "concat").resolve(), site.modules / "concat")
    path = site.modules / "concat/lib/puppet/type/concat_fragment.rb"
    path.write_text(path.read_text() + "Puppet::Type.type(:concat_fragment).newparam(:novelty)\n")
    code = """
        concat_file { '@OUT@/joined': tag => joined, mode => '0600' }
        concat_fragment { 'b': target => '@OUT@/joined', content => 'b', novelty => 1 }
        concat_fragment { 'a': target => '@OUT@/joined', content => 'a' }
    """
    site.define("demo", {"concat::fragment": {"title": "c", "target": site.out / "joined", "content": "c"}})
    assert "a YAML step is not supported" in site.apply_code(code + "include demo", status=1).stderr
    assert not files(site)
    site.apply_code(code, "--noop", status=None)
    assert not files(site)
    assert "Using the module's own concat" in site.apply_code(code, "--verbose", status=2).output
    site.apply_code(code, status=0)
    assert files(site) == {"joined": "ab"}
    assert (site.out / "joined").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("purger", ["user { root: purge_ssh_keys => '@OUT@/keys' }", "include demo"])
def test_keys_are_purged_by_the_module_that_manages_them(site, throwaway, purger):
    if not (stock_modules() / "sshkeys_core").exists():
        pytest.skip("this release of Debian has no sshkeys_core")
    shutil.copytree((stock_modules() / "sshkeys_core").resolve(), site.modules / "sshkeys_core")
    module(site, {"metadata.json": '{"version": "99.0.0"}'}, "sshkeys_core")
    site.define("demo", {"user": {"title": "root", "purge_ssh_keys": site.out / "keys"}})
    site.write("out/keys", "# Note\nssh-rsa AAAA1\nssh-rsa AAAA2 stray one\nno-pty ssh-rsa AAAA3\n")
    # The module reads the file at the first key and writes it again at the last.
    site.write("site.pp", """
        Ssh_authorized_key { user => root, target => '@OUT@/keys', type => rsa }
        ssh_authorized_key { first: key => 'AAAA4' }
        %s
        ssh_authorized_key { last: key => 'AAAA5' }
    """ % purger)
    done = throwaway("""
        agent apply site.pp
        echo 'ssh-rsa AAAA6 last' >>out/keys
        ! agent apply site.pp
    """)
    assert "cannot purge" in done.stderr
    assert [line for line in files(site)["keys"].splitlines() if not line.startswith("# HEADER")] == [
        "# Note", "ssh-rsa AAAA4 first", "ssh-rsa AAAA5 last", "ssh-rsa AAAA6 last"]


def test_run_of_yaml_steps_alone_never_loads_a_newer_module(site, throwaway):
    module(site, {"metadata.json": '{"version": "99.0.0"}', "lib/puppet/type/ssh_authorized_key.rb": "raise 'loaded'"},
           "sshkeys_core")
    keys = site.write("out/keys", "ssh-rsa AAAA1 stray\n")
    site.define("demo", {"user": {"title": "root", "purge_ssh_keys": keys}},
                {"ssh_authorized_key": {"title": "a", "user": "root", "target": keys, "type": "rsa", "key": "AAAA2"}})
    throwaway("agent apply --class demo")
    assert files(site) == {"keys": "ssh-rsa AAAA2 a\n"}


def test_inner_class_of_the_ini_editor_is_refused_by_name(site):
    module(site, {"lib/puppet/functions/inner.rb": """
        require 'puppet/util/ini_file'
        Puppet::Functions.create_function(:inner) { def inner; Puppet::Util::IniFile::Section; end }
    """})
    error = site.apply_code("inner()", status=1).stderr
    assert "Puppet::Util::IniFile::Section" in error and "not supported" in error
