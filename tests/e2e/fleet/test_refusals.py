"""What is tampered with, replayed or signed without the right is refused, and the host stays as it is."""

import pytest

from support.fleet import payload_of
from support.site import wait_until
from support.web_repository import WebRepository, files_on, starts_on

# What the record of a parcel's last chunk starts with.
LAST_CHUNK = bytes(32)


@pytest.fixture
def repository(fleet):
    fleet.empower()
    repository = WebRepository(fleet)
    repository.commit("80")
    return repository


@pytest.fixture
def host(fleet, repository):
    host = fleet.add("web-0")
    fleet.fanout(*repository.options())
    return host


def snapshot(host):
    status = host.site.json("status")
    fields = ("site", "config_target", "config_applied", "owed", "alarms", "queued")
    return {**{field: status[field] for field in fields},
            "runs": host.site.json("runs"), "sites": sorted(host.site.root.glob("state/sites/*")),
            "files": {path: path.stat().st_ctime_ns for path in host.site.out.rglob("*")}}


def envelope_of(fleet, request):
    return fleet.records("requests", lambda sent: sent["id"] == request)[-1]


def result_of(fleet, request):
    reports = fleet.records("reports:web-0", lambda report: report.get("result", {}).get("request") == request)
    return payload_of(reports[-1])["result"]


def send(fleet, *arguments, status=0):
    """Gives the request's id."""
    return fleet.operator.json("fanout", "--timeout", "60", *arguments, status=status)["request"]


def assert_refuses(fleet, host, envelope, complaint):
    before, complaints = snapshot(host), host.output().count(complaint)
    fleet.publish("requests", envelope)
    wait_until(lambda: host.output().count(complaint) > complaints, f"'{complaint}' in the log")
    assert snapshot(host) == before


@pytest.mark.once
def test_a_delta_that_is_swapped_and_a_pack_that_is_cut_off_while_the_host_is_down(fleet, repository, host):
    def pack():
        fleet.operator.run("site", "pack", repository.path, "--output", fleet.folder / "pack")
        return (fleet.folder / "pack").read_bytes()
    before = snapshot(host)
    host.stop()
    repository.commit("666")
    other_site = pack()
    commit = repository.commit("81", ballast=10_000)
    request = send(fleet, *repository.options(), "--timeout", "1", status=1)
    envelope = envelope_of(fleet, request)
    site = payload_of(envelope)["site"]
    fleet.replace_parcel(site["deltas"][0]["parcel"]["hash"], [LAST_CHUNK + other_site])
    fleet.replace_parcel(site["pack"]["hash"], [LAST_CHUNK + pack()[:-1]])

    host.start()
    result = result_of(fleet, request)
    assert result["state"] == "refused" and "altered, cut off or gone" in result["reason"]
    assert snapshot(host) == before

    assert_refuses(fleet, host, envelope.replace(commit.digest.encode(), before["site"].encode()), "signature")
    assert fleet.states(*repository.options()) == {"web-0": "applied"}
    assert (files_on(host), starts_on(host)) == (commit.files, ["80", "81"])


def test_a_key_that_is_only_trusted_names_classes_and_does_no_more(fleet, repository, host):
    junior = fleet.make_key("junior")
    fleet.trust(junior)
    first = host.status()["config_applied"]
    repository.commit("666")
    before = snapshot(host)
    assert "admin_keys" in fleet.operator.run("fanout", *repository.options(), "--key", junior, status=1).stderr

    # The settings on an operator's machine are that operator's to write. The host's are what counts.
    fleet.operator.configure(broker={"admin_keys": fleet.keys})
    site = repository.options()
    for options in [site, (*site, "--dry-run"), (*site, "--standing", "web"),
                    ("--rollback", first), ("--waive", "web", "--reason", "none")]:
        row = fleet.fanout(*options, "--key", junior, status=1)["web-0"]
        assert row["state"] == "refused" and "admin_keys" in row["reason"], options
        assert snapshot(host) == before, options

    # The standing request is still on the broker, and the host reads it again.
    host.restart()
    row = fleet.fanout("--class", "web", "--key", junior)["web-0"]
    assert (row["site"], starts_on(host)) == (before["site"], ["80"]) and "junior" in row["signer"]
    assert len(host.site.json("runs")) == 2


@pytest.mark.once
def test_a_replayed_cancel_does_not_withdraw_a_rollout_that_was_sent_again(fleet, repository, host):
    commit = repository.commit("81")
    host.stop()
    withdrawn = envelope_of(fleet, send(fleet, *repository.options(), "--timeout", "1", status=1))
    cancel = envelope_of(fleet, send(fleet, "--cancel", commit.id, "--timeout", "1"))
    send(fleet, *repository.options(), "--timeout", "1", status=1)
    fleet.publish("requests", cancel)
    host.start().logs("is not replayed")
    wait_until(lambda: host.status()["config_applied"] == commit.id and not host.alarms())
    assert starts_on(host) == ["80", "81"] and len(host.site.json("runs")) == 2

    for envelope in (cancel, withdrawn):
        assert_refuses(fleet, host, envelope, "is not replayed")


def test_a_replayed_rollback_undoes_nothing(fleet, repository, host):
    commit = repository.commit("81")
    fleet.fanout(*repository.options())
    conf = host.site.out / "web.conf"

    # One that was refused stays so, though its cause is gone.
    conf.write_text("edited")
    refused = envelope_of(fleet, send(fleet, "--rollback", commit.id, status=1))
    conf.write_text(commit.files["web.conf"])
    assert_refuses(fleet, host, refused, "is not replayed")

    heeded = envelope_of(fleet, send(fleet, "--rollback", commit.id))
    fleet.fanout(*repository.options())
    host.kill()
    host.start()
    assert_refuses(fleet, host, heeded, "is not replayed")
    assert fleet.states(*repository.options()) == {"web-0": "already applied"}
    assert (files_on(host), starts_on(host)) == (commit.files, ["80", "81", "80", "81"])
