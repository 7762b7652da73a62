"""`converge`: classes that the daemon applies on a timer."""

import json
import sqlite3
import sys
from contextlib import closing

import pytest
from support.daemon import Daemon
from support.site import wait_until


def timed_runs(site):
    return [run for run in site.json("runs") if run["kind"] == "converge" and run["state"] != "running"]


def open_state(site):
    return closing(sqlite3.connect(site.root / "state/state.db", isolation_level=None, timeout=60))


def owed(daemon):
    return {entry["class"]: entry["reason"] for entry in daemon.status()["owed"]}


@pytest.mark.once
def test_a_failure_raises_the_alarm_once_and_the_next_success_clears_it(site):
    told, broken = site.root / "told", site.root / "broken"
    site.define("asked", {"file": {"title": site.out / "asked", "content": "a"}})
    site.define("shaky", {"exec": {"title": "check", "command": ["test", "!", "-e", broken]}})
    site.apply("asked", "--config-uuid", "v1")
    (site.out / "asked").unlink()
    script = "import sys; open(sys.argv[1], 'a').write(sys.stdin.read())"
    site.configure(converge=[{"classes": ["asked", "shaky"], "every": "1s"}],
                   alarms={"command": [sys.executable, "-c", script, told]})

    with Daemon(site) as daemon:
        wait_until(lambda: timed_runs(site))
        assert (site.out / "asked").read_text() == "a"
        broken.touch()
        wait_until(lambda: sum(run["state"] == "failed" for run in timed_runs(site)) >= 2)
        assert list(owed(daemon)) == ["shaky"] and "Exec[check]" in owed(daemon)["shaky"]
        broken.unlink()
        wait_until(lambda: told.exists() and '"clear"' in told.read_text() and told.read_text().endswith("\n"))
        assert [json.loads(line)["event"] for line in told.read_text().splitlines()] == ["raise", "clear"]
        status = daemon.status()
        assert status["up_to_date"] and status["config_target"] == status["config_applied"] == "v1"


@pytest.mark.once
def test_runs_do_not_pile_up_and_one_that_is_killed_is_owed(site):
    gate, ticks = site.root / "gate", site.root / "ticks"
    command = f"/bin/echo >> {ticks}; until test -e {gate}; do sleep 0.05; done"
    site.write("site.pp", f"exec {{ '{command}': provider => shell }}")
    site.configure(paths={"entry_manifest": site.root / "site.pp"},
                   converge=[{"classes": ["main"], "every": "1s"}])
    with Daemon(site) as daemon:
        def due():
            with open_state(site) as state:
                return state.execute("SELECT value FROM settings WHERE name = 'converge_due'").fetchone()
        wait_until(ticks.exists)
        first = due()
        wait_until(lambda: due() != first, "the timer")
        assert daemon.status()["queued"] == 1
        daemon.kill()
        gate.touch()
        wait_until(lambda: [entry["class"] for entry in site.json("status")["owed"]] == ["main"])
        daemon.start()
        wait_until(lambda: daemon.alarms() == [])


def test_a_restart_does_not_bring_a_run_forward_and_what_does_not_exist_is_owed(site):
    site.define("hourly")
    site.define("added")
    timers = [{"classes": ["hourly"], "every": "1h"}, {"classes": ["hourly", "added"], "every": "1h", "splay": "366d"}]
    site.configure(converge=timers[:1])
    with Daemon(site) as daemon:
        wait_until(lambda: timed_runs(site))
        daemon.restart()
        site.configure(converge=[*timers, {"classes": ["missplet"], "every": "1h"}])
        daemon.reload()
        assert "missplet" in wait_until(lambda: owed(daemon))["missplet"]
        assert [run["classes"] for run in timed_runs(site)] == [["missplet"], ["hourly"]]

        site.configure(converge=[{**timers[1], "every": "366d", "splay": "0s"}])
        daemon.reload()
        wait_until(lambda: timed_runs(site)[0]["classes"] == ["hourly", "added"], "the changed timer")

        site.configure(converge=[{"classes": ["main"], "every": "1h"}])
        daemon.reload()
        assert "there is no manifest" in wait_until(lambda: owed(daemon).get("main"))


def test_runs_that_changed_nothing_push_no_other_out_of_the_history(site):
    site.define("demo", {"file": {"title": site.out / "a", "content": "a"}})
    site.apply("demo")
    site.configure(converge=[{"classes": ["demo"], "every": "1h"}], history={"runs": 110})
    with open_state(site) as state:
        state.execute("PRAGMA synchronous = OFF")
        state.executemany("INSERT INTO runs (kind, state, started, finished, changed) VALUES ('converge', 1, 1, 1, ?)",
                          [(int(index == 0),) for index in range(200)])
    site.apply("demo")
    with open_state(site) as state:
        assert [number for number, in state.execute("SELECT number FROM runs")] == [1, 2, *range(103, 203)]


@pytest.mark.parametrize(("timer", "complaint"), [
    ({"classes": ["a"]}, "'converge[0]' needs 'every'"),
    ({"classes": [], "every": "1m"}, "'classes' is empty"),
    ({"classes": ["a b"], "every": "1m"}, "'a b' is not a name"),
    *(({"classes": ["a"], "every": every}, "'converge[0].every' must be a time in quotes")
      for every in (30, "0s", "30 minutes", "367d", "9223372036854775807d")),
    ({"classes": ["a"], "every": "1m", "splay": "-1s"}, "'converge[0].splay' must be a time in quotes"),
])
def test_a_bad_timer_is_refused(site, timer, complaint):
    site.configure(converge=[timer])
    assert complaint in site.run("status", status=1).stderr
