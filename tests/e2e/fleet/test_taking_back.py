"""What a host does with a cancel and with a rollback."""

import fcntl
import os
import shutil

import pytest
import yaml

from support.fleet import payload_of
from support.site import wait_until

pytestmark = pytest.mark.any_release


class Desk:
    """An admin with one host. `send` does not wait, so that requests can pile up there."""

    def __init__(self, fleet):
        fleet.empower()
        self.fleet, self.host = fleet, fleet.add("one")
        self.site, self.out = self.host.site, self.host.site.out

    def payload(self, *classes, **changes):
        return self.fleet.request("one", *classes, **changes)

    def publish(self, payload, key=None):
        self.fleet.publish("requests", self.fleet.seal("request", payload, key))
        return payload["id"]

    def send(self, *classes, key=None, **changes):
        return self.publish(self.payload(*classes, **changes), key)

    def answer(self, request, *passing):
        """Its first result whose state is not one of these; by default, its last."""
        def result(report):
            return report.get("result") or {}
        records = self.fleet.records("reports:one", lambda report: result(report).get("request") == request
                                     and result(report)["state"] not in (passing or ["queued"]))
        return result(payload_of(records[-1]))

    def queue(self, *classes, **changes):
        request = self.send(*classes, **changes)
        assert self.answer(request, "")["state"] == "queued"
        return request

    def cancel(self, *subjects, **changes):
        return self.answer(self.send(action="cancel", subjects=list(subjects), **changes))

    def make_site(self, name, classes):
        """`classes` has each one's steps. @OUT@ stands for the host's folder."""
        definitions = {title: {"steps": steps} for title, steps in classes.items()}
        self.fleet.operator.write(f"{name}/hieradata/global.yaml",
                                  yaml.safe_dump({"class_definitions": definitions}).replace("@OUT@", str(self.out)))
        return self.fleet.operator.root / name

    def roll_out(self, name, classes, *asked, status=0):
        """Gives the site's digest."""
        options = [word for title in asked or classes for word in ("--class", title)]
        return self.fleet.fanout("--site", self.make_site(name, classes), "--config-uuid", name, *options,
                                 status=status)["one"]["site"]

    def roll_back(self, name, *options, status=0):
        return self.fleet.fanout("--rollback", name, *options, status=status)["one"]

    def stands(self):
        status = self.host.status()
        assert bool(self.host.alarms()) == bool(status["owed"])
        return status["config_target"], sorted(owed["class"] for owed in status["owed"])

    def current(self):
        return self.site.json("status")["site"]

    def read(self, name):
        return (self.out / name).read_text() if (self.out / name).exists() else None

    def runs(self):
        return self.site.json("runs")


@pytest.fixture
def desk(fleet):
    desk = Desk(fleet)
    yield desk
    (desk.out / "go").touch()


def web(text, *more, reload="reload"):
    return [{"file": {"title": "@OUT@/conf", "content": text}},
            {"exec": {"title": reload, "command": "cat @OUT@/conf >> @OUT@/loaded", "refreshonly": True,
                      "subscribe": "File[@OUT@/conf]"}}, *more]


def file(name, text="x"):
    return {"file": {"title": f"@OUT@/{name}", "content": text}}


def command(title, line):
    return {"exec": {"title": title, "command": line}}


def test_a_cancel_withdraws_what_waits_and_no_more(desk, fleet):
    other_key = fleet.make_key("other")
    fleet.trust(other_key)
    first = desk.send("count", config_uuid="v1")
    applied = desk.answer(first)
    slow = desk.queue("slow", config_uuid="v2")
    wait_until(lambda: desk.host.runs("slow"))
    again, new, last = (desk.queue(*classes, config_uuid=name) for name, classes in
                        [("v3", ["count", "slow"]), ("v4", ["other"]), ("v5", ["count"])])
    assert desk.stands() == ("v5", ["count", "other", "slow"])

    refusal = desk.cancel(again, key=other_key)
    assert refusal["state"] == "refused" and "another key's request" in refusal["reason"]
    own = desk.queue("picky", key=other_key)
    assert desk.cancel(own, key=other_key)["state"] == "cancelled"

    assert desk.cancel(again)["state"] == desk.answer(again)["state"] == "cancelled"
    assert desk.stands() == ("v5", ["count", "other", "slow"])
    # A cancel that addresses nobody is heeded too, and so is one that has expired.
    desk.send(action="cancel", subjects=[last], addressees={})
    assert desk.answer(last)["state"] == "cancelled"
    assert desk.stands() == ("v4", ["other", "slow"])
    replayed = desk.payload(action="cancel", subjects=[new], issued_ms=1, expires_ms=2)
    assert desk.answer(desk.publish(replayed))["state"] == "cancelled"
    assert desk.stands() == ("v2", ["slow"])
    desk.publish(replayed)
    desk.host.logs("came before, and is not replayed")

    assert desk.cancel(new)["state"] == "cancelled"
    for subject, run in [(first, applied["run"]), (slow, applied["run"] + 1)]:
        late = desk.cancel(subject)
        assert (late["state"], late["run"]) == ("too late", run)
    (desk.out / "go").touch()
    assert desk.answer(slow)["state"] == "applied"
    assert desk.stands() == ("v2", []) and desk.host.status()["config_applied"] == "v2"
    assert (desk.host.runs(), desk.host.runs("other"), desk.host.runs("slow")) == (1, 0, 1)


