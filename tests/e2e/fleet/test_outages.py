"""Nothing is lost, and nothing runs twice, whatever goes away for a while."""

import concurrent.futures
import os
import signal
import socket
import time

import pytest

from support import sysinv
from support.broker import PASSWORD, START_SECONDS, USER, free_port
from support.daemon import Daemon, process_status
from support.site import DEADLINE, Site, run, wait_until

pytestmark = pytest.mark.once


@pytest.fixture
def background():
    with concurrent.futures.ThreadPoolExecutor() as pool:
        yield pool.submit


def test_an_offline_host_catches_up_in_order(fleet):
    host = fleet.add("worker-0")
    host.kill()
    for name in ("count", "other"):
        fleet.publish("requests", fleet.seal("request", fleet.request("worker-0", name, config_uuid=name)))
    row = fleet.fanout("--class", "count", "--config-uuid", "last", "--timeout", "1", status=1)["worker-0"]
    assert row["state"] == "missing" and "last contact 20" in row["reason"]

    host.start()
    wait_until(lambda: fleet.listed()["worker-0"]["config_applied"] == "last")
    assert [record["config_uuid"] for record in reversed(host.site.json("runs"))] == ["count", "other", "last"]


def test_a_named_host_may_join_while_it_is_waited_for(fleet, background):
    fleet.add("first")
    rollout = background(fleet.states, "--class", "count", "--host", "first,second")
    wait_until(fleet.hosts["first"].runs)
    fleet.make_host("second").start()
    assert rollout.result() == {"first": "applied", "second": "applied"}


def test_a_killed_agent_reports_the_run_as_failed_and_finishes_its_queue(fleet, background):
    host = fleet.add("worker-0")
    cut_short = background(fleet.states, "--class", "slow", status=1)
    wait_until(lambda: host.runs("slow"))
    queued = background(fleet.states, "--class", "count", "--config-uuid", "second")
    wait_until(lambda: host.status()["config_target"] == "second")
    host.kill()
    host.start()
    assert (cut_short.result(), queued.result()) == ({"worker-0": "failed"}, {"worker-0": "applied"})
    assert (host.runs("slow"), host.runs()) == (1, 1)


def test_a_long_step_keeps_the_connection_and_a_cut_link_loses_no_report(fleet, cable, background):
    host = fleet.add("worker-0", urls=[cable.url], heartbeat_seconds=2)
    rollout = background(fleet.states, "--class", "slow")
    wait_until(lambda: host.runs("slow"))
    connections = cable.connections
    time.sleep(6.5)
    assert cable.connections == connections and not host.waiting()

    cable.is_cut = True
    (host.site.out / "go").touch()
    host.waits_for("broker")
    during = background(fleet.states, "--class", "count")
    assert not rollout.done()
    cable.is_cut = False
    assert rollout.result() == during.result() == {"worker-0": "applied"}
    assert (host.runs("slow"), host.runs()) == (1, 1)


def test_a_host_pauses_when_every_address_lets_it_in_and_then_fails(fleet, broker, cable):
    with broker.connect() as connection:
        connection.channel().queue_declare(f"{fleet.name}:requests", durable=True)
    host = fleet.make_host("worker-0", urls=[cable.url, f"{cable.url}%2F"])
    looks = [(time.monotonic(), 0)]

    def has_begun_fourth_round():
        looks.append((time.monotonic(), cable.connections))
        return cable.connections > 6
    host.start()
    wait_until(has_begun_fourth_round)
    now, before_sixth = time.monotonic(), max(moment for moment, connections in looks if connections < 6)
    # The third pause takes 0.4 s or more, and lies within that span, which a slow machine only widens.
    # But a connection that lasts for 10 s starts the count anew.
    assert now - before_sixth > 0.39 or now - looks[0][0] > 10
    host.waits_for("broker", "PRECONDITION_FAILED")


def test_a_broker_restart_loses_nothing(fleet, broker, background):
    busy, down = fleet.join(fleet.make_host("busy"), fleet.make_host("down"))
    fleet.operator.run("fanout", "--class", "other", "--standing", "late", "--host", "late", "--timeout", "1", status=1)
    (down.site.out / "go").touch()
    down.stop()

    # One report is in the conductor's queue, which the restart empties, and one request is in the host's.
    starlingx = sysinv.make_host(Site(fleet.folder / "starlingx", fleet.agent), amqp=broker.url)
    fleet.hosts["starlingx"] = starlingx
    starlingx.start().settle()
    with sysinv.AmqpConductor(broker) as conductor:
        conductor.listen()
        conductor.cast(sysinv.captured("amqp-bare-v1")[0]["body"])
        unanswered = conductor.report(answer=False)
        starlingx.stop()
        conductor.cast(sysinv.captured("amqp-stx7-apply")[0]["body"])

    rollout = background(fleet.states, "--class", "slow", "--timeout", "5m", timeout=START_SECONDS + DEADLINE)
    wait_until(lambda: busy.runs("slow"))
    broker.stop(signal.SIGKILL)
    try:
        (busy.site.out / "go").touch()
        wait_until(lambda: not busy.alarms())
        down.start().waits_for("broker", "cannot connect")
        assert "cannot reach the broker" in fleet.operator.run("fleet", status=1).stderr
    finally:
        broker.start()
    assert rollout.result() == {"busy": "applied", "down": "applied"}
    late = fleet.add("late")
    wait_until(lambda: late.runs("other"))
    assert [host.runs("slow") for host in (busy, down, late)] == [1, 1, 0]

    with sysinv.AmqpConductor(broker) as conductor:
        conductor.listen()
        starlingx.start().logs("applied in run 2")
        assert conductor.report()["args"] == unanswered["args"]
        assert conductor.report()["args"] == sysinv.unwrap(sysinv.captured("amqp-stx7-apply")[1]["body"])["args"]
    assert starlingx.runs() == 2


