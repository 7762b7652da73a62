"""Another program writes to a file between a step's look at it and the landing of the step's change.
strace stops the agent after a chosen system call, and the test writes while it stands still."""

import contextlib
import os

import pytest

from support.meddling import append, apply_while, stop_at
from support.ruby import module, use_debian_modules
from support.trees import mode_of

pytestmark = pytest.mark.once

LINE = "file_line { mine: path => '@OUT@/shared', line => mine }"
TIDY = "tidy { '@OUT@/logs': recurse => true, age => '1w', type => mtime }"
FIRST_WAIT = ["-e", "trace=clock_nanosleep", "-e", "inject=clock_nanosleep:signal=STOP:when=1"]


def replace(path, text):
    path.with_name("new").write_text(text)
    path.with_name("new").replace(path)


@pytest.mark.parametrize("moment", ["staged", "journaled"])
@pytest.mark.parametrize("code, before, outside, after", [
    (LINE, "base\n", "outside\n", "base\noutside\nmine\n"),
    (LINE, "base\n", "mine\n", "base\nmine\n"),
    ("file_line { mine: path => '@OUT@/shared', line => 'port 2', match => '^port' }",
     "base\n", "port 1\n", "base\nport 2\n"),
    ("ini_setting { mine: path => '@OUT@/shared', section => a, setting => k, value => 1 }",
     "[a]\nj = 0\n", "[b]\nk = 2\n", "[a]\nj = 0\nk = 1\n[b]\nk = 2\n"),
    ("yaml_setting { mine: path => '@OUT@/shared', key => 'a.k', value => 1 }",
     "a:\n  j: 0\n", "b: 2\n", "a:\n  j: 0\n  k: 1\nb: 2\n"),
    ("host { mine: target => '@OUT@/shared', ip => '192.0.2.1' }",
     "", "192.0.2.2 other\n", "192.0.2.2 other\n192.0.2.1\tmine\n"),
], ids=["line", "the same line", "a line that matches", "setting", "key", "host"])
def test_edit_is_made_again_on_what_was_appended(site, moment, code, before, outside, after):
    path = site.write("out/shared", before)
    apply_while(site, code, stop_at(site, moment), lambda: append(path, outside))
    assert path.read_text() == after
    site.run("drift")
    site.run("rollback")
    assert path.read_text() == before + outside


@pytest.mark.parametrize("moment", ["staged", "journaled"])
def test_edit_follows_a_file_that_was_replaced(site, moment):
    path = site.write("out/shared", "base\n", 0o600)
    apply_while(site, LINE, stop_at(site, moment), lambda: replace(path, "other\n"))
    assert (path.read_text(), mode_of(path)) == ("other\nmine\n", "0644")


def test_edit_sees_a_write_that_keeps_the_size_and_time(site):
    path = site.write("out/shared", "base\n")
    os.utime(path, (1, 1))
    apply_while(site, LINE, stop_at(site, "staged"), lambda: (path.write_text("BASE\n"), os.utime(path, (1, 1))))
    assert path.read_text() == "BASE\nmine\n"


def test_edit_keeps_a_new_mode(site):
    path = site.write("out/shared", "base\n")
    apply_while(site, LINE, stop_at(site, "journaled"), lambda: path.chmod(0o600))
    assert (path.read_text(), mode_of(path)) == ("base\nmine\n", "0600")


def test_edit_keeps_a_write_that_crosses_the_rename(site):
    path = site.write("out/shared", "base\n")
    with path.open("a") as old:
        apply_while(site, LINE, stop_at(site, "renamed"),
                    lambda: (old.write("early\n"), old.flush(), append(path, "late\n")))
    assert path.read_text() == "base\nearly\nlate\nmine\n"


def test_edit_waits_for_a_program_that_has_the_file_open(site):
    path = site.write("out/shared", "base\n")
    with path.open("a") as old:
        output = apply_while(site, LINE, FIRST_WAIT, lambda: (old.write("slow\n"), old.close()))
    assert path.read_text() == "base\nslow\nmine\n" and "Warning" not in output


