"""kill -9 at any moment, and a failure of any call on the database, tear no file, lose no acknowledged request
and clear no alarm wrongly. LONG_TESTS=1 makes 1,000 kills and fails every single write."""

import collections
import contextlib
import itertools
import mmap
import os
import random
import shutil
import signal
import struct
import sys
import time

import pytest

from support.daemon import Daemon, apply_call, children_of, process_status
from support.site import DEADLINE, ROOT, run, wait_until

LONG = os.environ.get("LONG_TESTS")
FILES = ("one", "two", "three")


def content(version):
    return f"version {version}\n" * 2000


def define_version(site, version):
    """A class that writes three files, and notes each time that its two commands run."""
    def write(name):
        return {"file": {"title": site.out / name, "content": content(version)}}

    def note(word):
        return {"exec": {"title": word, "command": f"echo {word}-{version} >>{site.root}/notes"}}

    site.define("work", note("begun"), write("one"), write("two"), note("between"), write("three"), note("done"))


def times_noted(site, word, version):
    path = site.root / "notes"
    return path.read_text().split().count(f"{word}-{version}") if path.exists() else 0


def check_no_file_is_torn(site):
    for path in (site.out / name for name in FILES):
        if path.exists():
            text = path.read_text()
            assert text == content(text.split()[1])


def check_recovery(site, daemon, version, reply):
    """Once the queue is done, all that is said about the request is true. Returns what became of it."""
    wait_until(lambda: daemon.status()["queued"] == 0, "the queue to be finished")
    status = daemon.status()
    check_no_file_is_torn(site)
    assert times_noted(site, "begun", version) <= 1
    assert set(os.listdir(site.out)) <= set(FILES)
    assert bool(status["alarms"]) == bool(status["owed"])

    acknowledged = reply and reply["result"]
    if status["config_target"] != f"version-{version}":
        assert not acknowledged and times_noted(site, "begun", version) == 0
        return "not accepted"
    if status["alarms"]:
        assert status["config_applied"] != status["config_target"]
    else:
        assert times_noted(site, "done", version) == 1
        assert all((site.out / name).read_text() == content(version) for name in FILES)
    state = "failed" if status["alarms"] else "applied"
    if acknowledged:
        assert daemon.outcome(acknowledged["request"])["state"] == state
    return state


def send_request(daemon, version):
    with contextlib.suppress(OSError):
        return daemon.call(apply_call("work", wait=False, config_uuid=f"version-{version}"))


def descendants(pid):
    return [each for child in children_of(pid) for each in (child, *descendants(child))]


def kill_something(daemon, chance):
    """Returns the name of the victim."""
    victim = chance.choice(["all", "supervisor", "agent-listener", "agent", "agent", "any"])
    everyone = [daemon.process.pid, *descendants(daemon.process.pid)]
    pids = {"all": everyone, "supervisor": everyone[:1], "any": [chance.choice(everyone)]}.get(victim) \
        or [daemon.child(victim)]
    for pid in filter(None, pids):
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    if daemon.process.pid in pids:
        daemon.process.wait(DEADLINE)
        check_no_file_is_torn(daemon.site)
        daemon.start()
    return victim if any(pids) else None


@pytest.mark.once
def test_kills_at_random_moments(site):
    chance, kills, outcomes = random.Random(5), collections.Counter(), collections.Counter()
    with Daemon(site) as daemon:
        span = 0.03
        for version in itertools.count():
            define_version(site, version)
            with daemon.connect() as client:
                client.send(apply_call("work", wait=False, config_uuid=f"version-{version}"))
                time.sleep(chance.uniform(0, span))
                over = times_noted(site, "done", version)
                victim = kill_something(daemon, chance)
                reply = None
                with contextlib.suppress(ConnectionResetError):
                    reply = client.reply()
            assert reply or victim in ("all", "supervisor", "any")
            outcomes[check_recovery(site, daemon, version, reply)] += 1
            # Follows the length of a run, however fast this machine is.
            span *= 0.7 if over else 1.08
            kills[victim] += bool(victim)
            if sum(kills.values()) >= (1000 if LONG else 30) and outcomes["failed"] and outcomes["applied"]:
                break
    print(dict(+kills), dict(outcomes), file=sys.stderr)


@pytest.fixture
def held(site):
    """A daemon in the middle of a step of request 1, with request 2 queued."""
    site.define("slow", {"exec": {"title": "hold", "command":
                                  f"echo >>{site.out}/in; until [ -e {site.out}/go ]; do sleep 0.01; done"}},
                {"exec": {"title": "after", "command": f"touch {site.out}/after"}})
    site.define("quick")
    with Daemon(site) as daemon:
        for name in ("slow", "quick"):
            daemon.request(name, wait=False)
        wait_until((site.out / "in").exists)
        yield daemon


def check_cut_short(site, daemon, cause):
    assert daemon.outcome(2)["state"] == "applied"
    outcome = daemon.outcome(1)
    assert outcome["state"] == "failed" and cause in outcome["reason"]
    assert cause in daemon.alarms()[0]["reason_text"] and cause in site.run("log", "1").stdout
    assert (site.out / "in").read_text() == "\n" and not (site.out / "after").exists()


