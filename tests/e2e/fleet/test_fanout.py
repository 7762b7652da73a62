"""Rollouts to real agents over a real broker."""

import os
import pty
import re
import signal
import subprocess

import pytest

from support.site import wait_until


def workers(fleet, count):
    return fleet.join(*(fleet.make_host(f"worker-{number}") for number in range(count)))


def test_targets_exactly_the_hosts_that_match(fleet):
    hosts = fleet.join(fleet.make_host("controller-0", ["controller", "worker"], ["zone=a"]),
                       fleet.make_host("worker-2", labels=["zone=a", "disk=ssd"]),
                       fleet.make_host("worker-10", labels=["zone=b"]),
                       fleet.make_host("bare", personalities=[]))

    for target, names in [("", "bare controller-0 worker-2 worker-10"),
                          ("--personality controller", "controller-0"),
                          ("--selector zone=a --selector disk=ssd", "worker-2"),
                          ("--personality worker --selector zone!=a", "worker-10"),
                          ("--host worker-2,bare", "bare worker-2")]:
        assert list(fleet.states("--class", "count", *target.split()).items()) == [
            (name, "applied") for name in names.split()]
    assert [host.runs() for host in hosts] == [2, 3, 2, 2]

    done = fleet.operator.run("fanout", "--class", "count", "--personality", "storage", status=1)
    assert "no host matches (personality storage)" in done.stderr
    assert list(fleet.operator.json("fleet", "--selector", "zone=b")["hosts"][0].items())[0] == ("host", "worker-10")


def test_one_failure_fails_the_rollout_and_shows_in_the_fleet(fleet):
    good, bad = workers(fleet, 2)
    (bad.site.out / "broken").touch()

    done = fleet.operator.run("fanout", "--class", "picky", "--config-uuid", "config-1", status=1)
    rows = {line.split()[0]: line for line in done.stdout.splitlines() if line.startswith("worker-")}
    assert rows["worker-0"].split() == ["worker-0", "applied", "1"]
    assert rows["worker-1"].split()[1] == "failed" and "Exec[look]" in rows["worker-1"]
    assert "1 of 2 hosts applied config-1" in done.stdout and "failed: worker-1" in done.stderr

    listed = fleet.listed()
    assert [(host["config_target"], host["config_applied"], host["alarm"]) for host in listed.values()] == [
        ("config-1", "config-1", "clear"), ("config-1", None, "raised")]
    assert "picky" in listed["worker-1"]["alarm_reason"]
    table = fleet.operator.run("fleet").stdout.splitlines()
    assert table[0].split()[:6] == ["HOST", "TARGET", "APPLIED", "ALARM", "LAST", "CONTACT"]
    assert table[2].split()[:4] == ["worker-1", "config-1", "-", "raised"]

    (bad.site.out / "broken").unlink()
    assert fleet.states("--class", "picky", "--config-uuid", "config-1") == {
        "worker-0": "already applied", "worker-1": "applied"}
    assert good.runs() == 1 and not bad.alarms()


@pytest.mark.once
def test_a_scale_up_runs_only_on_the_new_hosts_and_names_those_that_are_missing(fleet):
    masters = fleet.join(fleet.make_host("master-0", ["controller"]), fleet.make_host("master-1", ["controller"]))
    assert set(fleet.states("--class", "count", "--config-uuid", "config-1").values()) == {"applied"}
    masters[1].stop()
    up, down = workers(fleet, 2)
    down.stop()

    assert fleet.states("--class", "count", "--config-uuid", "config-1", "--host", "master-0,worker-0") == {
        "master-0": "already applied", "worker-0": "applied"}
    # One host must answer within this time, on a busy machine too.
    done = fleet.operator.run("fanout", "--class", "count", "--config-uuid", "config-1", "--timeout", "5",
                              "--host", "master-1,worker-0,worker-1,ghost", status=1)
    assert "missing: master-1, worker-1, ghost" in done.stderr
    assert [host.runs() for host in (*masters, up, down)] == [1, 1, 1, 0]

    # The same uuid for other classes is other work.
    assert fleet.states("--class", "other", "--config-uuid", "config-1", "--host", "worker-0") == {
        "worker-0": "applied"}


