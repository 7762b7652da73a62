"""Waves that are gated on health, and rollouts that are cancelled, rolled back or waived from the operator's seat."""

import contextlib
import json
import signal
import subprocess

import pytest

from support.fleet import payload_of
from support.site import DEADLINE, wait_until


def workers(fleet, count):
    """`good` and `bad` write their names to out/web. `well` counts its runs, and fails while out/ill exists.
    It passes once more with out/ailing, which then becomes out/ill."""
    fleet.empower()
    hosts = [fleet.make_host(f"worker-{number}") for number in range(count)]
    for host in hosts:
        out = host.site.out
        for word in ("good", "bad"):
            host.site.define(word, {"file": {"title": out / "web", "content": word}})
        host.site.define("well", {"exec": {"title": "probe", "command": (
            f"echo run >> {out}/well; test ! -e {out}/ill || {{ echo no pulse | tr a-z A-Z; exit 3; }}\n"
            f"test ! -e {out}/ailing || mv {out}/ailing {out}/ill")}})
    return fleet.join(*hosts)


def webs(hosts):
    return [(host.site.out / "web").read_text() for host in hosts]


def states(rows):
    return [row["state"] for row in rows.values()]


@contextlib.contextmanager
def running(fleet, *arguments):
    """A rollout in the background. `finish()` gives its exit status and its report."""
    command = [fleet.agent, "fanout", "--config", fleet.operator.config, "--json", "--timeout", "100", *arguments]
    with (fleet.folder / "stderr").open("w") as log, subprocess.Popen(command, stdout=subprocess.PIPE,
                                                                      stderr=log) as process:
        def finish():
            report = json.loads(process.communicate(timeout=DEADLINE)[0])
            return process.returncode, report, [row["state"] for row in report["hosts"]]
        process.finish = finish
        try:
            yield process
        finally:
            process.kill()


def test_a_wave_ends_only_when_its_hosts_stay_healthy(fleet):
    first, second = hosts = workers(fleet, 2)
    gated = ("--class", "count", "--batch", "1", "--health", "well")
    assert states(fleet.fanout(*gated, "--dry-run")) == ["planned"] * 2
    assert states(fleet.fanout(*gated, "--config-uuid", "one")) == ["applied"] * 2
    assert [(host.runs("well"), host.status()["config_applied"]) for host in hosts] == [(1, "one")] * 2

    assert states(fleet.fanout(*gated, "--soak", "1", "--host", "worker-1")) == ["applied"]
    assert second.runs("well") == 3

    (first.site.out / "ailing").touch()
    rows = fleet.fanout(*gated, "--soak", "20", status=1)
    row = rows["worker-0"]
    assert (states(rows), first.runs("well"), second.runs()) == (["unhealthy", "not sent"], 3, 2)
    assert "Exec[probe]" in row["reason"] and "NO PULSE" in row["output"] and not row["succeeded"]
    assert row["run"] == first.site.json("runs")[0]["run"]

    (second.site.out / "ill").touch()
    done = fleet.operator.run("fanout", *gated, "--max-failures", "1", status=1)
    assert "Last lines on worker-0, worker-1:" in done.stdout and "agent fleet --log worker-0 " in done.stdout
    assert "unhealthy: worker-0, worker-1" in done.stderr and "0 of 2 hosts applied" in done.stdout


@pytest.mark.once
def test_a_soak_that_is_not_seen_through_is_no_success(fleet):
    host, = workers(fleet, 1)
    gated = ("--class", "count", "--health", "well", "--soak", "1h", "--rollback-on-failure")
    with running(fleet, *gated) as rollout:
        wait_until(lambda: host.runs("well") == 1)
        rollout.send_signal(signal.SIGINT)
        status, report, found = rollout.finish()
    assert (status, found, report["hosts"][0]["rollback"]) == (1, ["unfinished"], None)

    # The host takes this check, and does not end it.
    row = fleet.fanout("--class", "count", "--health", "slow", "--timeout", "3", status=1)["worker-0"]
    (host.site.out / "go").touch()
    assert not row["succeeded"] and (row["state"] == "unhealthy" or not host.runs("slow"))


