"""A class is in place only while its latest run succeeded on the requested content."""

import os
import shutil
import signal
import subprocess

import pytest

from support.daemon import Daemon, apply_call
from support.site import wait_until

WEB = """
    class web ($port = 80) {
      file { '@OUT@/web': content => "${port}${facts['suffix']}" }
      file { '@OUT@/cert': source => 'puppet:///modules/web/cert' }
      exec { 'probe': command => 'echo >>@OUT@/runs; test ! -e @OUT@/broken', provider => shell }
    }"""


def release(site, name, port):
    site.write(f"{name}/data/system.yaml", f"web::port: {port}")
    site.write(f"{name}/modules/web/manifests/init.pp", WEB)
    site.write(f"{name}/modules/web/files/cert", name)


def switch(site, name):
    (site.root / "next").symlink_to(name)
    (site.root / "next").rename(site.root / "current")


@pytest.fixture
def daemon(site):
    """A site behind the link `current`, whose class `web` was requested as config `first`."""
    release(site, "v1", 1)
    release(site, "v2", 2)
    switch(site, "v1")
    site.configure(paths={"hieradata": site.root / "current/data", "modules": [site.root / "current/modules"]})
    with Daemon(site) as running:
        assert running.request("web", config_uuid="first")["state"] == "applied"
        yield running


def hierarchy(level):
    return f"{{version: 5, hierarchy: [{{name: a, datadir: ., data_hash: yaml_data, {level}}}]}}"


def read(site, name):
    return (site.out / name).read_text()


def owed(daemon):
    return {row["class"]: row["reason"] for row in daemon.status()["owed"]}


def repeat_runs(site, daemon):
    before = len(read(site, "runs"))
    assert daemon.request("web", config_uuid="first")["state"] == "applied"
    return len(read(site, "runs")) > before


def test_a_true_repeat_runs_nothing_wherever_the_content_lies(site, daemon):
    assert not repeat_runs(site, daemon)
    os.utime(site.root / "v1/data/system.yaml")
    shutil.copytree(site.root / "v1", site.root / "copy")
    switch(site, "copy")
    assert not repeat_runs(site, daemon)
    site.write("copy/modules/other/manifests/init.pp", "class other { notify { x: } }")
    site.apply("web")
    site.apply("other")
    assert not repeat_runs(site, daemon)


def test_the_history_has_a_digest_of_what_a_run_read(site, daemon):
    shutil.copytree(site.root / "v1", site.root / "copy")
    for name in ("copy", "v2"):
        switch(site, name)
        site.apply("web")
    other, same, first = (run["inputs"] for run in site.json("runs"))
    assert len(first) == 64 and same == first != other


@pytest.mark.parametrize("path, text", [
    ("data/system.yaml", "web::port: 9"),
    ("data/controller-0.yaml", "web::port: 9"),
    ("data/hiera.yaml", hierarchy("path: system.yaml")),
    ("modules/web/manifests/init.pp", WEB + "# edited"),
    ("modules/web/files/cert", "renewed"),
    ("modules/web/hiera.yaml", "{version: 5}"),
])
def test_a_repeat_runs_after_any_input_has_changed(site, daemon, path, text):
    site.write(f"v1/{path}", text)
    assert owed(daemon) == {}
    assert repeat_runs(site, daemon) and not repeat_runs(site, daemon)


@pytest.mark.parametrize("level, new", [("glob: 'conf/*.yaml'", "conf/b.yaml"), ("glob: '**/*.yaml'", "a/b/c.yaml")])
def test_a_repeat_runs_after_a_glob_has_a_new_match(site, daemon, level, new):
    site.write("v1/data/conf/z.yaml", "web::port: 5")
    site.write("v1/data/a/b/README", "")
    site.write("v1/data/hiera.yaml", hierarchy(level))
    assert repeat_runs(site, daemon) and not repeat_runs(site, daemon)
    site.write(f"v1/data/{new}", "web::port: 6")
    assert repeat_runs(site, daemon) and read(site, "web") == "6"


def test_a_repeat_runs_after_the_link_was_switched_and_back(site, daemon):
    switch(site, "v2")
    daemon.request("web", config_uuid="second")
    switch(site, "v1")
    assert repeat_runs(site, daemon) and read(site, "web") == "1"


def test_a_repeat_runs_after_a_manual_run_by_the_folders_own_name_and_a_switch(site, daemon):
    site.apply("web", "--hieradata", "v1/data", "--modulepath", "v1/modules")
    switch(site, "v2")
    assert repeat_runs(site, daemon) and read(site, "web") == "2"


def test_a_repeat_runs_after_the_settings_name_other_modules(site, daemon):
    site.configure(paths={"modules": [site.root / "v2/modules"]})
    daemon.restart()
    assert repeat_runs(site, daemon) and read(site, "cert") == "v2"


def test_a_later_failure_makes_the_class_owed_again(site, daemon):
    site.write("out/broken", "")
    site.apply("web", status=1)
    assert "failed in run 2" in owed(daemon)["web"]
    assert daemon.request("web", config_uuid="first")["state"] == "failed"


