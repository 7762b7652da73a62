"""Reading steps back: what a mismatch does to a run, and exec's `verify`. Each type's own tests have the real tools."""

import json

import pytest

from support.applies import on_host
from support.daemon import Daemon

# A service that runs while its file exists.
FLAG = "provider => base, start => 'touch @OUT@/up', stop => 'rm @OUT@/up', status => 'test -e @OUT@/up'"
NEVER_STARTS = "service { 'web': ensure => running, provider => base, start => 'true', status => 'false' }"
UNDONE = f"service {{ 'web': ensure => running, {FLAG} }} -> exec {{ '/bin/rm @OUT@/up': }}"


def statuses(report):
    return {step["resource"]: step["status"] for step in report["steps"]}


def lines(site, name):
    path = site.out / name
    return path.read_text().split() if path.exists() else []


def test_a_mismatch_fails_the_step_and_skips_what_follows(site):
    done = site.apply_code(NEVER_STARTS + " -> notify { 'later': }", "--json", status=4)
    report = json.loads(done.stdout)
    assert statuses(report) == {"Service[web]": "failed", "Notify[later]": "skipped"}
    assert report["error"]["message"].endswith("after its change: its status says that it is not running")


@pytest.mark.parametrize("was_running", [False, True])
def test_a_step_that_a_later_one_undoes_has_failed(site, was_running):
    if was_running:
        site.write("out/up", "")
    site.write("modules/web/manifests/init.pp", f"class web {{ service {{ 'web': ensure => running, {FLAG} }} }}")
    site.define("other", {"exec": {"title": "undo", "command": ["rm", site.out / "up"]}})
    report = site.json("apply", "--class", "web", "--class", "other", status=1)
    assert statuses(report) == {"Service[web]": "failed", "Exec[undo]": "changed"}
    assert (report["state"], report["counts"]["failed"], report["counts"]["changed"]) == ("failed", 1, 1)
    assert {entry["name"]: entry["in_place"] for entry in report["classes"]} == {"web": False, "other": True}
    assert "at the end of the run: its status says that it is not running" in report["steps"][0]["error"]["message"]


@pytest.mark.parametrize("code", [NEVER_STARTS, UNDONE, "exec { '/bin/true': verify => '/bin/false' }"])
def test_warn_lets_the_run_succeed_and_warns_once(site, code):
    site.configure(verify={"on_mismatch": "warn"})
    done = site.apply_code(code + " -> notify { 'later': }", status=2)
    assert done.stderr.count("not as declared") == 1 and done.stderr.startswith("Warning: ")
    assert "Notify[later]/message" in done.stdout


def test_a_run_that_changes_nothing_looks_once(site):
    code = "service { 'web': ensure => running, provider => base, status => 'echo asked >>@OUT@/asked' }"
    site.apply_code(code, status=0)
    site.apply_code(code + " -> notify { 'later': }", "--noop", status=0)
    assert lines(site, "asked") == ["asked"] * 2


@pytest.mark.once
def test_a_mismatch_keeps_the_alarm(site):
    site.define("web", {"service": {"title": "web", "ensure": "running", "provider": "base", "start": ["true"],
                                    "status": ["test", "-e", site.out / "up"]}})
    with Daemon(site) as daemon:
        assert daemon.request("web")["state"] == "failed"
        assert "not as declared" in site.json("alarms")[0]["reason_text"]
        site.write("out/up", "")
        assert daemon.request("web")["state"] == "applied"
        assert site.json("alarms") == []


@pytest.mark.once
@pytest.mark.parametrize("setting, verdict", [(None, "[DONE]"), ("warn", "[DONE]"), ("fail", "[WARNING]")])
def test_the_apply_script_warns_unless_told_to_fail(site, throwaway, setting, verdict):
    if setting:
        site.configure(verify={"on_mismatch": setting})
    site.write("etc/hiera.yaml", "version: 5\n")
    site.write("etc/manifests/controller.pp", NEVER_STARTS)
    for name in ["etc/hieradata/global", "etc/hieradata/controller", "hieradata/controller-0", "hieradata/system",
                 "hieradata/secure_system", "hieradata/static", "hieradata/secure_static"]:
        site.write(f"{name}.yaml", "key: value\n")
    done = throwaway("""
        rm -rf /etc/puppet && cp -r etc /etc/puppet
        agent manifest-apply "$PWD/hieradata" controller-0 controller || true
        cat /var/log/puppet/latest/puppet.log
    """)
    assert verdict in done.stdout and "not as declared" in done.stdout


def test_a_rehearsal_fails_on_a_mismatch_unless_it_has_stand_ins(site, throwaway_host):
    site.write("never.pp", NEVER_STARTS)
    site.write("stop.pp", "service { 'a': ensure => stopped, enable => false; 'b': ensure => running } user { 'ada': "
                          "ensure => present }")
    on_host(site, """
        fails agent apply never.pp --rehearse
        agent apply stop.pp --rehearse --stand-in systemctl=/bin/true --stand-in useradd=/bin/true
    """)