@pytest.mark.parametrize("later_records", [0, 9])
def test_hosts_find_their_place_on_a_broker_that_has_lost_its_data(fleet, broker, later_records):
    host = fleet.add("worker-0")
    for _ in range(3):
        fleet.fanout("--class", "count")
    request = fleet.seal("request", fleet.request("worker-0", "other"))
    messenger = host.child("agent-messenger")
    os.kill(messenger, signal.SIGSTOP)
    with broker.connect() as connection:
        channel = connection.channel()
        for stream in ("requests", "hosts", "reports:worker-0"):
            channel.queue_delete(f"{fleet.name}:{stream}")
        channel.queue_declare(f"{fleet.name}:requests", durable=True, arguments={
            "x-queue-type": "stream", "x-max-age": "31D", "x-stream-max-segment-size-bytes": 8 << 20})
    for body in [request] + [b""] * later_records:
        fleet.publish("requests", body)
    os.kill(messenger, signal.SIGKILL)

    wait_until(lambda: host.runs("other") and "worker-0" in fleet.listed())
    assert fleet.states("--class", "count") == {"worker-0": "applied"}


def test_an_agent_says_what_it_waits_for_and_recovers_by_itself(fleet, broker, folder):
    keys, password = folder / "own-keys", folder / "password"
    keys.mkdir()
    host = fleet.make_host("worker-0", urls=[f"amqp://{USER}@127.0.0.1:{broker.port}"], password_file=password,
                           trusted_keys=keys)
    machine_key = host.site.write("state/machine.key", "damaged\n", 0o600)
    machine_key.parent.chmod(0o700)
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(folder / "notify"))
        systemd.settimeout(60)
        host.env["NOTIFY_SOCKET"] = str(folder / "notify")
        host.start()
        since = host.waits_for("trust", "holds no public key")["since"]
        while f"waiting for trust since {since}".encode() not in systemd.recv(4096):
            pass
    host.waits_for("identity", "machine.key")
    assert f"trust since {since}" in host.site.run("status", status=None).stdout

    machine_key.unlink()
    host.waits_for("broker", "no credentials in password_file")
    password.write_text("wrong-password\n")
    host.waits_for("broker", "ACCESS_REFUSED")
    password.write_bytes(f"\ufeff{PASSWORD}\r\n".encode())
    wait_until(lambda: "waiting for trust" in (fleet.listed().get("worker-0", {}).get("trouble") or ""))
    assert "waiting for trust" in fleet.fanout("--class", "count", "--timeout", "1", status=1)["worker-0"]["reason"]
    assert host.waiting()["trust"]["since"] == since

    fleet.trust(fleet.key, keys)
    wait_until(lambda: host.runs() == 1 and not host.waiting())
    assert PASSWORD not in host.output() and "wrong-password" not in host.output()


def test_a_starting_agent_reports_what_was_applied_by_hand(fleet):
    host = fleet.make_host("worker-0")
    host.site.apply("count", "--config-uuid", "by-hand")
    fleet.join(host)
    assert fleet.listed()["worker-0"]["config_applied"] == "by-hand"


def test_a_host_that_has_long_been_quiet_is_called_silent(fleet):
    host = fleet.add("worker-0")
    host.stop()
    assert not fleet.listed()["worker-0"]["silent"]
    report = {"instance": fleet.instance("worker-0"), "sent_ms": int(time.time() * 1000) - 200_000,
              "interval_seconds": 60}
    for _ in range(2):
        fleet.publish("reports:worker-0", fleet.seal("report", report, key=host.site.root / "state/machine.key"))
    assert "SILENT" in fleet.operator.run("fleet").stdout


@pytest.mark.root
def test_the_messenger_has_no_privilege(fleet):
    status = process_status(fleet.add("worker-0").child("agent-messenger"))
    assert "0" not in status["Uid"].split() and int(status["CapEff"], 16) == 0
    assert (status["Seccomp"], status["NoNewPrivs"]) == ("2", "1")


def test_without_a_broker_there_is_no_messenger(site, agent):
    assert not any(name in run("ldd", agent).stdout for name in ("rabbitmq", "zmq", "msgpack", "libssl"))
    with Daemon(site) as daemon:
        assert daemon.child("agent-messenger") is None and daemon.status()["waiting"] == []
        assert not (site.root / "state/machine.key").exists()
        assert "no broker is configured" in site.run("fleet", status=1).stderr

        site.configure(broker={"urls": [f"amqp://user:{PASSWORD}@127.0.0.1:{free_port()}"]})
        daemon.reload()
        site.define("a", {"exec": {"title": "a", "command": "true"}})
        assert daemon.request("a")["state"] == "applied"
        assert {wait["for"] for wait in daemon.status()["waiting"]} == {"broker", "trust"}
        assert PASSWORD not in daemon.output() + str(daemon.status())