def test_a_run_that_could_not_compile_raises_no_alarm(site, daemon):
    site.run("apply", "--class", "web", "--class", "misspelt", status=1)
    assert owed(daemon) == {} and repeat_runs(site, daemon)


TRIALS = {
    "parameters": (["-e", "class { web: port => 7 }"], {}),
    "a collector": (["-e", "include web File <| title == '@OUT@/web' |> { content => 'x' }"], {}),
    "defaults": (["-e", "File { mode => '0600' } include web"], {}),
    "a wrapper": (["--class", "wrapper"], {}),
    "a class beside it": (["--class", "web", "--class", "meddler"], {}),
    "an edit beside it": (["-e", "include web file_line { a: path => '@OUT@/web', line => x, require => Class[web] }"],
                          {}),
    "other data": (["--class", "web", "--hieradata", "v2/data"], {}),
    "other modules": (["--class", "web", "--modulepath", "v2/modules"], {}),
    "a fact": (["--class", "web"], {"FACTER_suffix": "x"}),
}


@pytest.mark.parametrize("trial", TRIALS)
def test_a_trial_takes_a_class_out_of_place_and_settles_nothing(site, daemon, trial):
    site.write("v1/modules/wrapper/manifests/init.pp", "class wrapper { class { web: port => 7 } }")
    site.write("v1/modules/meddler/manifests/init.pp", "class meddler { File <| |> { mode => '0600' } }")
    arguments, env = TRIALS[trial]
    for _ in range(2):
        site.run("apply", *map(site.expand, arguments), env=env)
        assert list(owed(daemon)) == ["web"]
    assert repeat_runs(site, daemon) and owed(daemon) == {}


@pytest.mark.parametrize("code", ["include web", "class { web: port => 1 }"])
def test_any_run_with_the_requested_steps_counts(site, daemon, code):
    site.run("apply", "-e", code)
    assert owed(daemon) == {}
    site.write("out/broken", "")
    daemon.request("web", config_uuid="second")
    (site.out / "broken").unlink()
    site.run("apply", "-e", code)
    assert owed(daemon) == {} and daemon.status()["config_applied"] == "second"


def test_a_trial_of_an_included_class_counts_against_the_requested_one(site, daemon):
    site.write("v1/modules/role/manifests/init.pp", "class role { class { inner: text => role } }")
    site.write("v1/modules/inner/manifests/init.pp",
               "class inner ($text = default) { file { '@OUT@/inner': content => \"${text}\" } }")
    daemon.request("role")
    site.apply("inner")
    assert list(owed(daemon)) == ["role"]
    site.apply("role")
    assert owed(daemon) == {}


def test_a_newer_request_takes_over_with_no_alarm(site, daemon):
    site.write("v1/modules/successor/manifests/init.pp", "class successor { file { '@OUT@/web': content => new } }")
    daemon.request("successor")
    assert owed(daemon) == {}
    assert repeat_runs(site, daemon) and read(site, "web") == "1"


def test_a_purge_by_another_class_makes_it_owed(site, daemon):
    site.write("v1/modules/folder/manifests/init.pp",
               "class folder { file { '@OUT@': ensure => directory, recurse => true, purge => true, ignore => runs } }")
    assert daemon.request("folder")["state"] == "applied"
    assert "removed its file" in owed(daemon)["web"]
    assert repeat_runs(site, daemon) and owed(daemon) == {}


def test_a_purge_by_a_request_that_is_then_killed_makes_it_owed(site, daemon):
    site.write("v1/modules/folder/manifests/init.pp", """class folder {
        file { '@OUT@': ensure => directory, recurse => true, purge => true, ignore => [runs, spare] }
        -> exec { 'test -e @OUT@/spare || kill -9 $(cat @OUT@/../worker)': provider => shell,
                  onlyif => 'until [ -s @OUT@/../worker ]; do touch @OUT@/../held; sleep 0.01; done' } }""")
    number = daemon.call(apply_call("folder", wait=False))["result"]["request"]
    wait_until((site.root / "held").exists)
    site.write("worker", str(daemon.child(site.agent.name[:15])))
    assert daemon.outcome(number)["state"] == "failed"
    site.write("out/spare", "")
    assert daemon.request("folder")["state"] == "applied"
    assert list(owed(daemon)) == ["web"]


def test_a_manual_run_that_is_killed_counts_as_a_change(site, daemon):
    code = site.expand("class { web: port => 7 } -> exec { '/bin/touch @OUT@/held; /bin/sleep 99': provider => shell }")
    manual = subprocess.Popen([site.agent, "apply", "--config", site.config, "-e", code], stdout=subprocess.DEVNULL)
    wait_until((site.out / "held").exists)
    manual.send_signal(signal.SIGKILL)
    manual.wait()
    assert "web: run 2 may have changed it" in daemon.alarms()[0]["reason_text"]


def test_code_is_settled_only_by_the_same_code(site):
    code = site.expand("exec { '/usr/bin/test -e @OUT@/fixed': }")
    site.write("hieradata/global.yaml", "")
    site.run("apply", "-e", code, "--config-uuid", "first", status=1)
    site.write("out/fixed", "")
    site.run("apply", "-e", "notify { other: }")
    assert site.json("alarms")
    site.run("apply", "-e", code)
    site.run("apply", "-e", "notify { other: }")
    assert site.json("alarms") == []