def test_a_failure_undoes_the_hosts_that_were_changed(fleet):
    hosts = workers(fleet, 3)
    fleet.fanout("--class", "good", "--config-uuid", "good")
    (hosts[1].site.out / "ill").touch()
    bad = ("--class", "bad", "--batch", "1", "--health", "well", "--rollback-on-failure")

    rows = fleet.fanout(*bad, status=1)
    assert states(rows) == ["rolled back", "unhealthy", "not sent"]
    assert [row["rollback"] and row["rollback"]["state"] for row in rows.values()] == ["rolled back"] * 2 + [None]
    assert not any(row["succeeded"] for row in rows.values()) and "Exec[probe]" in rows["worker-1"]["reason"]
    assert webs(hosts) == ["good"] * 3
    assert [host.status()["config_target"] for host in hosts] == ["good"] * 3

    assert states(fleet.fanout(*bad, "--max-failures", "1", status=1)) == ["applied", "unhealthy", "applied"]
    assert webs(hosts) == ["bad", "good", "bad"]


def test_a_rollback_goes_in_waves_from_the_last_host_changed(fleet):
    hosts = workers(fleet, 3)
    fleet.fanout("--class", "good")
    fleet.fanout("--class", "bad", "--config-uuid", "bad", "--host", "worker-1")
    fleet.fanout("--class", "bad", "--config-uuid", "bad", "--host", "worker-0,worker-1")
    (hosts[0].site.out / "web").write_text("by hand")

    assert list(fleet.states("--rollback", "bad", "--batch", "1", status=1).items()) == [
        ("worker-0", "refused"), ("worker-1", "not sent")]
    assert fleet.states("--rollback", "bad", "--host", "worker-0", "--force", "--health", "well") == {
        "worker-0": "rolled back"}
    assert (webs(hosts), hosts[0].runs("well")) == (["good", "bad", "good"], 1)
    assert fleet.states("--rollback", "bad") == {"worker-0": "not changed", "worker-1": "rolled back"}
    assert webs(hosts) == ["good"] * 3

    for arguments, complaint in [(("--rollback", "bda"), "no rollout 'bda'"), (("--cancel", "b"), "did you mean 'bad'"),
                                 (("--rollback", "bad", "--host", "worker-2"), "no host that was sent bad")]:
        assert complaint in fleet.operator.run("fanout", *arguments, status=1).stderr


@pytest.mark.once
def test_a_host_that_is_down_does_not_hold_up_a_rollback(fleet):
    up, down = hosts = workers(fleet, 2)
    fleet.fanout("--class", "good")
    fleet.fanout("--class", "bad", "--config-uuid", "bad", "--standing", "web")
    down.stop()
    rows = fleet.fanout("--rollback", "bad", "--batch", "1", "--timeout", "2", status=1)
    assert rows["worker-1"]["state"] == "missing" and rows["worker-0"]["state"] != "not sent"
    assert fleet.standing() == {}
    down.start()
    wait_until(lambda: webs(hosts) == ["good"] * 2 and not up.alarms() and not down.alarms())


def test_a_canary_that_was_down_drops_a_cancelled_rollout(fleet):
    _, down = workers(fleet, 2)
    down.stop()
    with running(fleet, "--class", "count", "--config-uuid", "old") as rollout:
        fleet.records("reports:worker-0", lambda report: report["config_applied"] == "old")
        rollout.send_signal(signal.SIGINT)
        assert rollout.finish()[0] == 1
    rows = fleet.fanout("--cancel", "old", "--timeout", "1")
    assert states(rows) == ["too late", "will drop"]

    down.start()
    assert fleet.states("--class", "other", "--host", "worker-1") == {"worker-1": "applied"}
    assert (down.runs(), down.alarms()) == (0, [])
    # The uuid may be used again, and then only --force repeats its work.
    again = ("--class", "count", "--config-uuid", "old", "--host", "worker-1")
    assert [states(fleet.fanout(*again, *more)) for more in ((), (), ("--force",))] == [
        ["applied"], ["already applied"], ["applied"]]
    assert down.runs() == 2