def test_a_return_to_an_earlier_config_is_applied(fleet):
    host = fleet.add("worker-0")
    for config_uuid in ("first", "second", "first"):
        assert fleet.states("--class", "count", "--config-uuid", config_uuid) == {"worker-0": "applied"}
    assert fleet.states("--class", "count", "--config-uuid", "first", "--personality", "worker") == {
        "worker-0": "already applied"}
    assert (host.runs(), host.status()["config_applied"]) == (3, "first")

    # The config that it is to go back from still waits in the broker.
    host.stop()
    fleet.publish("requests", fleet.seal("request", fleet.request("worker-0", "count", config_uuid="second")))
    row = fleet.fanout("--class", "count", "--config-uuid", "first", "--timeout", "1", status=1)["worker-0"]
    assert row["state"] == "missing" and row["reason"].endswith("the request waits for it")
    host.start()
    wait_until(lambda: host.runs() == 5 and not host.alarms())
    assert host.status()["config_applied"] == "first"


def test_what_was_rolled_back_and_waived_is_not_taken_for_applied(fleet):
    host = fleet.make_host("worker-0")
    host.site.define("motd", {"file": {"title": host.site.out / "motd", "content": "text"}})
    fleet.join(host)
    fleet.fanout("--class", "motd", "--config-uuid", "first")
    host.site.run("rollback")
    host.site.run("alarms", "--waive", "motd", "--reason", "later")
    fleet.records("reports:worker-0", lambda told: told["config_target"] and not (told["alarm"] or told["work"]))
    assert fleet.states("--class", "motd", "--config-uuid", "first") == {"worker-0": "applied"}
    assert (host.site.out / "motd").exists()


@pytest.mark.once
def test_another_personality_reads_other_data_and_is_other_work(fleet):
    host = fleet.add("both", ["controller", "worker"])
    for personality in ("controller", "worker"):
        assert fleet.states("--class", "count", "--config-uuid", "1", "--personality", personality) == {
            "both": "applied"}
    assert fleet.states("--class", "count", "--config-uuid", "1", "--personality", "worker") == {
        "both": "already applied"}
    assert host.runs() == 2


def test_a_host_that_is_still_out_of_date_says_so(fleet):
    host = fleet.make_host("worker-0")
    host.site.define("held", {"file": {"title": host.site.out / "held", "content": "text", "noop": True}})
    fleet.join(host)
    fleet.fanout("--class", "count", "--config-uuid", "first")
    row = fleet.fanout("--class", "count", "--config-uuid", "first", "--reboot-required")["worker-0"]
    assert row["state"] == "applied" and "count: must be applied after a reboot" in row["reason"]
    row = fleet.fanout("--class", "held", status=1)["worker-0"]
    assert row["state"] == "failed" and "noop" in row["reason"]


@pytest.mark.once
def test_waves_stop_on_trouble(fleet):
    hosts = workers(fleet, 6)
    for host in (hosts[1], hosts[2]):
        (host.site.out / "broken").touch()

    def rollout(*options):
        return list(fleet.states("--class", "picky", "--batch", "2", *options, status=1).values())
    assert rollout() == ["applied", "failed"] + ["not sent"] * 4
    assert rollout("--max-failures", "1") == ["applied", "failed", "failed", "applied", "not sent", "not sent"]
    assert rollout("--max-failures", "2") == ["applied", "failed", "failed", "applied", "applied", "applied"]
    assert [host.runs() for host in hosts] == [3, 3, 2, 2, 1, 1]


@pytest.mark.once
def test_a_wave_waits_for_the_one_before_and_an_interrupt_tells_the_truth(fleet):
    first, second = workers(fleet, 2)
    terminal, other_end = pty.openpty()
    table = fleet.folder / "table"
    with table.open("w") as output, subprocess.Popen(
            [fleet.agent, "fanout", "--config", fleet.operator.config, "--class", "slow", "--batch", "1", "--timeout",
             "60"], stdout=output, stderr=other_end, env={"TERM": "xterm"}) as command:
        # With that end closed, a read fails once the command has gone.
        os.close(other_end)
        shown = b""
        while not re.search(b"0 of 2 done, 0 failed, 1 at work, [^;]*; waiting for worker-0", shown):
            shown += os.read(terminal, 4096)
        command.send_signal(signal.SIGINT)
    os.close(terminal)
    rows = [line.split()[:3] for line in table.read_text().splitlines()]
    (first.site.out / "go").touch()
    assert command.returncode == 1
    assert ["worker-0", "unfinished", "-"] in rows and ["worker-1", "not", "sent"] in rows
    assert second.status()["config_target"] is None


