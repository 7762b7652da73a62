"""`agent fleet`: how each host stands and what it has logged, read without a login to it."""

import base64
import json
import time

import pytest
from nacl.public import SealedBox
from nacl.signing import SigningKey

from support.fleet import payload_of
from support.site import wait_until
from support.stand_in import StandIn

pytestmark = pytest.mark.any_release

MIB = 1024 * 1024


def row(fleet, name, **expected):
    """Waits until the host's row has these fields."""
    def found():
        listed = fleet.listed().get(name, {})
        return listed if all(listed.get(field) == value for field, value in expected.items()) else None
    return wait_until(found, f"{name} to show {expected}")


def waiting(listed):
    return [(item["config_uuid"], item["state"]) for item in listed["waiting"]]


def text_of(fleet):
    """The lines, and all of their words on one."""
    lines = fleet.operator.run("fleet").stdout.splitlines()
    assert max(map(len, lines)) <= 80, "\n".join(lines)
    return lines, " ".join(" ".join(lines).split())


def send(fleet, name, *classes, key=None, **changes):
    request = fleet.request(name, *classes, **changes)
    fleet.publish("requests", fleet.seal("request", request, key))
    return request


def reports_until(fleet, name, request, is_last=lambda result: result["state"] != "queued"):
    def is_it(report):
        return report.get("result", {}).get("request") == request["id"] and is_last(report["result"])
    return fleet.records(f"reports:{name}", is_it)


def unseal(key, box):
    signer = SigningKey(base64.b64decode(key.read_text().split()[2]))
    return SealedBox(signer.to_curve25519_private_key()).decrypt(base64.b64decode(box)).decode()


def test_a_row_shows_the_site_the_signer_drift_and_health(fleet):
    fleet.empower()
    host = fleet.make_host("worker-0")
    host.site.configure(drift={"watch": True})
    motd = host.site.out / "motd"
    host.site.define("motd", {"file": {"title": motd, "content": "hello"}})
    checkout = fleet.operator.write("checkout/hieradata/global.yaml",
                                    (host.site.hieradata / "global.yaml").read_bytes()).parents[1]
    fleet.join(host)
    row(fleet, "worker-0", site=None, signer=None, drift=[], waiting=[], alarm="clear")

    fleet.fanout("--site", checkout, "--class", "motd")
    assert f"File[{motd}]" in host.site.run("profile").stdout
    digest = host.status()["site"]
    signer = row(fleet, "worker-0", site=digest, drift_count=0, waiting=[])["signer"]
    assert signer.startswith("operator (") and host.status()["signer"] == signer
    for command in ("status", "runs", "log"):
        assert signer in host.site.run(command).stdout

    motd.write_text("changed")
    assert str(motd) in row(fleet, "worker-0", drift=[str(motd)], alarm="raised")["alarm_reason"]
    lines, words = text_of(fleet)
    cells = lines[1].split()
    assert (cells[0], cells[3], cells[-3:]) == ("worker-0", "raised", [digest[:12], "1", "0"])
    assert str(motd) in words.replace(" ", "") and f"{signer}: worker-0" in words

    assert fleet.fanout("--class", "motd")["worker-0"]["drift"] == [] and not host.alarms()
    motd.write_text("changed again")
    row(fleet, "worker-0", drift=[str(motd)], alarm="raised")

    (host.site.out / "broken").touch()
    reports_until(fleet, "worker-0", send(fleet, "worker-0", "picky", action="check"))
    assert "Exec[look]" in fleet.listed()["worker-0"]["unhealthy"]
    assert "worker-0: unhealthy:" in text_of(fleet)[1]
    host.site.apply("motd")
    row(fleet, "worker-0", drift=[], alarm="clear", unhealthy=None, signer=None, site=digest)