def test_a_cancel_reaches_a_request_that_waits_for_the_lock_or_for_its_host(desk):
    with open(desk.site.root / "state/run.lock", "w") as lock:
        fcntl.lockf(lock, fcntl.LOCK_EX)
        waiting = desk.queue("count")
        desk.host.logs("Waiting for the run of process")
        assert desk.cancel(waiting)["state"] == "cancelled"
        assert desk.stands() == (None, [])
        # A dry run needs no lock, so the worker that waited is gone.
        assert desk.answer(desk.send("count", dry_run=True))["state"] == "planned"
        accepted = desk.queue("count")
        desk.host.stop()

    cancelled, undone, early = desk.send("count"), desk.send("count"), desk.payload("count")
    desk.send(action="cancel", subjects=[accepted, cancelled, early["id"]])
    rollback = desk.send(action="rollback", subjects=[undone])
    desk.publish(early)
    desk.host.start()
    assert desk.answer(rollback)["state"] == "not changed"
    for request in (accepted, cancelled, undone, early["id"]):
        assert desk.answer(request)["state"] == "cancelled"
    assert desk.stands() == (None, []) and desk.runs() == []


def test_a_rollback_brings_back_the_site_the_files_and_the_target(desk):
    first = desk.roll_out("v1", {"web": web("1"), "once": [command("once", "echo run >> @OUT@/once")]})
    desk.roll_out("v2", {"web": web("2", file("added"), command("migrate", "true"), reload="renamed"),
                         "extra": [file("extra"), command("break", "false")]}, status=1)
    assert desk.stands() == ("v2", ["extra"]) and desk.read("loaded") == "12"

    row = desk.roll_back("v2")
    assert (row["state"], row["site"], desk.current()) == ("rolled back", first, first)
    assert "cannot be undone" in row["reason"] and "Exec[migrate]" in row["reason"]
    assert [desk.read(name) for name in ("conf", "loaded", "added", "extra")] == ["1", "121", None, None]
    assert desk.stands() == ("v1", []) and desk.host.status()["config_applied"] == "v1"
    assert desk.host.runs("once") == 1
    runs = sorted(desk.runs(), key=lambda run: run["run"])[2:]
    assert [(run["kind"], run["classes"]) for run in runs] == [("rollback", []), ("apply", ["web"])]
    assert all("operator" in run["signer"] for run in runs)
    (desk.out / "extra").touch()
    desk.site.run("drift")

    assert desk.roll_back("v2")["state"] == "not changed"
    row = desk.roll_back("v1")
    assert (row["state"], row["site"], desk.current()) == ("rolled back", None, None)
    assert desk.read("conf") is None and desk.stands() == (None, [])


def test_a_rollback_deals_with_all_that_ran_on_the_site_that_goes(desk):
    def classes(text):
        return {"web": web(text), "db": [file("db", text)], "trial": [file("trial", text)]}
    for name in ("found", "right"):
        (desk.out / name).write_text(name)
    desk.roll_out("v1", classes("1"), "web")
    desk.roll_out("v2", {**classes("2"), "new": [file("found"), file("right", "right")]}, "web", "new")
    desk.host.request("db", personalities=["worker"], config_uuid="local")
    desk.site.apply("trial")

    assert desk.roll_back("v2")["reason"] == "left as a later run on that site made them: trial"
    assert [desk.read(name) for name in ("conf", "db", "trial", "found")] == ["1", "1", "2", "found"]
    assert desk.stands() == ("local", [])
    # Nothing manages the files of a class that only the rollout had.
    for name in ("found", "right"):
        (desk.out / name).write_text("edited")
    desk.site.run("drift")

    # A later request that found all in place is as the rollout left it.
    desk.roll_out("v3", classes("3"), "web")
    desk.host.request("web", personalities=["worker"], config_uuid="again")
    assert desk.roll_back("v3", "--force")["state"] == "rolled back"
    assert (desk.read("conf"), desk.stands()) == ("1", ("again", []))


