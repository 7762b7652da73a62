"""A small apply and `agent status` on an old host, beside the same on a fresh one."""

import contextlib
import os
import shutil
import sqlite3

from measure import Contender, race
from support.daemon import Daemon
from workloads import Bench, Work

RUNS, REQUESTS, JOURNALS = 1000, 20000, 200
MANAGED_FILES, REQUESTED_CLASSES = 5000, 30


def make_runs(site):
    """Real runs: a large one, which leaves a large ledger, and then a request for each of many classes. Of those,
    the last changes more steps than a run's record lists."""
    managed = site.root / "managed"
    managed.mkdir()
    site.run("apply", site.write("large.pp", f"""
        Integer[1, {MANAGED_FILES}].each |$n| {{ file {{ "{managed}/file$n": content => "$n" }} }}"""))
    for number in range(REQUESTED_CLASSES):
        files = 250 if number == REQUESTED_CLASSES - 1 else 3
        site.write(f"modules/part{number}/manifests/init.pp", f"""
            class part{number} {{
              Integer[1, {files}].each |$n| {{ file {{ "{managed}/part{number}-$n": content => "$n" }} }}
            }}""")
    with Daemon(site):
        for number in range(REQUESTED_CLASSES):
            site.run("request", "--class", f"part{number}", "--wait")


def copy_row(database, table, original, number, **changes):
    columns = [row[1] for row in database.execute(f"PRAGMA table_info({table})")]
    values = ", ".join({"number": str(number), **changes}.get(column, column) for column in columns)
    database.execute(f"INSERT INTO {table} SELECT {values} FROM {table} WHERE number = {original}")


def fill_history(site):
    """Copies those runs and requests, with their files, until each kind is at its limit. Every fifth run is large."""
    state, log = site.root / "state", site.root / "log"
    real = REQUESTED_CLASSES + 1
    with contextlib.closing(sqlite3.connect(state / "state.db")) as database, database:
        for number in range(REQUESTED_CLASSES + 1, REQUESTS + 1):
            copy_row(database, "requests", 1, number, digest="randomblob(32)", delivery_id="NULL")
        for number in range(real + 1, real + RUNS + 1):
            original = real - (number % 5 != 0)
            copy_row(database, "runs", original, number)
            shutil.copy(log / f"run-{original}.log", log / f"run-{number}.log")
            shutil.copy(state / f"timings/run-{original}", state / f"timings/run-{number}")
            if number > real + RUNS - JOURNALS:
                shutil.copy(state / f"journal/{original}", state / f"journal/{number}")


def contenders(site, age):
    """`age` is a function that gives the site its history."""
    bench = Bench(site, Work(files=1, commands=2))
    applying = bench.agent_yaml(rounds=41)
    age(site)
    applying.run()

    def is_up_to_date():
        status = site.json("status")
        assert status["up_to_date"] and status["last_run"]["state"] == "applied"
    return applying, Contender("", [site.agent, "status", "--config", site.config], lambda: None, is_up_to_date, 41)


def make_old(site):
    make_runs(site)
    fill_history(site)


def history(new_site, targets):
    old_site = new_site()
    fresh, old = contenders(new_site(), lambda site: None), contenders(old_site, make_old)
    for name, on_fresh, on_old in zip(["a small apply", "status"], fresh, old):
        on_fresh.name, on_old.name = "a fresh host", "history at its limit"
        race(f"On an old host: {name}", [on_fresh, on_old])
        targets.show("old / fresh", on_old.milliseconds / on_fresh.milliseconds, "x", most=1.2)
    assert len(os.listdir(old_site.root / "log")) == RUNS
    assert len(os.listdir(old_site.root / "state/journal")) == JOURNALS