def test_requests_wait_on_the_broker_and_in_the_queue(fleet):
    host = fleet.add("worker-0")
    stranger = fleet.make_key("stranger")
    fleet.trust(stranger)
    done = send(fleet, "worker-0", "other", config_uuid="done")
    row(fleet, "worker-0", config_applied="done", waiting=[])
    host.kill()

    send(fleet, "worker-0", "slow", config_uuid="first")
    cancelled, second = (send(fleet, "worker-0", "count", config_uuid=name) for name in ("cancelled", "second"))
    send(fleet, "worker-0", "count", config_uuid="expired", issued_ms=1000, expires_ms=2000)
    send(fleet, "worker-0", "count", config_uuid="elsewhere", addressees={"worker-0": "another-instance"})
    send(fleet, "worker-0", action="cancel", subjects=[cancelled["id"]], addressees={})
    send(fleet, "worker-0", action="cancel", subjects=[second["id"]], addressees={}, key=stranger)
    for replayed in (done, second):
        fleet.publish("requests", fleet.seal("request", replayed))
    assert waiting(fleet.listed()["worker-0"]) == [("first", "sent"), ("second", "sent")]
    fleet.empower()
    [as_stranger] = fleet.operator.json("fleet", "--key", stranger)["hosts"]
    assert waiting(as_stranger) == [("first", "sent"), ("second", "sent")]
    lines, words = text_of(fleet)
    assert lines[1].split()[-1] == "2" and "worker-0: to do: apply first (sent), apply second (sent)" in words

    host.start()
    try:
        wait_until(lambda: waiting(fleet.listed()["worker-0"]) == [("first", "running"), ("second", "queued")])
    finally:
        (host.site.out / "go").touch()
    row(fleet, "worker-0", config_applied="second", waiting=[], waiting_count=0)

    # Its refusal quotes the name, and must still fit a report.
    reports_until(fleet, "worker-0", send(fleet, "worker-0", "!" * 300_000))


@pytest.mark.once
def test_the_table_does_not_read_the_requests_that_every_host_is_long_past(fleet):
    host = StandIn(fleet, "worker-0", level=2)
    stranger = fleet.make_key("stranger")
    send(fleet, "worker-0", "count", key=stranger)
    with fleet.broker.connect() as connection:
        channel = connection.channel()
        for _ in range(1100):
            channel.basic_publish("", f"{fleet.name}:requests", b"")
        channel.queue_declare(f"{fleet.name}:requests", passive=True)
    send(fleet, "worker-0", "count", config_uuid="new")

    for next_offset, is_read in [(0, True), (1100, False)]:
        host.report(next_offset=next_offset)
        listed = fleet.listed()["worker-0"]
        assert (waiting(listed), listed["waiting_unverified"]) == ([("new", "sent")], is_read)
        assert ("worker-0: not counted: 1 unread request" in text_of(fleet)[1]) == is_read


def test_an_admin_reads_last_lines_and_logs_and_the_broker_does_not(fleet):
    fleet.empower()
    trusted = fleet.make_key("trusted")
    fleet.trust(trusted)
    host = fleet.make_host("worker-0")
    host.site.define("loud", {"exec": {"title": "shout", "command": r"seq -f 'line-%g.' 30; printf 'a\033[2Jb\n'; "
                                       "echo the end; exit 3"}})
    fleet.join(host)

    def log(*arguments, **options):
        return fleet.operator.run("fleet", "--log", "worker-0", *arguments, **options)
    assert "no run yet" in log(status=1).stderr

    result = payload_of(reports_until(fleet, "worker-0", send(fleet, "worker-0", "loud"))[-1])["result"]
    last_lines = unseal(fleet.key, result["sealed"]).splitlines()
    assert last_lines[0].startswith("Exec[shout]") and last_lines[-3:] == ["line-30.", "a\033[2Jb", "the end"]
    result = payload_of(reports_until(fleet, "worker-0", send(fleet, "worker-0", "loud", key=trusted))[-1])["result"]
    assert result["state"] == "failed" and "sealed" not in result

    printed = log("1").stdout
    assert printed == host.site.run("log", "1").stdout and "line-30." in printed and "\033" not in printed
    assert "no run 9" in log("9", status=1).stderr
    reports_until(fleet, "worker-0", send(fleet, "worker-0", action="log", issued_ms=1000, expires_ms=2000),
                  lambda result: result["state"] == "refused")
    assert fleet.listed()["worker-0"]["trouble"] is None
    refused = log("--key", trusted, status=1)
    assert "admin_keys" in refused.stderr and not refused.stdout

    slow = send(fleet, "worker-0", "slow")
    try:
        wait_until(lambda: host.runs("slow"))
        unfinished = json.loads(log("--json").stdout)
    finally:
        (host.site.out / "go").touch()
    assert (unfinished["run"], unfinished["incomplete"]) == (3, "the run has not ended")
    assert "Compiled catalog" in unfinished["log"]
    assert not any(b"line-30" in record for record in reports_until(fleet, "worker-0", slow))


