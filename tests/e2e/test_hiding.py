"""What one step hides of a file is hidden in dry runs, with --show_diff, in rehearsals and in rollbacks."""

import json
import re

import pytest

from support.applies import on_host
from support.ruby import module, use_debian_modules

REDACTED = "[diff redacted]\n"
# Its diff has the line before it as context.
EDIT = "file_line { 'edit': path => '/srv/app.conf', line => 'port = 1' }"
SETTING = "path => '/srv/app.conf', section => 'db', setting => 'password'"
KEY = "ini_setting { 'key': path => '/srv/keys/a.key', setting => 'k', ensure => absent, show_diff => false }"

HIDDEN = {
    "tree": "file { '/srv/copy': source => '/srv/keys', recurse => true, show_diff => false }",
    "purged tree": "file { '/srv/keys': ensure => directory, recurse => true, purge => true, show_diff => false }",
    "removed tree": "file { '/srv/keys': ensure => absent, force => true, show_diff => false }",
    "edit in a tree": "file_line { 'edit': path => '/srv/keys/a.key', line => 'x' }"
                      " -> file { '/srv/keys': recurse => true, show_diff => false }",
    "edit before": EDIT + " -> file { 'conf': path => '/srv/./app.conf', show_diff => false }",
    "edit after": "ini_setting { 'a': " + SETTING + ", value => 'private-new', show_diff => md5 } -> " + EDIT,
    "setting of a hidden file": "file { '/srv/app.conf': show_diff => false }"
                                " ini_setting { 'a': " + SETTING + ", value => 'private-new' }",
    "through a link": EDIT + " -> ini_setting { 'a': path => '/srv/link', setting => 'k', value => Sensitive(1.5) }",
    "module's secret": "demo_config { 'db/password': value => 'private-new', secret => true }",
    "edit before a module's secret": EDIT + " -> demo_config { 'db/password': value => 'private-old', secret => true }",
    "module's sensitive property": EDIT + " -> demo_config { 'db/password': token => 'private-new' }",
    "fragment": "concat_file { '/srv/joined': } concat_fragment {"
                " 'a': target => '/srv/joined', content => 'private-new';"
                " 'b': target => '/srv/joined', content => Sensitive('another') }",
    "fragment from a hidden file": "file { '/srv/app.conf': show_diff => false } concat { '/srv/joined': }"
                                   " concat::fragment { 'a': target => '/srv/joined', source => '/srv/app.conf' }",
    "copy": "file { '/srv/app.conf': show_diff => false; '/srv/copy': source => '/srv/app.conf' }",
    "backup": "file { '/srv/app.conf': content => 'private-new', backup => '.bak', show_diff => false }",
    "source that is written first": "file { '/srv/a': content => 'private-new' } -> exec { '/bin/true': }"
                                    " -> file { '/srv/b': source => '/srv/a', show_diff => false }",
    "earlier copy of a source": "file { '/srv/c': source => '/srv/link' } -> exec { '/bin/true': }"
                                " -> file { '/srv/b': source => 'file:///srv/app.conf', show_diff => false }",
    "many copies of a source": "range(1, 20).each |$n| { file { \"/srv/c${n}\": source => '/srv/app.conf' } }"
                               " file { '/srv/b': source => '/srv/app.conf', show_diff => false }",
    "earlier copy of a tree": "file { '/srv/c': source => '/srv/keys', recurse => true } -> exec { '/bin/true': }"
                              " -> file { '/srv/b': source => '/srv/keys/a.key', show_diff => false }",
    "earlier copy of a module's file": "file { '/srv/c': source => 'puppet:///modules/demo/key' }"
                                       " -> exec { '/bin/true': } -> file { '/srv/b':"
                                       " source => 'puppet:///modules/demo/key', show_diff => false }",
    "source of a fragment": "file { '/srv/a': content => 'private-new' } -> exec { '/bin/true': }"
                            " -> concat_file { '/srv/joined': show_diff => false }"
                            " concat_fragment { 'a': target => '/srv/joined', source => '/srv/a' }",
    "directory's backup": KEY + " -> file { '/srv/keys': ensure => absent, force => true, backup => '.bak' }",
    "link that the run makes": "file_line { 'edit': path => '/srv/keys/a.key', line => 'x' }"
                               " -> file { '/srv/current': ensure => link, target => 'keys' }"
                               " -> file { '/srv/current/a.key': ensure => file, show_diff => false }",
    "link to its own folder": "file { '/srv/keys/self': ensure => link, target => '.' } -> "
                              "file { '/srv/keys/self/a.key': show_diff => false } -> "
                              "file_line { 'edit': path => '/srv/keys/a.key', line => 'x' }",
}

