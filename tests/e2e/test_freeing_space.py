"""Removals on a full disk, what the journal keeps of them, and what a rollback says of the rest."""

import os

import pytest

from support.applies import on_host
from support.site import run
from support.trees import snapshot

REMOVALS = {"tidy": "tidy { '%s': recurse => 1, matches => '*.tar' }",
            "absent": "file { '%s': ensure => absent, force => true }",
            "purge": "file { '%s': ensure => directory, recurse => true, purge => true }"}
each_removal = pytest.mark.parametrize("removal", REMOVALS.values(), ids=REMOVALS)


def journals(site):
    return sorted(os.listdir(site.root / "state/journal"))


@each_removal
def test_removal_frees_the_nearly_full_disk_of_the_state(site, throwaway, removal):
    on_host(site, f"""
        mount -t tmpfs -o X-mount.mkdir,size=14m,mode=700 tmpfs state
        mkdir state/archives
        for name in a b c d; do head -c 3M /dev/zero >state/archives/$name.tar; done
        applies 2 "{removal % (site.root / 'state/archives')}"
        is "$(grep -c 'Warning: a rollback will not be able to restore' output)" 1
        is "$(find state -name '*.tar')" ''
        (($(df -m --output=avail state | tail -n 1) >= 13))
        fails agent rollback 2>output
        is "$(grep -c 'tar: it was removed, and was too large' output)" 4
    """)


@each_removal
@pytest.mark.parametrize("limit", ["size=4k", "size=4k,nr_inodes=2"], ids=["no blocks", "no inodes"])
def test_only_a_removal_goes_ahead_without_room_for_the_journal(site, throwaway, removal, limit):
    on_host(site, f"""
        mkdir -p state/journal /srv/archives
        echo old | tee /srv/archives/a.tar /srv/config
        mount -t tmpfs -o {limit} tmpfs state/journal
        fails cp /dev/zero state/journal/filler
        applies 6 "file {{ '/srv/config': content => new }} {removal % '/srv/archives'}"
        says 'Warning: there is no room to record all removals'
        grep 'File./srv/config.: cannot add to the journal.*No space left on device' output
        is "$(find /srv -name '*.tar')$(</srv/config)" old
        fails agent rollback 2>output
        says '{"has no journal" if "inodes" in limit else "removed files that this journal had no room to record"}'
    """)


@pytest.mark.once
@pytest.mark.parametrize("error, status, left", [("ENOSPC", 0, []), ("EDQUOT", 0, []), ("EIO", 1, ["a"])])
@pytest.mark.parametrize("call", ["write", "fdatasync"])
def test_only_lack_of_space_excuses_a_removal_from_the_journal(site, call, error, status, left):
    site.write("out/a", "old")
    run("strace", "-o", "/dev/null", "-P", site.root / "state/journal/1", "-e", f"inject={call}:error={error}",
        site.agent, "apply", "--config", site.config, "-e", REMOVALS["absent"] % (site.out / "a"), status=status)
    assert os.listdir(site.out) == left
    if not left:
        assert "had no room to record" in site.run("rollback", status=1).stderr


@each_removal
def test_small_files_come_back_and_a_large_one_is_named(site, removal):
    site.write("out/d/a.tar", "first")
    site.write("out/d/c.tar", "second", 0o600)
    before = snapshot(site.out)
    large = site.write("out/d/b.tar", bytes(5 << 20))
    assert f"will not be able to restore '{large}'" in site.apply_code(removal % large.parent, status=2).stderr
    assert (site.root / "state/journal/1.removed").read_text() == "firstsecond"
    assert f"{large}: it was removed" in site.run("rollback", status=1).stderr
    assert f"{large}: not restored" in site.run("rollback", "--force").stderr
    assert snapshot(site.out) == before