def test_a_run_that_was_cut_short_fails_and_is_not_repeated(site, held):
    worker = held.child("agent")
    held.kill()
    wait_until(lambda: process_status(worker).get("State", "Z").startswith("Z"))
    assert [run["state"] for run in site.json("runs")] == ["failed"]
    check_cut_short(site, held.start(), "cut short")


def test_a_worker_that_is_killed_ends_only_its_run(site, held):
    os.kill(held.child("agent"), signal.SIGKILL)
    check_cut_short(site, held, "killed by signal 9")


def test_the_step_of_a_killed_worker_ends_before_the_next_run_begins(site):
    site.define("dying", {"exec": {"title": "trap", "cwd": site.out, "command":
                                   "trap 'sleep 0.3; echo dying >>order' TERM; touch in; sleep 60 & wait"}})
    site.define("next", {"exec": {"title": "note", "cwd": site.out, "command": "echo next >>order"}})
    with Daemon(site) as daemon:
        daemon.request("dying", wait=False)
        wait_until((site.out / "in").exists)
        os.kill(daemon.child("agent"), signal.SIGKILL)
        assert daemon.request("next")["state"] == "applied"
    assert (site.out / "order").read_text().split() == ["dying", "next"]


def test_a_database_that_is_removed_under_the_daemon_takes_no_request(site):
    site.define("quick")
    with Daemon(site) as daemon:
        daemon.request("quick")
        (site.root / "state/state.db").unlink()
        for message in (apply_call("quick", wait=False), {"method": "status"}):
            assert "state.db" in daemon.refusal(message)


def test_the_worker_of_a_killed_supervisor_ends_its_step_before_anything_else_runs(site, held):
    held.process.kill()
    held.process.wait()
    held.start()
    assert wait_until(lambda: held.status()["waiting"])[0]["for"] == "run lock"
    (site.out / "go").touch()
    check_cut_short(site, held, "SIGTERM")


@pytest.fixture
def faults(folder):
    """The environment that loads state_faults.c, and the plan that it follows."""
    library, plan = folder / "faults.so", folder / "plan"
    run("cc", "-D_GNU_SOURCE", "-shared", "-fPIC", ROOT / "tests/support/state_faults.c", "-o", library)
    plan.write_bytes(bytes(32))
    with plan.open("r+b") as file, mmap.mmap(file.fileno(), 0) as shared:
        yield {"LD_PRELOAD": str(library), "STATE_FAULTS": str(plan)}, shared


def request_under_fault(daemon, version):
    """Starts the daemon and makes a request, as far as the fault allows."""
    def is_settled():
        with contextlib.suppress(OSError, TypeError):
            status = daemon.call({"method": "status"})["result"]
            return not status or status["queued"] == 0
        return False

    def wait_for(condition):
        wait_until(lambda: daemon.process.poll() is not None or "held up" in daemon.output() or condition())

    daemon.launch()
    wait_for(lambda: "Listening on" in daemon.output())
    reply = send_request(daemon, version)
    wait_for(is_settled)
    return reply


@pytest.mark.once
@pytest.mark.parametrize("effect", ["fails once", "keeps failing", "kills"])
def test_a_fault_at_each_write_sync_and_rename_of_the_database(site, faults, effect):
    env, plan = faults
    versions, outcomes = itertools.count(), collections.Counter()
    effect_number = ["fails once", "keeps failing", "kills"].index(effect)
    for kind, step in enumerate((1 if LONG else 23, 1, 1)):
        for number in itertools.count(1 + effect_number * (step // 3), step):
            version = next(versions)
            define_version(site, version)
            shutil.rmtree(site.root / "state", ignore_errors=True)
            plan[:] = struct.pack("4q", kind, number, effect_number, 0)
            daemon = Daemon(site, env=env)
            daemon.log.write_text("")
            try:
                reply = request_under_fault(daemon, version)
            finally:
                daemon.kill()
            reached = struct.unpack("4q", plan)[3] >= number
            check_no_file_is_torn(site)
            with Daemon(site) as daemon:
                outcome = check_recovery(site, daemon, version, reply)
            if not reached:
                assert outcome == "applied" and number > 1
                break
            outcomes[outcome] += 1
    print(dict(outcomes), file=sys.stderr)
    assert outcomes["not accepted"] and outcomes["failed"] + outcomes["applied"]


def test_the_daemon_outlives_a_full_disk(site, throwaway):
    site.define("fill", {"exec": {"title": "fill", "command": "cat /dev/zero >state/filler || true",
                                  "cwd": site.root}})
    site.define("quick")
    throwaway("""
        mkdir state && mount -t tmpfs -o size=2m,mode=700 tmpfs state
        "$AGENT" serve --config agent.conf &
        await_daemon
        ! agent request --class fill --wait || exit 1
        agent status | grep 'waiting for the state database.*disk is full'
        agent alarms | grep 250.001
        ! agent request --class quick 2>refusal || exit 1
        grep 'disk is full' refusal
        rm state/filler
        agent request --class quick --wait
        agent status | grep 'fill, since.*disk is full'
        kill %1 && wait %1
        """)
