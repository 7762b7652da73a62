"""Puppet's apply semantics: order, containment, stages, refreshes, skipped dependents, tags and noop."""

import os
import random
import signal
import subprocess

import pytest

from support.site import wait_until

PRELUDE = """
Exec { path => '/usr/bin:/bin', cwd => '@OUT@' }
define step () { exec { "echo ${title} >> order": unless => "grep -qsx ${title} order" } }
define handler () { exec { "echo ${title} >> order": refreshonly => true } }
"""


def apply(site, code, *arguments, status=2):
    return site.apply_code(PRELUDE + code, *arguments, status=status)


def order(site):
    path = site.out / "order"
    return path.read_text().split() if path.exists() else []


def test_manifest_order_holds_where_nothing_else_is_said(site):
    apply(site, "step { ['c', 'a']: } step { 'b': before => Step['a'] } step { 'd': }")
    assert order(site) == ["c", "b", "a", "d"]


def test_an_arrow_reaches_what_a_class_contains_and_not_what_it_includes(site):
    code = """
        class inner { handler { 'reload': } }
        class loose { step { 'loose': } }
        class service { contain inner include loose }
        class options { step { ['one', 'two']: } }
        include service, options
        Class['loose'] -> Class['options'] ~> Class['service']
    """
    apply(site, code)
    apply(site, code, status=0)
    assert order(site) == ["loose", "one", "two", "reload"]


def test_a_refresh_passes_on_to_the_next_subscriber(site):
    done = apply(site, "step { 'a': } ~> handler { 'b': } ~> handler { 'c': } -> handler { 'never': }")
    assert order(site) == ["a", "b", "c"]
    assert "/Stage[main]/Main/Handler[b]/Exec[echo b >> order]: Triggered 'refresh' from 1 event" in done.stdout


def test_a_failure_skips_dependents_and_later_stages_only(site):
    done = apply(site, """
        class last { step { 'last': } }
        stage { 'post': require => Stage['main'] }
        class { 'last': stage => 'post' }
        exec { 'false': } -> step { 'dependent': }
        step { 'unrelated': }
    """, status=6)
    assert order(site) == ["unrelated"]
    assert "Dependency Exec[false] has failures: true" in done.stdout
    assert done.stderr.count("Skipping because of failed dependencies") == 2


def test_a_file_comes_after_its_directory_unasked(site):
    apply(site, "file { '@OUT@/a/b': content => 'x' } file { '@OUT@/a': ensure => directory }")
    assert (site.out / "a/b").read_text() == "x"


def test_written_order_wins_over_automatic_order_in_yaml(site):
    (site.out / "d").mkdir()
    site.define("a", {"file": {"title": site.out / "d/f", "content": "x"}},
                {"exec": {"title": "between", "command": f"test -f {site.out}/d/f"}},
                {"file": {"title": site.out / "d", "ensure": "directory", "mode": "0700"}})
    site.apply("a")
    assert (site.out / "d").stat().st_mode & 0o777 == 0o700


@pytest.mark.parametrize("code, names", [
    ("exec { 'a': } -> exec { 'b': } -> Exec['a']", "Exec[a] => Exec[b] => Exec[a]"),
    ("exec { 'a': require => Exec['a'] }", "Exec[a] => Exec[a]"),
    ("class c { exec { 'a': require => Class['c'] } } include c", "Class[C] => Exec[a] => Class[C]"),
])
def test_a_cycle_is_named_and_nothing_changes(site, code, names):
    done = apply(site, "step { 'early': }" + code, status=1)
    assert f"dependency cycle: {names}" in done.stderr
    assert order(site) == []


@pytest.mark.parametrize("code, complaint", [
    ("exec { 'true': tries => 'many' }", "'tries' must be a whole number, not 'many'"),
    ("exec { 'true': logoutput => 'loud' }", "'logoutput' must be one of"),
    ("file { 'relative': ensure => file }", "must be an absolute path"),
    ("file { '@OUT@/f': mode => 0640 }", "not the number 416"),
    ("exec { 'true': audit => 'returns' }", "'audit' is not supported"),
    ("exec { 'true': schedule => 'nightly' }", "there is no schedule 'nightly'"),
    ("exec { 'true': require => Exec['missing'] }", "Exec[missing]"),
])
def test_a_bad_value_stops_the_run_before_any_change(site, code, complaint):
    done = apply(site, "step { 'early': }\n" + code, status=1)
    assert complaint in done.stderr and "site.pp:5:" in done.stderr
    assert order(site) == []


@pytest.mark.parametrize("seed", range(3))
def test_random_graphs_are_applied_least_ready_step_first(site, seed):
    chance = random.Random(seed)
    hidden = chance.sample(range(40), 40)
    needs = {step: chance.sample(hidden[:at], min(at, chance.randrange(3))) for at, step in enumerate(hidden)}
    code = "".join(f"notify {{ 's{step}': require => Notify[{[f's{n}' for n in needs[step]]}] }}\n" if needs[step]
                   else f"notify {{ 's{step}': }}\n" for step in range(40))
    expected = []
    while len(expected) < 40:
        expected.append(min(step for step in needs if step not in expected and set(needs[step]) <= set(expected)))
    steps = site.json("apply", "-e", code)["steps"]
    assert [step["resource"] for step in steps] == [f"Notify[s{step}]" for step in expected]


