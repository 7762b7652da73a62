"""A site's way through the broker: sent once, proved on arrival, and nothing owed until it is there."""

import concurrent.futures
import hashlib
import os
import random
import shutil
import signal
import time
import uuid
from pathlib import Path

import pytest
import yaml

from support.broker import Cable
from support.daemon import children_of, process_status
from support.fleet import payload_of
from support.site import wait_until

CHUNK = 256 * 1024
HASH = 32
DAY_MS = 24 * 60 * 60 * 1000


class Checkout:
    """A site of three chunks or more. Its class `greet` writes a word to each host's out/word."""

    def __init__(self, fleet, chunks=3):
        self.fleet, self.path = fleet, fleet.folder / "checkout"
        files = self.path / "modules/bulk/files"
        files.mkdir(parents=True)
        (self.path / "hieradata").mkdir()
        dice = random.Random(1)
        for number in range(chunks * 4 - 1):
            (files / f"{number}.bin").write_bytes(dice.randbytes(CHUNK // 4))
        self.say("one")

    def say(self, word):
        step = {"file": {"title": f"{self.fleet.folder}/%{{facts.clientcert}}/out/word", "content": word}}
        (self.path / "hieradata/global.yaml").write_text(
            yaml.safe_dump({"class_definitions": {"greet": {"steps": [step]}}}))
        self.digest = self.fleet.operator.json("site", "digest", self.path)["site"]

    def send(self, *arguments, **options):
        return self.fleet.fanout("--site", self.path, "--class", "greet", *arguments, **options)

    def applied_on(self, *arguments):
        rows = self.send(*arguments)
        assert {(row["state"], row["site"]) for row in rows.values()} == {("applied", self.digest)}
        return sorted(rows)

    def shipment(self):
        """How the first request for it names it."""
        found = self.fleet.records("requests", lambda sent: sent.get("site", {}).get("digest") == self.digest)
        return payload_of(found[-1])["site"]


class MeteredCable(Cable):
    """Counts the bytes of each direction, and holds or severs a connection that has carried `quota` of them."""

    def __init__(self, broker):
        self.up = self.down = 0
        self.quota = None
        self.carried = {}
        self.severing = False
        super().__init__(broker)

    def _pass_on(self, end, peers, severed):
        other, data = peers[end], b""
        is_over = self.quota and self.carried.get(end, 0) >= self.quota
        if is_over and not self.severing:
            time.sleep(0.005)
            return
        try:
            if not is_over:
                data = end.recv(65536)
                self.carried[end] = self.carried.get(end, 0) + len(data)
                if end.getpeername() == self.target:
                    self.down += len(data)
                else:
                    self.up += len(data)
                other.sendall(data)
        except OSError:
            data = b""
        if not data:
            for closed in (end, other):
                del peers[closed]
                self.carried.pop(closed, None)
                closed.close()


@pytest.fixture
def cables(broker):
    made = []

    def make():
        made.append(MeteredCable(broker))
        return made[-1]
    yield make
    for cable in made:
        cable.close()


@pytest.fixture
def checkout(fleet):
    fleet.empower()
    return Checkout(fleet)


def word_on(host):
    path = host.site.out / "word"
    return path.read_text() if path.exists() else None


def assert_untouched(host):
    status = host.site.json("status")
    assert (status["site"], status["config_target"], host.alarms(), host.site.json("runs")) == (None, None, [], [])
    assert word_on(host) is None and not list(host.site.root.glob("state/sites/*"))


def result_of(fleet, name, request):
    reports = fleet.records(f"reports:{name}", lambda said: (said.get("result") or {}).get("request") == request["id"])
    return payload_of(reports[-1])["result"]


def chunks_of(fleet, parcel):
    """The records that make a parcel, found as the documented format says."""
    found, wanted = [], bytes.fromhex(parcel["hash"])

    def is_last(body):
        nonlocal wanted
        if hashlib.blake2b(body, digest_size=HASH).digest() == wanted:
            found.append(body)
            wanted = body[:HASH]
        return not any(wanted)
    fleet.raw_records(f"parcel:{parcel['hash']}", is_last)
    assert sum(len(record) - HASH for record in found) == parcel["size"]
    return found


def test_a_site_is_sent_once_and_a_change_as_a_delta(fleet, checkout, cables):
    desk, far = cables(), cables()
    fleet.operator.configure(broker={"urls": [desk.url]})
    first, second = fleet.join(fleet.make_host("a", urls=[far.url]), fleet.make_host("b"))
    assert checkout.applied_on() == ["a", "b"]
    size = checkout.shipment()["pack"]["size"]
    assert 2 * CHUNK < size < desk.up < size * 1.1 and size < far.down < size * 1.1

    desk.up = desk.down = far.down = 0
    checkout.applied_on()
    assert desk.up + desk.down + far.down < size / 5

    earlier, far.down, connections = checkout.digest, 0, far.connections
    checkout.say("two")
    second.kill()
    assert {name: row["state"] for name, row in checkout.send("--timeout", "1", status=1).items()}["b"] == "missing"
    wait_until(lambda: word_on(first) == "two")
    [delta] = checkout.shipment()["deltas"]
    assert (delta["base"], far.connections) == (earlier, connections) and len(delta["enclosed"]) < far.down < size / 10

    # The delta is of no use to a host whose copy of its base was edited.
    (second.site.root / "state/sites" / earlier / "modules/bulk/files/0.bin").write_text("edited")
    second.start()
    wait_until(lambda: word_on(second) == "two")
    assert "cannot make site" in second.output() and "0.bin" in second.output()

    # A larger change has a parcel of its own.
    (checkout.path / "modules/bulk/files/1.bin").write_bytes(random.Random(2).randbytes(CHUNK // 8))
    checkout.say("three")
    far.down = 0
    checkout.applied_on()
    assert CHUNK // 8 < checkout.shipment()["deltas"][0]["parcel"]["size"] < far.down < size / 5


@pytest.mark.once
def test_a_large_site_that_has_changed_little_borrows_an_earlier_pack(fleet, cables):
    fleet.empower()
    checkout, desk = Checkout(fleet, chunks=33), cables()
    fleet.operator.configure(broker={"urls": [desk.url]})
    hosts = fleet.join(*(fleet.make_host(name) for name in "abc"))
    checkout.applied_on("--host", "a")
    first = checkout.shipment()

    for word in ("two", "three"):
        desk.up = desk.down = 0
        checkout.say(word)
        checkout.applied_on("--host", "a")
        assert desk.up + desk.down < CHUNK
        assert (checkout.shipment()["pack"], checkout.shipment()["pack_of"]) == (first["pack"], first["digest"])
    desk.up = 0
    checkout.applied_on("--host", "b")
    assert desk.up < CHUNK

    fleet.replace_parcel(first["pack"]["hash"], None)
    checkout.applied_on("--host", "c")
    assert desk.up > first["pack"]["size"] and [word_on(host) for host in hosts] == ["three"] * 3


@pytest.mark.once
def test_a_damaged_site_is_refused_and_sending_again_heals_it(fleet, checkout):
    fleet.add("a")
    host = fleet.add("b")
    checkout.applied_on("--host", "a")
    shipment = checkout.shipment()
    parcel = shipment["pack"]
    one, two, three = chunks_of(fleet, parcel)
    altered = two[:-1] + bytes([two[-1] ^ 1])

    for records in ([one, altered, three], [one, two]):
        fleet.replace_parcel(parcel["hash"], records)
        request = fleet.request("b", "greet", site=shipment)
        fleet.publish("requests", fleet.seal("request", request))
        result = result_of(fleet, "b", request)
        assert result["state"] == "refused" and "altered, cut off or gone" in result["reason"]
        assert_untouched(host)

    fleet.replace_parcel(parcel["hash"], [b"junk", one, b"", altered, three, one, b"x" * (3 * CHUNK)])
    assert checkout.applied_on("--host", "b") == ["b"] and word_on(host) == "one"


def test_a_whole_parcel_of_another_site_is_refused(fleet, checkout):
    host = fleet.add("a")
    checkout.send("--dry-run")
    request = fleet.request("a", "greet", site={**checkout.shipment(), "digest": "0" * 64, "pack_of": "0" * 64})
    fleet.publish("requests", fleet.seal("request", request))
    host.logs(f"what came has the digest {checkout.digest}")
    assert word_on(host) is None and not host.alarms() and host.site.json("status")["site"] is None


def test_a_host_waits_for_its_site_through_a_cancel_kills_and_lost_links(fleet, checkout, cables):
    cable = cables()
    host = fleet.add("a", urls=[cable.url])
    cable.quota = int(1.5 * CHUNK)

    def waiting_task(other_than=None):
        host.waits_for("site", f"{checkout.digest}: fetching")
        return wait_until(lambda: [pid for pid in children_of(host.process.pid) if pid != other_than and any(
            process_status(child).get("Name") == "agent-messenger" for child in children_of(pid))])[0]

    with concurrent.futures.ThreadPoolExecutor() as pool:
        rollout = pool.submit(checkout.send, "--config-uuid", "withdrawn", status=1)
        task = waiting_task()
        assert_untouched(host)
        wait_until(lambda: checkout.digest in str(fleet.listed()["a"]), "the operator to learn of the wait")
        fleet.fanout("--cancel", "withdrawn")
        assert rollout.result()["a"]["state"] == "cancelled"
        host.settle()
        assert not Path(f"/proc/{task}").exists()
        assert_untouched(host)

        rollout = pool.submit(checkout.applied_on)
        task = waiting_task()
        os.kill(task, signal.SIGKILL)
        waiting_task(other_than=task)
        host.kill()
        host.start()
        host.waits_for("site")
        assert_untouched(host)
        # No connection now lasts for two chunks.
        cable.severing = True
        assert rollout.result() == ["a"]
    assert word_on(host) == "one" and len(host.site.json("runs")) == 1


@pytest.mark.once
def test_a_site_that_is_pruned_before_its_request_is_taken_up_is_fetched_again(fleet, checkout, cables):
    cable, keys, away = cables(), fleet.folder / "own-keys", fleet.folder / "away"
    shutil.copytree(fleet.admin_keys, keys)
    host = fleet.add("a", urls=[cable.url], trusted_keys=keys, admin_keys=keys)
    stored = host.site.root / "state/sites" / checkout.digest
    cable.quota = int(1.5 * CHUNK)
    with concurrent.futures.ThreadPoolExecutor() as pool:
        rollout = pool.submit(checkout.applied_on)
        host.waits_for("site", "fetching")
        # Without keys the inbox stands still.
        keys.rename(away)
        cable.quota = None
        wait_until(lambda: stored.exists() and "site" not in host.waiting(), "the site to come")
        shutil.rmtree(stored)
        away.rename(keys)
        assert rollout.result() == ["a"]


@pytest.mark.once
def test_an_upload_goes_on_through_lost_links(fleet, cables):
    fleet.empower()
    checkout, cable = Checkout(fleet, chunks=12), cables()
    host = fleet.add("a")
    cable.quota, cable.severing = 6 * CHUNK, True
    fleet.operator.configure(broker={"urls": [cable.url]})
    checkout.applied_on()
    assert word_on(host) == "one" and cable.connections > 2


@pytest.mark.once
def test_a_site_stays_on_the_broker_only_while_a_request_may_need_it(fleet, checkout):
    checkout.send("--standing", "base")
    standing = payload_of(fleet.records("standing", lambda sent: True)[-1])["site"]
    host = fleet.add("late")
    wait_until(lambda: word_on(host) == "one")

    now = int(time.time() * 1000)
    stranger = fleet.make_key("stranger")
    names = {name: hashlib.sha256(name.encode()).hexdigest()
             for name in ("expired", "unused", "recent", "live", "standing", "lender", "foreign")}

    def announce(name, age_days=40, key=None):
        fleet.publish("sites", fleet.seal("site", {"id": uuid.uuid4().hex, "issued_ms": now - age_days * DAY_MS,
                                                   "digest": names[name], "parcels": [names[name]]}, key))

    def site(name):
        return {**standing, "digest": names[name], "pack_of": names["lender"],
                "deltas": [{"base": names["lender"], "parcel": standing["pack"]}]}
    for name, digest in names.items():
        fleet.replace_parcel(digest, [b"chunk"])
        announce(name, 0 if name == "recent" else 40)
    announce("foreign", key=stranger)
    fleet.publish("sites", b"junk")
    # The live one is not among the latest, which is all that a fanout without a site reads.
    for name, expires in [("live", now + DAY_MS)] + [("expired", now - 2 * DAY_MS)] * 3:
        fleet.publish("requests", fleet.seal("request", fleet.request(
            "late", "greet", site=site(name), addressees={"other": "x"}, issued_ms=now - 9 * DAY_MS,
            expires_ms=expires)))
    fleet.publish("standing", fleet.seal("standing", {
        "id": "s", "issued_ms": 1, "name": "old", "withdrawn": False, "config_uuid": "u", "classes": ["greet"],
        "target": {"personalities": ["none"], "hosts": [], "selectors": []}, "reboot_required": False,
        "site": site("standing")}))

    checkout.applied_on()
    assert [name for name, digest in names.items() if not fleet.has_parcel(digest)] == ["expired", "unused"]
