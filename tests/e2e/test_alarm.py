"""The out-of-date alarm, rule by rule. tests/unit/test_alarm_rules.c tries the same rules at random."""

import fcntl
import json
import shutil

import pytest

from support.daemon import Daemon, apply_call
from support.site import wait_until

UUID = "013255f8-5568-4260-92c3-b91acbeeb274"


@pytest.fixture(autouse=True)
def classes(site):
    """`good` succeeds, `fussy` fails until out/fixed exists, and both count their runs."""
    for name, check in (("good", "true"), ("fussy", f"ls {site.out}/fixed")):
        site.define(name, {"exec": {"title": f"check {name}", "command": f"echo >>{site.out}/{name}; {check}"}})


def times_run(site, name):
    return len((site.out / name).read_text())


def fix(site):
    (site.out / "fixed").touch()


def test_a_failure_keeps_the_alarm_until_that_class_succeeds(site):
    with Daemon(site) as daemon:
        result = daemon.request("fussy")
        assert result["state"] == "failed" and "Exec[check fussy]" in result["reason"]
        assert daemon.request("good", config_uuid=UUID)["state"] == "applied"
        daemon.stop()
        without_daemon = site.json("alarms")
        daemon.start()

        [alarm] = site.json("alarms")
        assert [alarm] == without_daemon
        assert (alarm["alarm_id"], alarm["entity_instance_id"], alarm["severity"]) == \
            ("250.001", "host=controller-0", "major")
        for part in ("fussy: failed in run 1", "Exec[check fussy]", "returned 2", "No such file or directory"):
            assert part in alarm["reason_text"] and part in site.run("alarms").stdout
        assert "good" not in alarm["reason_text"]
        assert (daemon.status()["config_target"], daemon.status()["config_applied"]) == (UUID, None)

        fix(site)
        assert daemon.request("fussy")["state"] == "applied"
        assert site.run("alarms").stdout == "No active alarms\n"
        assert daemon.status()["config_applied"] == daemon.status()["config_target"]


def test_each_class_of_a_request_is_owed_on_its_own(site):
    with Daemon(site) as daemon:
        assert daemon.request("::Good", "fussy")["state"] == "failed"
        assert [owed["class"] for owed in daemon.status()["owed"]] == ["fussy"]
        assert "no::such" in daemon.request("good", "no::such")["reason"]
        assert sorted(owed["class"] for owed in daemon.status()["owed"]) == ["fussy", "good", "no::such"]


def test_only_a_whole_real_run_on_the_requests_hieradata_counts(site):
    site.define("outer", include=["fussy"])
    with Daemon(site) as daemon:
        daemon.request("fussy", config_uuid=UUID)
        fix(site)
        shutil.copytree(site.hieradata, site.root / "copy")
        for options in (["--dry-run"], ["--skip_tags", "fussy"], ["--tags", "other"], ["--hieradata", "copy"],
                        ["--host", "controller-1"], ["--personality", "storage"], ["--modulepath", "copy"]):
            site.apply("fussy", *options)
            assert len(daemon.alarms()) == 1, options

        (site.root / "link").symlink_to(site.hieradata)
        site.apply("outer", "--hieradata", "link", "--modulepath", "modules", "--personality", "controller")
        assert (daemon.alarms(), daemon.status()["config_applied"]) == ([], UUID)


def test_a_run_as_another_of_the_hosts_personalities_does_not_count(site):
    site.configure(host={"personalities": ["controller", "worker"]})
    with Daemon(site) as daemon:
        daemon.request("fussy", personalities=["worker"])
        fix(site)
        assert "fussy stays owed" in site.apply("fussy").stdout and daemon.alarms()
        site.apply("fussy", "--personality", "worker")
        assert daemon.alarms() == []


def test_a_request_with_a_step_that_noop_holds_back_has_failed(site):
    site.define("held", {"file": {"title": site.out / "file", "content": "new", "noop": True}})
    with Daemon(site) as daemon:
        result = daemon.request("held")
        assert result["state"] == "failed" and "file]: not applied, because of noop" in result["reason"]
        assert "because of noop" in daemon.alarms()[0]["reason_text"]
        site.write("out/file", "new")
        assert (daemon.request("held")["state"], daemon.alarms()) == ("applied", [])


