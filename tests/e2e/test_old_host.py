"""A host with a long history: a command reads little of it, and still finds what another program has damaged."""

import contextlib
import os
import shutil
import sqlite3
import struct

import pytest

from support.site import run

pytestmark = pytest.mark.once

RUNS = 600
PAGE = 4096
SEAL_TIME_AT = 40


@pytest.fixture
def old(site):
    """Each old run fills a page."""
    site.define("touch", {"file": {"title": site.out / "file", "content": "x"}})
    site.apply("touch")
    with contextlib.closing(sqlite3.connect(site.root / "state/state.db")) as database, database:
        database.executemany("INSERT INTO runs (kind, state, steps) VALUES ('converge', 1, ?)",
                             [("[]".ljust(3000),)] * RUNS)
    site.configure(history={"runs": RUNS})
    site.apply("touch")
    return site


def pages_read(site, command, *arguments):
    trace = site.root / "trace"
    run("strace", "-o", trace, "-e", "trace=pread64", "-P", site.root / "state/state.db",
        site.agent, command, "--config", site.config, *arguments)
    return trace.read_text().count("pread64(")


def test_the_database_is_read_whole_only_when_its_seal_does_not_hold(old):
    for _ in range(12):  # Enough to move the log into the database.
        assert pages_read(old, "apply", "--class", "touch") < RUNS / 6
    assert pages_read(old, "status") < RUNS / 6

    seal, log = old.root / "state/state.db-checked", old.root / "state/state.db-wal"

    def age():
        content = bytearray(seal.read_bytes())
        struct.pack_into("q", content, SEAL_TIME_AT, struct.unpack_from("q", content, SEAL_TIME_AT)[0] - 3600 * 1000)
        seal.write_bytes(content)

    def reboot():
        seal.write_bytes(b"another" + seal.read_bytes()[7:])

    for change in (age, reboot, seal.unlink, lambda: seal.write_bytes(b"cut"), log.touch):
        change()
        assert pages_read(old, "status") > RUNS
        assert pages_read(old, "status") < RUNS / 6


@pytest.mark.parametrize("when", ["between runs", "during a run", "in a backup"])
def test_damage_to_a_page_that_no_command_needs_is_found_at_once(old, when):
    database = old.root / "state/state.db"
    damage = f"head -c {PAGE} /dev/zero | dd of={database} bs={PAGE} seek={RUNS // 2} conv=notrunc"
    if when == "during a run":
        old.apply_code(f"exec {{ '{damage}': provider => shell }}", status=2)
    elif when == "in a backup":
        run("sh", "-ec", f"cp -a state backup; {damage}; touch -r backup/state.db state/state.db;"
            " rm -r backup; cp -a state backup; rm -r state; mv backup state", cwd=old.root)
    else:
        times = database.stat()
        run("sh", "-c", damage)
        os.utime(database, ns=(times.st_atime_ns, times.st_mtime_ns))
    before = database.read_bytes()
    for command in (["status"], ["apply", "--class", "touch"], ["status"]):
        assert "is damaged" in old.run(*command, status=1).stderr
    assert database.read_bytes() == before


def test_journals_keep_their_rank_without_being_read_again(old):
    journals = old.root / "state/journal"
    removal = old.json("apply", "-e", f"file {{ '{old.out}/file': ensure => absent }}")["run"]
    shutil.copy(journals / str(removal), journals / "2")
    for number in range(3, 210):
        shutil.copy(journals / "1", journals / str(number))
    old.apply("touch")
    (old.out / "file").unlink()
    traced = run("strace", "-e", "trace=openat", old.agent, "apply", "--config", old.config, "--class", "touch")
    assert traced.stderr.count("/state/journal/") < 5
    kept = sorted(int(name) for name in os.listdir(journals) if name.isdigit())
    assert kept == [2, *range(12, 210), removal, removal + 1, removal + 2]