def test_rollback_does_not_drop_a_write_that_crossed_the_rename(site):
    path = site.write("out/shared", "base\n")
    with path.open("a") as old:
        apply_while(site, LINE, FIRST_WAIT, lambda: (old.write("slow\n"), old.close()))
    assert "another program wrote to it" in site.run("rollback", status=1).stderr
    assert path.read_text() == "base\nslow\nmine\n"
    site.run("rollback", "--force")
    assert path.read_text() == "base\n"


def test_edit_warns_of_a_program_that_keeps_the_file_open(site):
    path = site.write("out/shared", "base\n")
    with path.open("a"):
        assert f"may have the old '{path}' open" in site.apply_code(LINE, status=2).stderr
    assert path.read_text() == "base\nmine\n"


def test_edits_of_a_batch_share_one_wait(site):
    paths = [site.write(f"out/{number}", "base\n") for number in range(20)]
    code = "".join(f"file_line {{ '{path}': path => '{path}', line => mine }}" for path in paths)
    with contextlib.ExitStack() as stack:
        olds = [stack.enter_context(path.open("a")) for path in paths]
        output = apply_while(site, code, FIRST_WAIT, lambda: [(old.write("slow\n"), old.flush()) for old in olds])
    assert {path.read_text() for path in paths} == {"base\nslow\nmine\n"}
    assert output.count("may have the old") == 20
    assert (site.root / "trace").read_text().count("clock_nanosleep(") < 250


def test_edit_that_cannot_keep_a_late_write_fails(site):
    path = site.write("out/shared", "base\n")
    with path.open("a") as old:
        output = apply_while(site, LINE, FIRST_WAIT, lambda: (old.write("slow\n"), old.close(), path.unlink()),
                             status=4)
    assert "just as it was replaced may be lost" in output


def test_edit_in_a_large_batch_keeps_what_was_appended(site):
    path = site.write("out/shared", "base\n")
    others = "Integer[1, 40].each |$i| { file { \"@OUT@/${i}\": content => x } }"
    apply_while(site, LINE + others, stop_at(site, "staged", when="30"), lambda: append(path))
    assert path.read_text() == "base\noutside\nmine\n" and len(os.listdir(site.out)) == 41


def test_edit_of_a_file_that_appeared_keeps_its_text(site):
    path = site.out / "shared"
    apply_while(site, "ini_setting { mine: path => '@OUT@/shared', setting => k, value => 1 }",
                stop_at(site, "journaled"), lambda: path.write_text("j = 0\n"))
    assert path.read_text() == "j = 0\nk = 1\n"


def test_edit_gives_up_on_a_file_that_keeps_changing(site):
    path = site.write("out/shared", "base\n")
    output = apply_while(site, LINE, stop_at(site, "journaled", when="1+"), lambda: append(path), status=4)
    assert f"another program kept changing '{path}' meanwhile" in output
    assert path.read_text() == "base\n" + "outside\n" * 8


def test_edit_does_not_bring_back_a_file_that_was_removed(site):
    path = site.write("out/shared", "base\n")
    output = apply_while(site, LINE, stop_at(site, "staged"), path.unlink, status=4)
    assert f"another program removed '{path}' meanwhile" in output and not path.exists()


@pytest.mark.parametrize("attributes", ["ensure => file", "content => mine, replace => false"])
def test_file_that_only_has_to_exist_overwrites_none_that_appears(site, attributes):
    path = site.out / "shared"
    output = apply_while(site, f"file {{ '{path}': {attributes} }}", stop_at(site, "journaled"),
                         lambda: append(path), status=4)
    assert f"another program created '{path}' meanwhile" in output and path.read_text() == "outside\n"