@pytest.mark.once
def test_a_cancel_tells_what_is_known_of_a_host_that_went_down(fleet):
    host, = workers(fleet, 1)
    requests = [fleet.request("worker-0", name, config_uuid=name) for name in ("slow", "count")]
    for request in requests:
        fleet.publish("requests", fleet.seal("request", request))
    wait_until(lambda: [item["state"] for item in fleet.listed()["worker-0"]["waiting"]] == ["running", "queued"])
    host.kill()
    (host.site.out / "go").touch()
    row = fleet.fanout("--cancel", "count", "--timeout", "1", status=1)["worker-0"]
    assert row["state"] == "missing" and "it had accepted the request" in row["reason"]
    assert fleet.states("--cancel", "slow", "--timeout", "1") == {"worker-0": "too late"}


@pytest.mark.once
def test_a_running_rollout_heeds_its_cancel_and_only_an_admin_cancels_anothers(fleet):
    first, second = workers(fleet, 2)
    junior = fleet.make_key("junior")
    fleet.trust(junior)
    with running(fleet, "--class", "slow", "--config-uuid", "one", "--batch", "1") as rollout:
        wait_until(lambda: first.runs("slow"))
        request = payload_of(fleet.records("requests", lambda sent: True)[-1])["id"]
        assert fleet.states("--cancel", request, "--key", junior, status=1) == {"worker-0": "refused"}
        done = fleet.operator.run("fanout", "--cancel", "one", "--timeout", "60")
        assert "Too late for worker-0" in done.stdout and "--rollback one" in done.stdout
        wait_until(lambda: "cancelled by operator" in (fleet.folder / "stderr").read_text())
        (first.site.out / "go").touch()
        status, report, found = rollout.finish()
    assert (status, found, second.runs("slow")) == (1, ["applied", "not sent"], 0)
    assert "cancelled by operator" in report["stopped"]


def test_a_class_is_waived_across_hosts(fleet):
    hosts = workers(fleet, 2)
    junior = fleet.make_key("junior")
    fleet.trust(junior)
    fleet.fanout("--class", "cuont", "--host", "worker-0", status=1)
    waive = ("--waive", "cuont", "--reason", "it's a \"typo\"; $(true)")

    done = fleet.operator.run("fanout", *waive, "--key", junior, status=1)
    assert "will refuse" in done.stderr and "refused: worker-0, worker-1" in done.stderr and hosts[0].alarms()
    rows = fleet.fanout(*waive)
    assert states(rows) == ["waived", "not owed"] and rows["worker-0"]["signer"].startswith("operator")
    assert not hosts[0].alarms() and waive[-1] in hosts[0].site.json("runs")[0]["reason"]
    assert "no host owed cuont" in fleet.operator.run("fanout", *waive, status=1).stderr


@pytest.mark.once
def test_options_that_do_not_go_together(site):
    for arguments, complaint in [
        ("--class a --soak 5m", "--soak needs --health"),
        ("--class a --health a;b", "not the name of a class"),
        ("--class a --health b --soak soon", "--soak takes a time"),
        ("--class a --standing s --health b", "--standing does not go with --health"),
        ("--class a --standing s --force", "--standing does not go with --force"),
        ("--class a --reason why", "--class does not go with --reason"),
        ("--class a --allow-plain-secrets", "--allow-plain-secrets needs --site"),
        ("--cancel u --host h", "--cancel does not go with --host"),
        ("--cancel u --cancel v", "one rollout at a time"),
        ("--cancel u --rollback u", "--cancel does not go with --rollback"),
        ("--rollback u --dry-run", "--rollback does not go with --dry-run"),
        ("--rollback u --class a", "--rollback does not go with --class"),
        ("--waive a", "go together"),
        ("--waive a --reason why --dry-run", "--waive does not go with --dry-run"),
    ]:
        assert complaint in site.run("fanout", *arguments.split(), status=64).stderr