def test_tags_choose_and_skip_steps(site):
    code = "class web { step { 'a': } step { 'b': tag => 'slow' } } include web step { 'c': }"
    apply(site, code, "--tags", "WEB", "--skip_tags", "slow")
    assert order(site) == ["a"]


def test_a_noop_resource_changes_and_refreshes_nothing(site):
    done = apply(site, "file { '@OUT@/f': content => 'x', noop => true } ~> handler { 'h': } -> step { 's': }")
    assert not (site.out / "f").exists() and order(site) == ["s"]
    assert "(noop)" in done.stdout and "Would have triggered 'refresh'" in done.stdout


def test_a_dry_run_asks_a_guard_once(site):
    apply(site, "notify { 'event': } ~> exec { 'true': onlyif => 'echo asked >> order' }", "--noop", status=0)
    assert order(site) == ["asked"]


OWED = """
    file { '@OUT@/table': content => 'x' }
    exec { 'gate': command => './gate' }
    handler { 'reload': subscribe => File['@OUT@/table'], require => Exec['gate'] }
"""


def test_a_refresh_that_a_failure_held_back_is_made_once_by_the_next_run(site):
    site.write("out/gate", "#!/bin/sh\nexit 1\n", 0o755)
    apply(site, OWED, status=6)
    site.write("out/gate", "#!/bin/sh\n", 0o755)
    assert "Would have triggered 'refresh'" in apply(site, OWED, "--noop", status=0).stdout
    apply(site, OWED)
    apply(site, OWED)
    assert order(site) == ["reload"]


def start_and_hold(site):
    """Starts a run, and returns once it is in the gate, which it leaves when the file `open` exists."""
    site.write("out/gate", "#!/bin/sh\ntouch held\nuntil [ -e open ]; do sleep 0.02; done\ntouch left\n", 0o755)
    manifest = site.write("site.pp", PRELUDE + OWED)
    process = subprocess.Popen([site.agent, "apply", "--config", site.config, manifest], stdout=subprocess.DEVNULL,
                               stderr=subprocess.PIPE, text=True)
    wait_until((site.out / "held").exists)
    return process


def test_a_refresh_outlives_a_kill(site):
    with start_and_hold(site) as process:
        process.kill()
    (site.out / "open").touch()
    apply(site, OWED)
    assert order(site) == ["reload"]


def test_sigterm_lets_the_current_step_end_and_fails_the_run(site):
    with start_and_hold(site) as process:
        os.kill(process.pid, signal.SIGTERM)
        (site.out / "open").touch()
        assert "interrupted by SIGTERM" in process.stderr.read()
    assert process.returncode == 1 and (site.out / "left").exists() and order(site) == []


def test_a_change_that_failed_owes_no_refresh(site):
    code = "file { '@OUT@/f': content => '%s', validate_cmd => '/bin/grep -q good %%' } ~> handler { 'reload': }"
    site.write("out/f", "good")
    apply(site, code % "bad", status=4)
    apply(site, code % "good", status=0)
    assert order(site) == []


def test_steps_of_the_same_title_in_two_classes_are_owed_apart(site):
    def handler(name, command):
        site.define(name, {"file": {"title": site.out / name, "content": "x", "notify": "Exec[reload]"}},
                    {"exec": {"title": "reload", "refreshonly": True, "command": command}})
    handler("good", f"echo good >> {site.out}/order")
    handler("bad", "false")
    site.apply("good")
    site.apply("bad", status=1)
    site.apply("good")
    site.apply("bad", status=1)
    assert order(site) == ["good"]


def test_a_class_answers_for_what_it_includes_and_refreshes(site):
    manifest = site.write("site.pp", """
        class broken { exec { '/bin/false': } }
        class includer { include broken }
        class handler { exec { '/bin/false reload': refreshonly => true } }
        class notifier { include handler file { '@OUT@/f': content => 'x', notify => Class['handler'] } }
        class fine { file { '@OUT@/g': content => 'x' } }
    """)
    result = site.json("apply", manifest, "--class", "broken", "includer", "notifier", "fine", status=1)
    assert [entry["name"] for entry in result["classes"] if entry["in_place"]] == ["fine"]


def test_every_requested_class_answers_for_the_manifest_around_it(site):
    manifest = site.write("site.pp", "class base { exec { '/bin/false': } } class fine {} include base")
    result = site.json("apply", manifest, "--class", "fine", status=1)
    assert not any(entry["in_place"] for entry in result["classes"])


def test_a_class_in_a_virtual_stage_is_refused(site):
    done = site.apply_code("@stage { s: } class c {} class { c: stage => s }", status=1)
    assert "Class[C]: it is inside Stage[s], which is virtual" in done.stderr