def test_modules_ini_edit_is_made_again(site):
    use_debian_modules(site, "inifile")
    module(site, {
        "lib/puppet/type/knob.rb": "Puppet::Type.newtype(:knob) { ensurable; newparam(:name); newproperty(:value) }",
        "lib/puppet/provider/knob/ini.rb": """
            Puppet::Type.type(:knob).provide(:ini, parent: Puppet::Type.type(:ini_setting).provider(:ruby)) do
              def section; 'main'; end
              def setting; resource[:name]; end
              def self.file_path; '@OUT@/shared'; end
            end"""})
    path = site.write("out/shared", "[main]\nport = 1\n")
    apply_while(site, "knob { port: value => '2' }", stop_at(site, "journaled"), lambda: append(path, "host = a\n"))
    assert path.read_text() == "[main]\nport = 2\nhost = a\n"


@pytest.mark.parametrize("command, status, after", [("echo c 3 >>", 2, "z 0\na 1\nb 2\nc 3\nd 4\n"),
                                                    ("echo c 3 >", 6, "c 3\n")], ids=["appended", "rewritten"])
def test_parsed_file_overwrites_nothing_that_came_after_its_prefetch(site, command, status, after):
    module(site, {
        "lib/puppet/type/row.rb": "Puppet::Type.newtype(:row) { ensurable; newparam(:name); newproperty(:text) }",
        "lib/puppet/provider/row/parsed.rb": """
            require 'puppet/provider/parsedfile'
            Puppet::Type.type(:row).provide(:parsed, parent: Puppet::Provider::ParsedFile,
                                            default_target: '@OUT@/shared') do
              record_line :parsed, fields: %w[name text]
            end"""})
    path = site.write("out/shared", "z 0\n")
    done = site.apply_code(f"""
        row {{ a: ensure => present, text => '1' }} -> exec {{ '/bin/{command}{path}': provider => shell }}
        -> row {{ b: ensure => present, text => '2' }} -> row {{ d: ensure => present, text => '4' }}
    """, status=status)
    assert sorted(path.read_text().splitlines()) == sorted(after.splitlines())
    assert ("has changed since the provider read it" in done.stderr) == (status == 6)


def old_logs(site, *names):
    paths = [site.write(f"out/logs/{name}", "old\n") for name in names]
    for path in (*paths, *{path.parent for path in paths}):
        os.utime(path, (1, 1))
    return paths


@pytest.mark.parametrize("options", [[], ["--noop"]], ids=["real", "dry"])
def test_tidy_sees_an_edit_that_is_staged(site, options):
    edited, idle = old_logs(site, "edited", "idle")
    output = site.apply_code(f"file_line {{ new: path => '{edited}', line => new }} -> {TIDY}", *options,
                             status=None).stdout
    assert [str(idle) in line for line in output.splitlines() if "Tidy[" in line] == [True]
    assert (edited.read_text(), idle.exists()) == (("old\n", True) if options else ("old\nnew\n", False))


def test_tidy_goes_by_what_an_earlier_command_left(site):
    used, _ = old_logs(site, "used", "idle")
    site.apply_code(f"exec {{ '/bin/echo new >>{used}': provider => shell }} -> {TIDY.replace('mtime', 'atime')}",
                    status=2)
    assert os.listdir(used.parent) == ["used"]


def test_tidy_by_size_removes_a_log_that_still_grows(site):
    [log] = old_logs(site, "log")
    apply_while(site, TIDY.replace("age", "size => '1b', age"), stop_at(site, "journaled"), lambda: append(log))
    assert not log.exists()


def test_tidy_spares_a_file_that_is_written_at_the_last_moment(site):
    used, idle = old_logs(site, "day/used", "idle")
    output = apply_while(site, TIDY.replace("age", "rmdirs => true, age"), stop_at(site, "journaled"),
                         lambda: append(used))
    assert used.read_text() == "old\noutside\n" and not idle.exists()
    assert [str(idle) in line for line in output.splitlines() if "Tidy[" in line] == [True]