@pytest.fixture
def releases(site):
    """The class `version` writes the name of the release whose data it reads: old or new."""
    site.write("modules/version/manifests/init.pp", "class version($v) { file { '@OUT@/version': content => $v } }")
    for name in ("old", "new"):
        site.write(f"{name}/hieradata/global.yaml", f"version::v: {name}")
    site.configure(paths={"request_roots": [site.root], "hieradata": site.root / "new/hieradata"})
    return str(site.root / "old")


def test_an_older_request_that_runs_last_does_not_pass_for_the_newer_one(site, releases):
    with Daemon(site) as daemon:
        with (site.root / "state/run.lock").open("w") as lock:
            fcntl.lockf(lock, fcntl.LOCK_EX)
            daemon.request("version", puppet_path=releases, wait=False)
            daemon.stop()
        site.apply("version", "--config-uuid", UUID)
        assert daemon.start().outcome(1)["state"] == "applied"
        assert (site.out / "version").read_text() == "old" and daemon.alarms()
        site.apply("version")
        assert daemon.alarms() == []


def test_a_repeat_runs_if_its_classes_were_last_applied_on_other_data(site, releases):
    with Daemon(site) as daemon:
        daemon.request("version", config_uuid=UUID, puppet_path=releases)
        daemon.request("version")
        assert daemon.request("version", config_uuid=UUID, puppet_path=releases)["run"] == 3
    assert (site.out / "version").read_text() == "old"


def test_after_a_rollback_the_requested_data_is_owed_and_not_the_undone_runs(site, releases):
    site.apply("version", "--config-uuid", UUID)
    site.apply("version", "--hieradata", "old/hieradata")
    site.run("rollback")
    site.apply("version", "--hieradata", "old/hieradata")
    assert site.json("alarms")
    site.apply("version")
    assert site.json("alarms") == []


def test_a_run_that_began_before_the_request_does_not_count(site):
    site.define("slow", {"exec": {"title": "hold", "command":
                                  f"echo >>{site.out}/slow; until rm {site.out}/go; do sleep 0.01; done"}})
    with Daemon(site) as daemon:
        first = daemon.request("slow", wait=False)["request"]
        wait_until((site.out / "slow").exists)
        second = daemon.request("slow", wait=False)["request"]
        (site.out / "go").touch()
        assert daemon.outcome(first)["state"] == "applied"
        assert len(daemon.alarms()) == 1
        (site.out / "go").touch()
        assert (daemon.outcome(second)["state"], daemon.alarms()) == ("applied", [])


def test_a_manual_apply_with_a_config_uuid_is_a_request(site):
    site.apply("fussy", status=1)
    assert site.json("alarms") == []
    site.apply("fussy", "--config-uuid", UUID, "--dry-run")
    assert site.json("status")["config_target"] is None
    site.apply("fussy", "--config-uuid", UUID, status=1)
    assert "Exec[check fussy]" in site.json("alarms")[0]["reason_text"]
    assert "not a config uuid" in site.apply("good", "--config-uuid", "a b", status=1).stderr
    fix(site)
    site.apply("fussy")
    assert (site.json("alarms"), site.json("status")["config_applied"]) == ([], UUID)


def test_a_failure_of_the_entry_manifest_keeps_the_alarm(site):
    entry = site.write("runtime.pp", """
        include lookup('classes')
        exec { 'last': command => '/usr/bin/test -e @OUT@/fixed' }
        """)
    site.configure(paths={"entry_manifest": entry})
    with Daemon(site) as daemon:
        assert daemon.request("good")["state"] == "failed"
        assert daemon.request()["state"] == "failed"
        assert "Exec[last]" in daemon.alarms()[0]["reason_text"]
        fix(site)
        assert daemon.request("good")["state"] == "applied"
        assert daemon.alarms() == []


def test_a_manifest_with_no_classes_is_owed_by_its_path(site):
    manifest = site.write("boot.pp", "exec { '/usr/bin/test -e @OUT@/fixed': }")
    site.run("apply", "boot.pp", "--config-uuid", UUID, status=1)
    fix(site)
    site.apply("good")
    site.apply_code("notice('another manifest')")
    assert "boot.pp: failed in run 1" in site.json("alarms")[0]["reason_text"]
    site.run("apply", manifest)
    assert site.json("alarms") == []