def test_rollback_on_failure_restores_a_large_file(site):
    large = site.write("out/large", bytes(5 << 20))
    site.apply_code(REMOVALS["absent"] % large + "-> exec { '/bin/false': }", "--rollback-on-failure", status=4 | 2)
    assert large.read_bytes() == bytes(5 << 20)


def test_large_copies_push_out_no_journal_when_the_run_has_ended(site):
    site.configure(journal={"max_size": "64K"})
    site.write("out/config", "x" * 50000)
    site.apply_code("file { '@OUT@/config': content => new }", status=2)
    done = site.apply_code(REMOVALS["absent"] % site.write("out/large", "l" * 40000), "--rollback-on-failure", status=2)
    assert "restore the files that run 2 removed" in done.stderr and journals(site) == ["1", "2"]


def test_copies_of_removed_files_give_way_to_other_journals(site):
    site.configure(journal={"max_size": "64K"})
    config = site.write("out/config", "x" * 50000)
    site.apply_code("file { '@OUT@/config': content => new }", status=2)
    for number in range(2, 7):
        site.write("out/junk", "j" * 4000)
        site.apply_code(f"file {{ '@OUT@/junk': ensure => absent; '@OUT@/{number}': content => x }}", status=2)
    assert journals(site) == ["1", "2", "3", "4", "5", "5.removed", "6", "6.removed"]
    assert "junk: it was removed" in site.run("rollback", "4", status=1).stderr
    site.run("rollback", "1")
    assert config.read_text() == "x" * 50000


@pytest.mark.parametrize("more", ["", "file { '@OUT@/other': content => x }"], ids=["alone", "with a change"])
def test_last_removal_can_be_undone_when_other_journals_fill_the_room(site, more):
    site.configure(journal={"max_size": "64K"})
    for size in (50000, 11000):
        site.write("out/config", "x" * size)
        site.apply_code("file { '@OUT@/config': content => new }", status=2)
    used = sum(path.stat().st_size for path in (site.root / "state/journal").iterdir())
    site.configure(journal={"max_size": str(used + (2000 if more else 10))})
    small = site.write("out/small", "s" * 3500)
    site.apply_code(REMOVALS["absent"] % small + more, status=2)
    site.apply_code("")
    assert journals(site) == ["1", "2", "3", "3.removed"]
    site.run("rollback")
    assert small.read_text() == "s" * 3500


def test_journals_of_removals_are_counted_apart(site):
    folder, config = site.root / "state/journal", site.write("out/config", "old")
    site.apply_code("file { '@OUT@/config': content => new }", status=2)
    for _ in range(201):
        site.write("out/junk", "")
        site.apply_code(REMOVALS["absent"] % "@OUT@/junk", status=2)
    assert sorted(int(path.name) for path in folder.iterdir() if not path.suffix) == [1, *range(3, 203)]
    assert not (folder / "2.removed").exists()
    site.run("rollback", "1")
    assert config.read_text() == "old"


def test_records_of_a_great_many_removals_are_bounded(site):
    site.configure(journal={"max_size": "64K"})
    config = site.write("out/config", "old")
    for number in range(300):
        site.write(f"out/d/{number}.tar", "")
    code = REMOVALS["tidy"] % "@OUT@/d" + "-> file { '@OUT@/config': content => new }"
    assert site.apply_code(code, status=2).stderr.count("no room to record all removals") == 1
    assert os.listdir(site.out / "d") == [] and (site.root / "state/journal/1").stat().st_size < 10000
    assert "had no room to record" in site.run("rollback", status=1).stderr
    files = site.json("rollback", "--force")["files"]
    assert [file["path"] for file in files if "reason" in file] == [str(site.root / "state/journal/1")]
    assert config.read_text() == "old"


def test_damaged_copy_of_a_removed_file_is_not_restored(site):
    path = site.write("out/a", "old")
    site.apply_code(REMOVALS["absent"] % path, status=2)
    (site.root / "state/journal/1.removed").write_text("OLD")
    assert "damaged" in site.run("rollback", status=1).stderr and not path.exists()
