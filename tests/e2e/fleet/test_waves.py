"""Waves that are gated on health, and rollouts that are cancelled, rolled back or waived from the operator's seat."""

import contextlib
import json
import signal
import subprocess

import pytest

from support.fleet import payload_of
from support.site import DEADLINE, Site, wait_until
from support.stand_in import StandIn

pytestmark = pytest.mark.any_release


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


def checkout_of(fleet, host, name):
    """The host's classes, as a site of its own digest."""
    text = (host.site.hieradata / "global.yaml").read_text()
    return fleet.operator.write(f"{name}/hieradata/global.yaml", f"{text}name: {name}\n").parents[1]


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
    assert "To undo it: agent fanout --rollback " in done.stdout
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

    with running(fleet, "--class", "slow", "--rollback-on-failure", "--timeout", "1") as rollout:
        fleet.records("requests", lambda sent: sent.get("action") == "rollback")
        (host.site.out / "go").touch()
        status, report, found = rollout.finish()
    assert status == 1 and (found != ["rolled back"] or "its wave's timeout" in report["hosts"][0]["reason"])
    fleet.fanout("--class", "other")
    for name in ("go", "slow"):
        (host.site.out / name).unlink(missing_ok=True)

    # The host takes this check, and does not end it.
    row = fleet.fanout("--class", "count", "--health", "slow", "--timeout", "3", status=1)["worker-0"]
    (host.site.out / "go").touch()
    assert not row["succeeded"] and (row["state"] == "unhealthy" or not host.runs("slow"))


@pytest.mark.once
def test_a_rollout_that_another_admin_undoes_or_replaces_is_no_success(fleet):
    """Neither operator's settings have the other's key."""
    host, = workers(fleet, 1)
    fleet.operator.settings["broker"] = {"urls": [fleet.broker.url], "fleet": fleet.name}
    fleet.operator.configure(broker={"signing_key": fleet.key})
    bob = fleet.make_key("bob")
    fleet.empower(bob)
    bobs_desk = Site(fleet.folder / "bobs-desk", fleet.agent)
    bobs_desk.configure(broker={**fleet.settings, "signing_key": bob})
    gated = ("--class", "good", "--health", "well", "--rollback-on-failure")

    with running(fleet, *gated, "--soak", "1h", "--config-uuid", "one") as rollout:
        wait_until(lambda: host.runs("well"))
        bobs_desk.run("fanout", "--rollback", "one")
        status, report, found = rollout.finish()
    assert (status, found) == (1, ["rolled back"]) and report["hosts"][0]["reason"].startswith("by bob")

    # The check waits for the run that takes the host off the site.
    ours, theirs = (checkout_of(fleet, host, name) for name in ("ours", "theirs"))
    with running(fleet, "--site", ours, "--class", "slow", *gated[2:]) as rollout:
        wait_until(lambda: host.runs("slow"))
        with running(fleet, "--site", theirs, "--class", "bad", "--config-uuid", "two", "--key", bob) as other:
            wait_until(lambda: fleet.listed()["worker-0"]["waiting_count"] == 2)
            (host.site.out / "go").touch()
            assert other.finish()[0] == 0
        status, report, found = rollout.finish()
    assert (status, found, webs([host])) == (1, ["unfinished"], ["bad"])
    assert "off the site" in report["hosts"][0]["reason"]
    assert "was sent by the key" in fleet.operator.run("fanout", "--rollback", "two", status=1).stderr


@pytest.mark.once
def test_a_host_is_not_called_unhealthy_for_the_brokers_absence(fleet, cable):
    host, = workers(fleet, 1)
    fleet.operator.configure(broker={"urls": [cable.url]})
    with running(fleet, "--class", "count", "--health", "slow", "--timeout", "1") as rollout:
        wait_until(lambda: host.runs("slow") or rollout.poll() is not None)
        cable.close()
        status, report, found = rollout.finish()
    (host.site.out / "go").touch()
    # On a slow machine the time may be up before the link is lost.
    if "was lost" in (fleet.folder / "stderr").read_text():
        assert found == ["unfinished"] and "its health is not proven" in report["hosts"][0]["reason"]
    assert status == 1


@pytest.mark.once
def test_what_fails_its_health_check_does_not_wait_for_a_host_that_is_down(fleet):
    sick, down = workers(fleet, 2)
    (sick.site.out / "ill").touch()
    down.stop()
    # The wave waits for all of its time, so a long one is kept for a slow machine.
    for timeout in ("1", "20"):
        rows = fleet.fanout("--class", "count", "--health", "well", "--config-uuid", timeout, "--timeout", timeout,
                            status=1)
        if rows["worker-0"]["state"] == "unhealthy":
            break
    assert states(rows) == ["unhealthy", "missing"] and "is cancelled" in rows["worker-1"]["reason"]
    down.start()
    assert fleet.states("--class", "other", "--host", "worker-1") == {"worker-1": "applied"}
    assert timeout not in [record["config_uuid"] for record in down.site.json("runs")]


@pytest.mark.once
def test_a_host_that_is_too_old_or_names_another_site_has_not_applied(fleet):
    fleet.empower()
    old, astray = StandIn(fleet, "old"), StandIn(fleet, "astray", level=2)
    checkout = fleet.operator.write("checkout/modules/web/manifests/init.pp", "class web {}").parents[3]
    with running(fleet, "--site", checkout, "--class", "web") as rollout:
        request = payload_of(fleet.records("requests", lambda sent: True)[-1])["id"]
        old.report(result={"request": request, "state": "applied"})
        astray.report(result={"request": request, "state": "applied", "site": "0" * 64})
        status, report, found = rollout.finish()
    assert (status, found) == (1, ["failed"] * 2)
    assert all("not on the site that was sent" in row["reason"] for row in report["hosts"])
    assert "the agent on old is too old" in (fleet.folder / "stderr").read_text()


@pytest.mark.once
def test_a_rollback_and_a_waiver_are_cancelled_by_their_ids(fleet):
    host, = workers(fleet, 1)
    fleet.fanout("--class", "bad", "--config-uuid", "bad")
    fleet.fanout("--class", "cuont", status=1)
    host.stop()
    with contextlib.ExitStack() as stack:
        commands = []
        for order in [("--rollback", "bad", "--force"), ("--waive", "cuont", "--reason", "a slip")]:
            commands.append(stack.enter_context(running(fleet, *order)))
            request = payload_of(fleet.records("requests", lambda sent, action=order[0][2:]:
                                               sent.get("action") == action)[-1])["id"]
            commands.append(stack.enter_context(running(fleet, "--cancel", request)))
            fleet.records("requests", lambda sent, subject=request: subject in sent.get("subjects", ()))
        host.start()
        ends = [command.finish() for command in commands]
    assert [(status, found) for status, _, found in ends[1::2]] == [(0, ["cancelled"])] * 2
    assert [status for status, _, _ in ends[::2]] == [1, 1]
    assert webs([host]) == ["bad"] and "cuont" in host.alarms()[0]["reason_text"]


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
    rows = fleet.fanout(*waive, "--batch", "1")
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