def test_a_waiver_is_on_the_record(site):
    with Daemon(site) as daemon:
        daemon.request("fussy", config_uuid=UUID)
        site.run("alarms", "--waive", "fussy", status=64)
        assert "not owed" in site.run("alarms", "--waive", "good", "--reason", "x", status=1).stderr
        assert site.json("alarms", "--waive", "fussy", "--reason", "retired\nError: forged") == []
        waiver = site.json("runs")[0]
        assert (waiver["state"], waiver["classes"]) == ("waived", ["fussy"])
        assert waiver["reason"].endswith(": retired\\nError: forged")
        # It has not been applied, so a repeat must not say that it has.
        assert daemon.request("fussy", config_uuid=UUID)["state"] == "failed"


def test_reboot_required_keeps_the_alarm_until_a_success_in_a_new_boot(site):
    with Daemon(site) as daemon:
        assert daemon.request("good", reboot_required=True)["state"] == "applied"
        assert daemon.request("good")["state"] == "applied"
        daemon.restart()
        site.apply("good")
        assert "after a reboot" in daemon.alarms()[0]["reason_text"]
        assert daemon.status()["owed"][0]["needs_reboot"]


def test_a_new_boot_and_a_success_clear_it(site, throwaway):
    with Daemon(site) as daemon:
        daemon.request("good", reboot_required=True)
        fix(site)
        site.run("request", "--class", "fussy", "--reboot-required", "--config-uuid", UUID, "--wait")
    site.write("boot_id", UUID + "\n")
    throwaway("""
        mount --bind boot_id /proc/sys/kernel/random/boot_id
        agent alarms | grep 250.001
        agent apply --class good
        agent alarms | grep 'fussy: must be applied after a reboot'
        "$AGENT" serve --config agent.conf &
        await_daemon
        agent request --class fussy --reboot-required --config-uuid "$(cat boot_id)" --wait
        kill %1 && wait %1
        """)
    assert site.json("alarms") == []


def test_a_repeat_runs_only_while_a_class_of_it_is_owed(site):
    with Daemon(site) as daemon:
        first = daemon.request("good", config_uuid=UUID, force=False)
        repeat = apply_call("good", config_uuid=UUID, force=False)
        repeat["args"]["config_dict"] = dict(reversed(repeat["args"]["config_dict"].items()))
        daemon.restart()
        result = daemon.result(repeat)
        assert (result["state"], result["run"], times_run(site, "good")) == ("applied", first["run"], 1)

        daemon.request("good", config_uuid=UUID, force=True)
        assert times_run(site, "good") == 2
        assert [daemon.request("fussy", config_uuid=UUID)["state"] for _ in range(2)] == ["failed"] * 2
        fix(site)
        assert [daemon.request("fussy", config_uuid=UUID)["state"] for _ in range(2)] == ["applied"] * 2
        assert times_run(site, "fussy") == 3

        (site.out / "fixed").unlink()
        daemon.request("fussy")
        assert daemon.request("fussy", config_uuid=UUID)["state"] == "failed"


def test_a_message_delivered_twice_runs_once(site):
    message = {**apply_call("fussy"), "_unique_id": "5f" * 16}
    with Daemon(site) as daemon:
        assert daemon.result(message) == daemon.restart().result(message)
        assert "asked for something else" in daemon.refusal({**message, **apply_call("good")})
    assert times_run(site, "fussy") == 1


def told(site):
    path = site.out / "told"
    return [json.loads(line) for line in path.read_text().splitlines(True) if line.endswith("\n")] \
        if path.exists() else []


def test_the_command_is_told_of_every_raise_and_clear_in_order(site):
    site.configure(alarms={"command": ["sh", "-c", f"until [ -e {site.out}/go ]; do sleep 0.01; done; "
                                                   f"cat >>{site.out}/told"]})
    with Daemon(site) as daemon:
        # The command hangs, and holds up nothing.
        daemon.request("good")
        daemon.request("fussy")
        daemon.request("fussy")
        (site.out / "go").touch()
        wait_until(lambda: len(told(site)) == 3)
    fix(site)
    site.apply("fussy")
    assert [(event["event"], event["alarm_id"], event["entity_instance_id"]) for event in told(site)] == \
        [(event, "250.001", "host=controller-0") for event in ("raise", "clear", "raise", "clear")]


def test_a_command_that_fails_changes_no_outcome_and_gets_the_last_word_later(site):
    site.configure(alarms={"command": ["sh", "-c", f"test -e {site.out}/up && cat >>{site.out}/told"]})
    assert "alarms.command was not told" in site.apply("good", "--config-uuid", UUID).stderr
    (site.out / "up").touch()
    with Daemon(site):
        wait_until(lambda: told(site))
    assert [event["event"] for event in told(site)] == ["clear"]