def test_a_dry_run_gathers_plans_and_changes_nothing(fleet):
    hosts = [fleet.make_host(f"worker-{number}") for number in range(2)]
    for host in hosts:
        host.site.define("motd", {"file": {"title": host.site.out / "motd", "content": "new text\n"}})
    (hosts[0].site.out / "motd").write_text("old text\n")
    (hosts[1].site.out / "motd").write_text("new text\n")
    fleet.join(*hosts)

    rows = fleet.fanout("--class", "motd", "--dry-run")
    assert [row["state"] for row in rows.values()] == ["planned", "planned"]
    assert "-old text\n+new text" in rows["worker-0"]["plan"] and "new text" not in rows["worker-1"]["plan"]
    assert "Plan of worker-0:" in fleet.operator.run("fanout", "--class", "motd", "--dry-run").stdout
    assert set(fleet.states("--class", "absent", "--dry-run", status=1).values()) == {"failed"}
    assert (hosts[0].site.out / "motd").read_text() == "old text\n"
    assert [(host.alarms(), host.status()["config_target"]) for host in hosts] == [([], None)] * 2


def test_a_standing_request_finds_hosts_that_are_labelled_or_join_later(fleet):
    early = fleet.add("early")
    assert fleet.states("--class", "other") == {"early": "applied"}
    standing = ["fanout", "--class", "count", "--selector", "pool=gpu", "--standing", "gpu"]
    assert "not in trusted_keys" in fleet.operator.run(*standing, "--key", fleet.make_key("stray"), status=1).stderr
    done = fleet.operator.run(*standing)
    assert "matches no host" in done.stderr
    assert fleet.standing()["gpu"]["status"] == "matches no host"
    assert "matches no host" in fleet.operator.run("fleet").stdout

    def relabel(*labels):
        early.site.configure(host={"labels": list(labels)})
        early.reload()
        wait_until(lambda: fleet.listed()["early"]["labels"] == list(labels))
        early.settle()
    relabel("pool=gpu")
    late = fleet.add("late", labels=["pool=gpu"])
    wait_until(lambda: fleet.standing()["gpu"]["status"] == "applied on 2 of 2")
    assert (late.runs(), late.runs("other")) == (1, 0)

    late.restart().settle()
    relabel("pool=cpu")
    relabel("pool=gpu")
    wait_until(lambda: early.runs() == 2)

    fleet.operator.run("fanout", "--withdraw", "gpu")
    assert fleet.standing() == {}
    last = fleet.add("last", labels=["pool=gpu"])
    last.settle()
    assert set(fleet.states("--class", "other", "--standing", "gpu", "--host", "last").values()) == {"applied"}
    assert [host.runs() for host in (early, late, last)] == [2, 1, 0]
    assert "gpv" in fleet.operator.run("fanout", "--withdraw", "gpv", status=1).stderr


@pytest.mark.once
def test_a_host_relabelled_while_down_says_that_it_did_not_apply(fleet):
    host = fleet.add("worker-0", labels=["zone=a"])
    fleet.publish("requests", fleet.seal("request", fleet.request(
        "worker-0", "count", target={"personalities": [], "hosts": [], "selectors": ["zone=b"]})))
    fleet.records("reports:worker-0", lambda report: report.get("result", {}).get("state") == "ignored")
    assert host.runs() == 0


@pytest.mark.once
def test_a_small_fleet_applies_once_each(fleet):
    hosts = workers(fleet, 20)
    assert list(fleet.states("--class", "count").values()) == ["applied"] * 20
    assert [host.runs() for host in hosts] == [1] * 20


@pytest.mark.parametrize("arguments, complaint", [
    ([], "name a class"),
    (["--class", "a;b"], "not the name of a class"),
    (["--class", "a", "--selector", "zone"], "neither key=value"),
    (["--class", "a", "--selector", "zone==a"], "neither key=value"),
    (["--class", "a", "--host", ""], "--host is empty"),
    (["--class", "a", "--batch", "0"], "--batch takes"),
    (["--class", "a", "--expires", "31d"], "30 days at most"),
    (["--class", "a", "--standing", "a b"], "--standing takes"),
    (["--class", "a", "--standing", "a", "--batch", "2"], "does not go with"),
    (["--class", "a", "--withdraw", "a"], "does not go with"),
])
def test_wrong_usage(site, arguments, complaint):
    assert complaint in site.run("fanout", *arguments, status=64).stderr
