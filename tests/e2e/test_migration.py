"""From an older format of the state to this one: all of it or nothing, and only when something is to be stored."""

import contextlib
import json
import re
import shutil
import sqlite3
import subprocess

import pytest

from support.site import ROOT, run

STORED = ROOT / "tests/e2e/stored"
OLD_ARCHIVES = ["format-1", "origins-1"]
CALLS = "pwrite64,fsync,fdatasync,ftruncate"
# It opens the state to change it, and then finds nothing to do.
MIGRATE = ("drift", "--forget", "nothing")


def unpack_state(site, archive):
    shutil.rmtree(site.root / "state", ignore_errors=True)
    run("tar", "--extract", "--no-same-owner", "--directory", site.root, "--strip-components=1",
        "--file", STORED / f"{archive}.tar.gz", "stored/state")


def contents(site):
    """The format and all that is stored, from a copy: to open the database may change it."""
    copy = site.root / "copy"
    shutil.rmtree(copy, ignore_errors=True)
    shutil.copytree(site.root / "state", copy)
    with contextlib.closing(sqlite3.connect(copy / "state.db")) as database:
        return database.execute("PRAGMA user_version").fetchone()[0], sorted(database.iterdump())


def reports(site):
    return site.json("runs"), site.json("status")


@pytest.mark.parametrize("archive", OLD_ARCHIVES)
def test_reading_leaves_an_older_format_as_it_is(site, archive):
    site.define("idle")
    unpack_state(site, archive)
    old = contents(site)
    before = reports(site)
    assert before[0] and before[1]["owed"]
    for command in (["alarms"], ["drift"], ["why", "/srv/stored/managed"], ["rollback", "--dry-run"]):
        assert "state" not in site.run(*command, status=None).stderr.replace(str(site.root), "")
    assert site.apply("idle", "--dry-run").stderr == ""
    assert contents(site) == old and old[0] == 1

    site.run(*MIGRATE, status=1)
    assert contents(site)[0] > 1
    assert reports(site) == before


@pytest.mark.parametrize("archive", [*OLD_ARCHIVES, "format-2"])
def test_a_migrated_database_has_the_tables_of_a_new_one(site, archive):
    def definitions():
        version, statements = contents(site)
        return version, [statement for statement in statements if statement.startswith("CREATE")]

    site.run("apply", "-e", "")
    new = definitions()
    unpack_state(site, archive)
    site.run(*MIGRATE, status=1)
    assert definitions() == new


@pytest.mark.once
@pytest.mark.parametrize("fault", ["signal=KILL", "error=ENOSPC"])
@pytest.mark.parametrize("archive", OLD_ARCHIVES)
def test_a_fault_at_each_write_leaves_one_format_or_the_other(site, archive, fault):
    def migrate(*options):
        return run("strace", "-o", site.root / "trace", "-e", f"trace={CALLS}", *options,
                   site.agent, MIGRATE[0], "--config", site.config, *MIGRATE[1:], status=None)

    unpack_state(site, archive)
    old, expected = contents(site), reports(site)
    unpack_state(site, archive)
    migrate()
    new = contents(site)
    calls = re.findall(r"^(\w+)\(", (site.root / "trace").read_text(), re.MULTILINE)

    formats = set()
    for index, name in enumerate(calls):
        unpack_state(site, archive)
        done = migrate("-e", f"inject={name}:{fault}:when={calls[:index + 1].count(name)}")
        left = contents(site)
        assert left in (old, new), (name, index)
        assert "damaged" not in done.stderr and (done.returncode == -9 or fault != "signal=KILL")
        formats.add(left[0])
        assert reports(site) == expected
        site.run(*MIGRATE, status=1)
        assert contents(site) == new
    assert formats == {old[0], new[0]}


def test_agents_that_start_together_migrate_once(site):
    site.define("idle")
    unpack_state(site, "format-1")
    site.run(*MIGRATE, status=1)
    new = contents(site)
    unpack_state(site, "format-1")
    command = [site.agent, MIGRATE[0], "--config", site.config, *MIGRATE[1:]]
    agents = [subprocess.Popen(command, stderr=subprocess.PIPE, text=True) for _ in range(8)]
    for agent in agents:
        assert "'nothing' is neither" in agent.communicate()[1]
    assert contents(site) == new


def test_what_format_1_stored_as_text_keeps_its_meaning(site, throwaway):
    throwaway(f"""
        tar --extract --directory /srv --file {STORED}/origins-1.tar.gz
        agent() {{ "$AGENT" "$1" --config /srv/stored/agent.conf "${{@:2}}"; }}
        owed() {{ agent status --json | jq -c '[.owed[].class] | sort' >>out/owed; }}
        agent runs --json >out/runs
        touch /srv/stored/flag

        # The rollback of run 1 restored its file, and failed to refresh.
        agent rollback 1
        cp /srv/stored/loaded out/
        agent rollback 2
        owed
        agent apply --class notifies --class writes --class fails
        owed
        agent apply --class writes --class fails --host worker-1
        owed
        agent apply --class fails --personality worker
        owed
    """)
    assert (site.out / "loaded").read_text() == "old"
    assert list(map(json.loads, (site.out / "owed").read_text().split())) == [
        ["fails", "notifies", "writes"], ["fails", "writes"], ["fails"], []]
    assert [(run["hieradata"], run["manifest"]) for run in json.loads((site.out / "runs").read_text())] == [
        ("/srv/stored/current (with personality worker)", None), ("/srv/stored/hieradata", "run 1"),
        ("/srv/stored/hieradata (with host worker-1)", None), ("/srv/stored/hieradata", None)]


def test_a_link_is_followed_whatever_its_name(site):
    site.define("fails", {"exec": {"title": "flag", "command": f"test -e {site.out}/flag"}})
    link = site.root / "data (with certificates)"
    link.symlink_to(site.hieradata)
    site.apply("fails", "--hieradata", link, "--config-uuid", "target", status=1)
    site.write("out/flag", "")
    site.apply("fails")
    assert site.json("status")["up_to_date"]


def test_a_run_of_format_1_that_is_under_way_can_still_make_its_classes_owed(site):
    """As its rollback does: by position, and knowing nothing of what format 2 keeps beside the row."""
    site.define("writes")
    unpack_state(site, "format-1")
    site.run(*MIGRATE, status=1)
    with contextlib.closing(sqlite3.connect(site.root / "state/state.db")) as database, database:
        database.execute("REPLACE INTO demands VALUES ('writes', 0, 0, 1, 3, ?, NULL, 'undone')",
                         [f"{site.hieradata} (with host worker-1)"])
    for options, is_owed in (([], True), (["--host", "worker-1"], False)):
        site.apply("writes", *options)
        assert ("writes" in [row["class"] for row in site.json("status")["owed"]]) == is_owed