@pytest.mark.parametrize("settings, complaint", [
    ({"on_mismatch": "ignore"}, "'ignore' is neither"), ({"settle_ms": -1}, "settle_ms"), ({"settle": 1}, "settle_ms")])
def test_bad_settings(site, settings, complaint):
    site.configure(verify=settings)
    done = site.apply_code("notify { 'x': }", status=1)
    assert "agent.conf:" in done.stderr and complaint in done.stderr


# exec's `verify`.

def define(site, *more, **attributes):
    site.define("demo", {"exec": {"title": "make", "cwd": site.out, "command": "echo command >>calls", **attributes}},
                *more)


def test_verify_follows_the_command_with_its_settings_and_guards_are_asked_once(site):
    define(site, environment={"WORD": "verify"}, unless="echo guard >>calls; grep -q command calls",
           verify='echo "$WORD" >>calls')
    site.apply("demo", "--dry-run")
    site.apply("demo")
    site.apply("demo")
    assert lines(site, "calls") == ["guard", "guard", "command", "verify", "guard"]


@pytest.mark.parametrize("verify, complaint", [
    ("echo wrong schema; exit 3", "wrong schema"), ("false\ntrue", "returned 1"), (["false"], "returned 1"),
    ([["true"], ["false"]], "returned 1"), ("no-such-program", "no-such-program"), ("sleep 60", "time")])
def test_a_failing_verify_fails_the_step(site, verify, complaint):
    define(site, {"notify": {"title": "later", "require": "Exec[make]"}}, verify=verify, tries=3,
           timeout=2 if verify == "sleep 60" else 60)
    done = site.apply("demo", status=1)
    assert "not as declared after its change: 'verify'" in done.stderr and complaint in done.stderr
    assert "Skipping" in done.stderr and lines(site, "calls") == ["command"]


@pytest.mark.parametrize("ending, status", [("true", 1), ("false", 1), ("kill -9 $(ps -o ppid= $PPID)", -9)])
def test_a_satisfied_guard_does_not_hide_a_verify_that_never_passed(site, ending, status):
    define(site, command=f"touch made; {ending}", creates=site.out / "made", verify="echo verify >>calls; test -e good")
    site.apply("demo", status=status)
    site.apply("demo", "--dry-run")
    site.apply("demo", status=1)
    site.write("out/good", "")
    site.write("out/calls", "")
    site.apply("demo")
    site.apply("demo")
    assert lines(site, "calls") == ["verify"]


def test_a_refresh_is_verified_and_stays_owed_until_that_passes(site):
    code = """
        Exec { cwd => '@OUT@' }
        file { '@OUT@/conf': content => 'new' }
        ~> exec { 'reload': command => 'echo reload >>calls', verify => 'test -e good', refreshonly => true }
        ~> exec { 'next': command => 'echo next >>calls', refreshonly => true }
    """
    site.apply_code(code, status=6)
    site.write("out/good", "")
    site.apply_code(code, status=2)
    site.apply_code(code, status=0)
    assert lines(site, "calls") == ["reload", "reload", "next"]


def test_a_refresh_that_a_guard_holds_back_is_not_verified(site):
    site.apply_code("notify { 'x': } ~> exec { 'true': onlyif => 'false', verify => 'false' }", status=2)
    site.apply_code("exec { 'true': onlyif => 'false', verify => 'false' }", status=0)


def test_a_sensitive_verify_is_not_shown(site):
    done = site.apply_code("exec { 'true': verify => Sensitive('echo hunter2; false') }", status=4)
    assert "hunter2" not in done.output


def test_verify_is_shell_text_for_check_and_is_never_interpolated(site):
    define(site, verify="if true; then")
    assert "verify" in site.run("check", "--class", "demo", status=1).output
    define(site, verify="echo '%{facts.kernel}' >calls")
    site.apply("demo")
    assert lines(site, "calls") == ["%{facts.kernel}"]


def test_a_verify_that_only_warned_is_asked_until_it_has_passed(site):
    site.configure(verify={"on_mismatch": "warn"})
    code = "exec { '/bin/touch @OUT@/made': creates => '@OUT@/made', verify => '/bin/test -s @OUT@/made' }"
    for status in 2, 0:
        assert "not as declared" in site.apply_code(code, status=status).stderr
    for text in "whole", "":
        site.write("out/made", text)
        assert site.apply_code(code, status=0).stderr == ""


@pytest.mark.parametrize("body", ["exit 0", 'echo "systemctl $*"'])
def test_a_stand_in_on_the_path_that_tells_no_state_is_believed(site, throwaway_host, body):
    site.write("bin/systemctl", f"#!/bin/sh\n{body}\n", mode=0o755)
    on_host(site, """
        PATH=$PWD/bin:$PATH applies 2 "Service { provider => systemd } notify { event: } ~>
            service { a: ensure => stopped, enable => false; b: ensure => running; c: enable => mask }"
    """)