def test_a_config_that_was_sent_again_goes_back_to_the_one_that_it_replaced(desk):
    first = desk.roll_out("v1", {"web": web("1")})
    second = desk.roll_out("v2", {"web": web("2", command("break", "false"))}, status=1)
    desk.roll_out("v1", {"web": web("1")})
    assert desk.roll_back("v1")["site"] == second
    assert (desk.read("conf"), desk.stands()) == ("2", ("v2", ["web"]))
    assert desk.roll_back("v1")["state"] == "not changed"

    desk.roll_out("v3", {"web": web("3")})
    desk.roll_back("v3")
    assert desk.host.status()["config_applied"] == "v1"
    assert desk.roll_back("v2")["site"] == first and desk.stands() == ("v1", [])


def test_a_rollback_refuses_to_overwrite_what_came_later_unless_forced(desk):
    first = desk.roll_out("v1", {"web": web("1")})
    desk.roll_out("v2", {"web": web("2")})
    third = desk.roll_out("v3", {"web": web("3"), "extra": [file("extra")]})

    def refused(name, cause):
        row = desk.roll_back(name, status=1)
        assert row["state"] == "refused" and cause in row["reason"]
        assert (desk.current(), desk.read("extra"), desk.stands(), len(desk.runs())) == (third, "x", ("v3", []), 3)

    refused("v2", "config v3 was rolled out after it")
    (desk.out / "conf").write_text("by hand")
    refused("v3", f"{desk.out}/conf: it has changed since the run")
    (desk.site.root / "state/journal/3").rename(desk.site.root / "journal")
    refused("v3", "run 3 has no journal")
    (desk.site.root / "journal").rename(desk.site.root / "state/journal/3")

    assert desk.roll_back("v2", "--force")["state"] == "rolled back"
    assert (desk.current(), desk.read("conf"), desk.read("extra"), desk.stands()) == (first, "1", None, ("v1", []))
    assert desk.read("loaded") == "1231"


def test_a_rollback_goes_on_after_a_failure_or_a_kill(desk):
    gate = command("gate", "test ! -e @OUT@/broken || exit 3; touch @OUT@/reached\n"
                           "while test -e @OUT@/hold; do sleep 0.05; done")
    first = desk.roll_out("v1", {"web": [gate, *web("1")]})
    desk.roll_out("v2", {"web": web("2"), "extra": [file("extra")]})

    (desk.out / "broken").touch()
    row = desk.roll_back("v2", status=1)
    assert row["state"] == "failed" and "Exec[gate]" in row["reason"]
    assert (desk.current(), desk.read("conf"), desk.stands()) == (first, "1", ("v1", ["web"]))

    for name in ("broken", "reached"):
        (desk.out / name).unlink()
    (desk.out / "hold").touch()
    subject = next(request["id"] for request in map(payload_of, desk.fleet.records(
        "requests", lambda request: request["config_uuid"] == "v2")) if request["config_uuid"] == "v2")
    rollback = desk.send(action="rollback", subjects=[subject])
    wait_until((desk.out / "reached").exists)
    desk.host.kill()
    (desk.out / "hold").unlink()
    desk.host.start()
    assert desk.answer(rollback)["state"] == "rolled back"
    assert (desk.current(), desk.read("loaded"), desk.stands()) == (first, "121", ("v1", []))


def test_a_refresh_that_fails_leaves_no_other_class_on_the_rollout(desk):
    def classes(text):
        return {"web": web(text), "db": [command("set", f"printf {text} > @OUT@/db")]}
    desk.roll_out("v1", classes("1"), "db")
    desk.roll_out("v2", classes("2"))
    row = desk.roll_back("v2", status=1)
    assert row["state"] == "failed" and "Exec[reload]" in row["reason"]
    assert (desk.read("conf"), desk.read("db"), desk.stands()) == (None, "1", ("v1", ["web"]))

    desk.fleet.fanout("--waive", "web", "--reason", "it cannot load a file that is gone")
    assert "not refreshed" in desk.roll_back("v2")["reason"] and desk.stands() == ("v1", [])