# What another step removes.
REMOVED = {
    "passwords": "tidy { '/etc/shadow-': }",
    "tidied tree": "file { '/srv/keys': recurse => true, show_diff => false } tidy { '/srv/keys': recurse => 1 }",
    "tidied backup": "tidy { '/srv/plain.bak': } -> file { '/srv/plain': backup => '.bak', show_diff => false }",
    "removed directory": KEY + " -> file { '/srv/keys': ensure => absent, force => true }",
    "replaced directory": KEY + " -> file { '/srv/keys': ensure => file, content => 'x', force => true }",
}


@pytest.fixture
def site(site, agent, throwaway_host):
    use_debian_modules(site, "stdlib", "inifile", "concat")
    module(site, {
        "files/key": "private-key",
        "lib/puppet/type/demo_config.rb": """
            Puppet::Type.newtype(:demo_config) do
              ensurable
              newparam(:name, namevar: true)
              newparam(:secret)
              newproperty(:value)
              newproperty(:token) do
                sensitive true
                def retrieve; should; end
              end
            end
            """,
        "lib/puppet/provider/demo_config/ini.rb": """
            Puppet::Type.type(:demo_config).provide(:ini, parent: Puppet::Type.type(:ini_setting).provider(:ruby)) do
              def section; resource[:name].split('/').first; end
              def setting; resource[:name].split('/').last; end
              def separator; '='; end
              def self.file_path; '/srv/app.conf'; end
            end
            """})
    return site


def outputs(site, code, before=""):
    """What each way of showing the manifest's changes prints."""
    site.write("site.pp", code)
    on_host(site, r"""
        mkdir /srv/keys
        echo private-key >/srv/keys/a.key
        echo plain >/srv/plain
        printf '[db]\npassword = private-old\n' >/srv/app.conf
        ln -s app.conf /srv/link
        """ + before + """
        agent apply site.pp --dry-run --junit junit.txt >dry-run.txt
        agent apply site.pp --dry-run --json >json.txt
        agent apply site.pp --rehearse --json >rehearsal.txt
        agent apply site.pp --show_diff >show_diff.txt
        agent rollback --dry-run >rollback.txt
        """)
    return {path.stem: path.read_text() for path in site.root.glob("*.txt")}


def rehearsed_files(shown):
    return {file["path"]: file for file in json.loads(shown["rehearsal"])["files"]}


@pytest.mark.parametrize("code", HIDDEN.values(), ids=HIDDEN)
def test_hidden_content_is_shown_nowhere(site, code):
    shown = outputs(site, code + "\nfile { '/srv/keys-public': content => \"public\\n\" }")
    assert len(shown) == 6
    for way, text in shown.items():
        assert "private-" not in text, way
        assert ("-public" if way == "rollback" else "+public") in text.replace("keys-public", ""), way
    diffs = {file["diff"] for path, file in rehearsed_files(shown).items() if path != "/srv/keys-public"}
    assert diffs - {""} == {REDACTED}


@pytest.mark.parametrize("code", REMOVED.values(), ids=REMOVED)
def test_a_hidden_file_that_another_step_removes_is_shown_nowhere(site, code):
    shown = outputs(site, code, before="echo private-old | tee /etc/shadow- >/srv/plain.bak")
    assert [way for way, text in shown.items() if "private-" in text] == []
    assert REDACTED in shown["rollback"]


def test_without_a_reason_to_hide_it_is_shown_everywhere(site):
    shown = outputs(site, EDIT + " -> demo_config { 'db/password': value => 'private-new', secret => false }")
    assert [way for way, text in shown.items() if "password = private-old" not in text] == []


def test_a_sensitive_owner_group_mode_or_target(site):
    shown = outputs(site, """
        file { '/srv/plain': owner => Sensitive('daemon'), group => Sensitive('adm'), mode => Sensitive('u=rw,go=');
               '/srv/link': target => Sensitive('new-target') }
        """, before="chown games:games /srv/plain; chmod 0751 /srv/plain")
    changes = [change for step in json.loads(shown["json"])["steps"] for change in step["changes"]]
    assert {change["property"]: change["message"] for change in changes} == dict.fromkeys(
        ["owner", "group", "mode", "target"], "would change from [redacted] to [redacted]")
    files = rehearsed_files(shown)
    assert files["/srv/plain"]["before"] == files["/srv/plain"]["after"] == {
        "kind": "file", "mode": "[redacted]", "owner": "[redacted]", "group": "[redacted]"}
    assert files["/srv/link"]["before"]["target"] == files["/srv/link"]["after"]["target"] == "[redacted]"
    assert [way for way, text in shown.items() if re.search(r"games|daemon|\badm\b|0751|0600|app\.conf", text)] == []


@pytest.mark.once
def test_a_rehearsal_by_puppet_shows_no_content(site):
    site.configure(puppet_fallback=True)
    site.write("site.pp", "file { '/etc/passwd': audit => mode }"
                          "file { '/srv/key': content => 'private-new', show_diff => false }")
    report = site.throwaway("agent apply site.pp --rehearse --json").stdout
    assert "private-" not in report and rehearsed_files({"rehearsal": report})["/srv/key"]["diff"] == REDACTED