def test_a_run_keeps_to_one_release_and_says_that_it_is_no_longer_the_requested_one(site, daemon):
    site.write("v1/modules/push/manifests/init.pp",
               f"class push {{ exec {{ '/bin/ln -sfn v2 {site.root}/current': before => Class[web] }} }}")
    site.write("v2/modules/push/manifests/init.pp", "class push {}")
    (site.out / "cert").unlink()
    result = daemon.request("push", "web", config_uuid="second")
    assert (read(site, "web"), read(site, "cert")) == ("1", "v1")
    assert result["state"] == "failed" and "changed during the run" in result["reason"]
    assert daemon.request("push", "web", config_uuid="second")["state"] == "applied"
    assert (read(site, "web"), read(site, "cert"), owed(daemon)) == ("2", "v2", {})


@pytest.mark.parametrize("key, state", [("web::port", "failed"), ("unread", "applied")])
def test_data_that_a_class_of_the_request_fetches(site, daemon, key, state):
    site.write("v1/modules/fetch/manifests/init.pp",
               f"class fetch {{ file {{ '{site.root}/v1/data/controller-0.yaml': content => '{key}: 9' }} }}")
    assert daemon.request("fetch", "web", config_uuid="second")["state"] == state
    assert list(owed(daemon)) == (["web"] if state == "failed" else [])
    assert daemon.request("fetch", "web", config_uuid="second") | {"request": 0} == \
        {"state": "applied", "request": 0, "run": 3}


PROVIDER = """
    Puppet::Type.newtype(:noisy) do
      newparam(:name)
      newproperty(:text) { def retrieve; Puppet.err('the certificate is missing'); should; end }
    end"""


@pytest.mark.parametrize("body", ["err('the certificate is missing')", "crit('the certificate is missing')",
                                  "noisy { a: text => x }"])
def test_a_logged_error_fails_a_request_and_a_manual_run_settles_nothing(site, daemon, body):
    site.write("v1/modules/loud/lib/puppet/type/noisy.rb", PROVIDER)
    site.write("v1/modules/loud/manifests/init.pp", f"class loud {{ {body} }}")
    assert "an error was logged: " in daemon.request("loud")["reason"]
    site.apply("loud", "--config-uuid", "second", status=1)
    site.apply("loud")
    assert "the certificate is missing" in owed(daemon)["loud"]


@pytest.mark.parametrize("options, cause", [(["-e", "file { '@OUT@/held': content => x, noop => true }"], "noop"),
                                            (["--class", "web", "--tags", "file"], "tags")])
def test_a_config_uuid_fails_if_something_is_left_out(site, daemon, options, cause):
    report = site.json("apply", *map(site.expand, options), "--config-uuid", "second", status=1)
    assert report["state"] == "failed" and f"not applied, because of {cause}" in report["error"]["message"]


@pytest.mark.parametrize("before, after, cleared", [
    ("touch out/broken", "rm out/broken", False),
    ("true", "true", True),
    ("true", "echo 'web::port: 9' >v1/data/system.yaml", False),
    ("true", "echo 'unread: 9' >>v1/data/global.yaml", True),
    ("true", "rm out/web; agent apply -e 'include web'", True),
    ("true", "touch out/broken; rm out/web; agent apply --class web || rm out/broken", True),
], ids=["first success after it", "plain", "new content after it", "other data after it",
        "a file that the boot has taken", "a failure after it"])
def test_a_reboot_counts_only_after_the_content_was_in_place(site, daemon, throwaway, before, after, cleared):
    daemon.stop()
    throwaway(f"""
        boot() {{ cat /proc/sys/kernel/random/uuid >boot_id; }}
        boot && mount --bind boot_id /proc/sys/kernel/random/boot_id
        {before}
        "$AGENT" serve --config agent.conf &
        await_daemon
        agent request --class web --reboot-required --wait || true
        kill $! && wait $!
        boot
        {after}
        agent apply --class web
        agent status --json | jq .up_to_date >out/first
        boot
        agent apply --class web
        agent status --json | jq .up_to_date >out/second
    """)
    assert (read(site, "first"), read(site, "second")) == ("true\n" if cleared else "false\n", "true\n")


def test_a_repeat_wants_another_reboot_for_content_that_came_after_the_first(site, daemon, throwaway):
    daemon.stop()
    throwaway("""
        boot() { cat /proc/sys/kernel/random/uuid >boot_id; }
        repeat() {
            "$AGENT" serve --config agent.conf &
            await_daemon
            agent request --class web --config-uuid second --reboot-required --wait
            kill $! && wait $!
            agent status --json | jq .up_to_date >>out/states
        }
        boot && mount --bind boot_id /proc/sys/kernel/random/boot_id
        repeat
        boot && repeat
        echo 'web::port: 9' >v1/data/system.yaml
        agent apply --class web
        repeat
        boot && repeat
    """)
    assert read(site, "states").split() == ["false", "true", "false", "true"]