@pytest.mark.once
def test_a_long_log_comes_in_parts_and_loses_its_start(fleet):
    fleet.empower()
    host = fleet.add("worker-0")
    host.site.apply("count")
    lines = [f"{number:07} {'é' * 500}\n" for number in range(9000)]
    (host.site.root / "log/run-1.log").write_text("".join(lines), encoding="utf-8")
    done = fleet.operator.run("fleet", "--log", "worker-0")
    assert done.stdout == "".join(lines[-(8 * MIB // len(lines[0].encode())):])
    assert "only its last 8 MiB" in done.stderr


@pytest.mark.once
def test_long_names_and_odd_reports_fit_80_columns(fleet):
    fleet.add("worker-0", labels=[f"label-{number}={'v' * 20}" for number in range(6)])
    long_name = "a-host.with-a-very-long-name." * 3 + "example"
    StandIn(fleet, long_name, level=2).report(
        config_target="release-2026-01-31-with-a-long-name-11", config_applied="release-2026-01-31-with-a-long-name-10",
        site="ab" * 32, knows_drift=True, drift=["/etc/motd"],
        drift_count=1234567, alarm="bad\033[2J\nworker-9\tforged " + "word " * 50, sent_ms=1000)
    released = StandIn(fleet, "released")
    released.report(config_target="old", config_applied="old", sent_ms=int(time.time() * 1000) - 5000)
    request = send(fleet, "released", "count", config_uuid="new")
    send(fleet, "released", action="cancel", subjects=[request["id"]], addressees={})
    fleet.publish("standing", fleet.seal("standing", {
        "id": "standing", "issued_ms": 1000, "name": "s" * 64, "withdrawn": False, "config_uuid": "standing",
        "classes": [f"profile::class_{number}" for number in range(12)], "reboot_required": False,
        "target": {"personalities": [], "hosts": [long_name], "selectors": []}}))

    lines, words = text_of(fleet)
    assert long_name in words.replace(" ", "") and "profile::class_11" in words
    cells = next(line for line in lines if "SILENT" in line).split()
    assert cells[0].endswith("-11") and cells[1].endswith("-10") and "abababab" in cells[5] and cells[7] == "1"
    assert "\033" not in words and not any(line.startswith("worker-9") for line in lines)

    listed = fleet.listed()["released"]
    assert (listed["site"], listed["drift"], listed["drift_count"], listed["signer"]) == (None, [], None, None)
    assert waiting(listed) == [("new", "sent")]
    released.report(config_target="new", config_applied="new")
    assert fleet.listed()["released"]["waiting"] == []

    for name, cause in (("released", "sends no log"), ("nobody", "no such host"), (long_name, "does not answer")):
        assert cause in fleet.operator.run("fleet", "--log", name, status=1).stderr


@pytest.mark.parametrize("arguments, complaint", [
    (["7"], "after --log HOST"), (["--log", "a", "x"], "not the number of a run"),
    (["--log", "a", "--log", "b"], "one host at a time"), (["--log", "a", "--host", "b"], "--host does not go"),
    (["--log", "a", "--forget", "a"], "do not go together")])
def test_options_that_do_not_fit_a_log(site, arguments, complaint):
    assert complaint in site.run("fleet", *arguments, status=64).stderr
