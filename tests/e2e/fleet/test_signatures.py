"""Who may ask a host for what, and who may speak for a host."""

import shutil
import stat
import time
import uuid

import pytest

from support.fleet import payload_of
from support.site import run, wait_until


def test_keygen(folder, agent):
    key = folder / "alice"
    run(agent, "keygen", key)
    assert stat.S_IMODE(key.stat().st_mode) == 0o600
    kind, algorithm, _, name = (folder / "alice.pub").read_text().split()
    assert (kind, algorithm, name) == ("agent-public-key", "ed25519", "alice")

    before = key.read_text()
    assert "never overwritten" in run(agent, "keygen", key, status=1).stderr
    assert key.read_text() == before
    run(agent, "keygen", status=64)


def test_a_signing_key_must_be_secret(site, agent):
    site.configure(broker={"urls": ["amqp://127.0.0.1:1"]})
    key = site.root / "alice"
    run(agent, "keygen", key)

    def complaint(*arguments):
        return site.run("fanout", "--class", "a", *arguments, status=1).stderr
    assert "agent keygen" in complaint()
    assert "this is a public key" in complaint("--key", f"{key}.pub")
    key.chmod(0o644)
    assert "chmod 600" in complaint("--key", key)


def test_only_fresh_requests_from_trusted_keys_are_applied(fleet):
    host = fleet.add("worker-0")
    good = fleet.seal("request", fleet.request("worker-0", "count"))
    fleet.publish("requests", good)
    wait_until(lambda: host.runs() == 1 and not host.alarms())
    host.restart()

    model = fleet.request("worker-0", "other")

    def request(**changes):
        return {**model, "id": uuid.uuid4().hex, **changes}
    now = int(time.time() * 1000)
    for envelope, complaint in [
        (good, "is not replayed"),
        (good.replace(b'"count"', b'"other"'), "it was altered"),
        (fleet.seal("request", request(), key=fleet.make_key("stranger")), "not in trusted_keys"),
        (fleet.seal("request", request(), key=host.site.root / "state/machine.key"), "not in trusted_keys"),
        (fleet.seal("request", request(), fleet="staging"), "another fleet"),
        (fleet.seal("report", request()), "not a request"),
        (fleet.seal("request", request(issued_ms=now - 9000, expires_ms=now - 1000)), "it expired at"),
        (fleet.seal("request", request(expires_ms=now + 31 * 86400_000)), "more than 30 days"),
        (fleet.seal("request", request(puppet_path="/tmp")), "cannot read it"),
        (fleet.seal("request", request(classes=["a; id"])), "not the name of a class"),
        (b'{"classes": ["other"]}', "not a signed envelope"),
    ]:
        before = host.output().count(complaint)
        fleet.publish("requests", envelope)
        wait_until(lambda: host.output().count(complaint) > before, complaint)

    for passed_over in (fleet.seal("request", request(addressees={"worker-0": "earlier-instance"})),
                        b"\0\xff", b"x" * 600_000):
        fleet.publish("requests", passed_over)
    assert fleet.states("--class", "count") == {"worker-0": "applied"}
    assert (host.runs(), host.runs("other")) == (2, 0)


@pytest.mark.once
def test_operator_keys_rotate_without_a_restart(fleet):
    host = fleet.add("worker-0")
    new_key = fleet.make_key("successor")
    row = fleet.fanout("--class", "count", "--key", new_key, status=1)["worker-0"]
    assert row["state"] == "refused" and "not in trusted_keys" in row["reason"]
    assert "refused a request" in fleet.listed()["worker-0"]["trouble"]

    fleet.trust(new_key)
    (fleet.keys / "broken.pub").write_text("ssh-ed25519 AAAA\n")
    assert fleet.states("--class", "count", "--key", new_key) == {"worker-0": "applied"}
    (fleet.keys / "operator.pub").rename(fleet.keys / "operator.pub.retired")
    assert fleet.states("--class", "count", status=1) == {"worker-0": "refused"}
    # New keys make the host connect again, and only a connected host refuses a standing request aloud.
    host.reload()
    host.settle()
    assert fleet.states("--class", "count", "--standing", "all", status=1) == {"worker-0": "refused"}
    assert host.runs() == 1
    host.logs("broken.pub:1: not a key")


@pytest.mark.once
def test_a_replayed_standing_request_stays_withdrawn(fleet):
    fleet.operator.run("fanout", "--class", "count", "--standing", "all")
    fleet.operator.run("fanout", "--withdraw", "all")
    fleet.publish("standing", fleet.records("standing", lambda order: not order["withdrawn"])[-1])
    host = fleet.add("worker-0")
    host.settle()
    assert fleet.states("--class", "other") == {"worker-0": "applied"}
    assert fleet.standing() == {} and host.runs() == 0


@pytest.mark.once
def test_a_report_counts_only_under_the_hosts_own_key(fleet):
    fleet.add("worker-0").stop()
    genuine = payload_of(fleet.records("reports:worker-0", lambda report: True)[-1])
    forged = {**genuine, "config_applied": "forged", "sent_ms": genuine["sent_ms"] + 1}
    fleet.publish("reports:worker-0", fleet.seal("report", forged))
    assert fleet.listed()["worker-0"]["config_applied"] is None

    machine_key = fleet.hosts["worker-0"].site.root / "state/machine.key"
    assert stat.S_IMODE(machine_key.stat().st_mode) == 0o600
    fleet.publish("reports:worker-0", fleet.seal("report", forged, key=machine_key))
    assert fleet.listed()["worker-0"]["config_applied"] == "forged"


@pytest.mark.once
def test_a_machine_key_rotates_without_a_restart(fleet):
    host = fleet.add("worker-0")
    assert fleet.listed()["worker-0"]["key"] == host.site.json("keygen", "--machine")["public_key"]
    new_key = host.site.json("keygen", "--machine", "--rotate")["public_key"]
    host.logs("the machine key is now " + new_key[:12])
    assert fleet.listed()["worker-0"]["key"] == new_key
    assert fleet.states("--class", "count") == {"worker-0": "applied"}


@pytest.mark.once
def test_a_reinstalled_host_is_doubted_until_its_old_key_is_forgotten(fleet):
    host, gone = fleet.join(fleet.make_host("worker-0"), fleet.make_host("worker-1"))
    fleet.fanout("--class", "other")
    gone.stop()
    host.stop()
    shutil.rmtree(host.site.root / "state")
    host.start()
    wait_until(lambda: fleet.listed()["worker-0"]["trouble"])
    row = fleet.fanout("--class", "count", "--host", "worker-0", status=1)["worker-0"]
    assert row["state"] == "unverified" and "--forget worker-0" in row["reason"]

    for name in ("worker-0", "worker-1"):
        fleet.operator.run("fleet", "--forget", name)
    wait_until(lambda: "worker-0" in fleet.listed())
    assert fleet.states("--class", "count") == {"worker-0": "applied"}
    assert (host.runs(), host.runs("other")) == (1, 1)


@pytest.mark.once
def test_host_keys_pin_the_machines(fleet):
    known, _ = fleet.join(fleet.make_host("known"), fleet.make_host("unknown"))
    pins = fleet.operator.write("hosts.pub", known.site.run("keygen", "--machine").stdout)
    fleet.operator.configure(broker={"host_keys": pins})
    assert fleet.states("--class", "count", status=1) == {"known": "applied", "unknown": "unverified"}