def test_without_a_site_a_rollback_restores_and_leaves_the_earlier_request_owed(desk):
    def roll_out(name, text, *more, status=0):
        desk.site.define("web", *web(text))
        desk.fleet.fanout("--config-uuid", name, "--class", "web", *more, status=status)

    roll_out("v1", "1")
    roll_out("typo", "1", "--class", "wbe", status=1)
    assert desk.roll_back("typo")["state"] == "rolled back"
    assert desk.stands() == ("v1", [])

    roll_out("v2", "2")
    desk.fleet.fanout("--config-uuid", "unrelated", "--class", "count")
    row = desk.roll_back("v2")
    assert row["state"] == "rolled back" and "out of date until applied again: web" in row["reason"]
    assert (desk.read("conf"), desk.read("loaded"), desk.stands()) == ("1", "121", ("unrelated", ["web"]))
    assert desk.roll_back("unrelated")["state"] == "rolled back"
    assert desk.stands() == ("v1", ["web"])

    roll_out("v3", "3")
    desk.site.apply("web", "--config-uuid", "local")
    assert "web was requested again" in desk.roll_back("v3", status=1)["reason"]


def test_a_rollback_works_beneath_a_request_that_waits(desk):
    desk.roll_out("v1", {"web": web("1")})
    desk.roll_out("v2", {"web": web("2")})
    subject = payload_of(desk.fleet.records("requests", lambda request: request["config_uuid"] == "v2")[-1])["id"]
    with open(desk.site.root / "state/run.lock", "w") as lock:
        fcntl.lockf(lock, fcntl.LOCK_EX)
        desk.queue(action="rollback", subjects=[subject])
        later = desk.queue("web", config_uuid="v3")
    assert desk.answer(later)["state"] == "applied"
    assert (desk.read("loaded"), desk.stands()) == ("121", ("v3", []))
    assert desk.roll_back("v3")["state"] == "rolled back"
    assert desk.stands() == ("v1", [])


@pytest.mark.once
def test_a_host_keeps_what_its_last_rollouts_need_and_says_what_it_lacks(desk):
    desk.site.configure(journal={"max_size": "64K"})
    desk.host.reload()
    sites = [desk.roll_out(f"v{number}", {"web": web(str(number)), "noisy": [
        {"file": {"title": "@OUT@/noise", "source": "file://@OUT@/seed"}}]}, "web") for number in range(10)]
    store = desk.site.root / "state/sites"
    kept = [digest for digest in sites if (store / digest).exists()]
    assert kept == sites[-len(kept):] and 4 <= len(kept) < len(sites)

    # Checks of health that fill the journals are not what `agent rollback` undoes, nor do they push a rollout out.
    for _ in range(5):
        (desk.out / "seed").write_bytes(os.urandom(30_000))
        assert desk.answer(desk.send("noisy", action="check"))["state"] == "healthy"
    assert not (desk.site.root / "state/journal/12").exists()
    assert desk.site.json("rollback", "--dry-run")["undone_run"] == 10
    assert desk.roll_back("v9")["site"] == sites[8] and desk.read("conf") == "8"

    shutil.rmtree(store / sites[7])
    assert "the earlier site must be rolled out anew" in desk.roll_back("v8", "--force", status=1)["reason"]
    for _ in range(11):
        last = desk.send("web", force=True)
    desk.answer(last)
    assert "only its last 20 requests" in desk.roll_back("v0", status=1)["reason"]


@pytest.mark.once
def test_a_standing_request_and_a_sites_own_manifest_are_rolled_back_too(desk):
    def roll_out(name, more="", *options):
        desk.fleet.operator.write(f"{name}/hieradata/global.yaml", "{}")
        desk.fleet.operator.write(f"{name}/manifests/site.pp", f"""
            file {{ '{desk.out}/conf': content => '{name}' }}
            ~> exec {{ 'reload': command => '/bin/cat {desk.out}/conf >> {desk.out}/loaded', refreshonly => true }}
            {more}""")
        return desk.fleet.fanout("--site", desk.fleet.operator.root / name, "--config-uuid", name, *options)["one"]

    first = roll_out("v1")["site"]
    roll_out("v2", f"file {{ '{desk.out}/added': content => 'x' }}", "--standing", "base")
    assert desk.roll_back("v2")["state"] == "rolled back"
    desk.host.restart()
    assert desk.answer(desk.send("main", action="waive", reason="none"))["state"] == "not owed"
    assert (desk.current(), desk.stands()) == (first, ("v1", []))
    assert (desk.read("loaded"), desk.read("added")) == ("v1v2v1", None)
