"""A failure or a kill at each call that writes, flushes or renames, injected from outside by strace.
LONG_TESTS=1 tries every call; otherwise a seeded sample."""

import collections
import os
import random
import re
import shutil

import pytest

from support.site import run
from support.trees import snapshot, temporary_files, without_temporary_files

pytestmark = pytest.mark.once

CALLS = "write,pwrite64,fsync,fdatasync,syncfs,renameat,renameat2,unlinkat,mkdirat,symlinkat,fchmod,fchownat"
SAMPLE = None if os.environ.get("LONG_TESTS") else 10


def traced(site, *options, status=None):
    return run("strace", "-o", site.root / "trace", "-y", "-e", f"trace={CALLS},openat", *options,
               site.agent, "apply", "--config", site.config, "--class", "demo", status=status)


def trace_of(site):
    return (site.root / "trace").read_text().splitlines()


def start_over(site):
    for name in ("out", "state", "log"):
        shutil.rmtree(site.root / name, ignore_errors=True)
    for name in ("replaced", "edited", "removed", "chmod"):
        site.write(f"out/{name}", "old\n")


def prepare(site, extra_files):
    """Gives the trees before and after a run, and the calls that it makes, as (name, count so far)."""
    out = site.out
    site.define("demo",
                {"file": {"title": out / "replaced", "content": "new\n" * 20000, "mode": "0600"}},
                {"file": {"title": out / "d", "ensure": "directory", "mode": "0700"}},
                *({"file": {"title": out / f"d/{n}", "content": f"{n}\n"}} for n in range(extra_files)),
                {"file": {"title": out / "link", "ensure": "link", "target": "d"}},
                {"file": {"title": out / "removed", "ensure": "absent"}},
                {"file": {"title": out / "chmod", "mode": "0600"}},
                {"file_line": {"title": "edit", "path": out / "edited", "line": "new"}})
    start_over(site)
    old = snapshot(out)
    traced(site, status=0)
    counts, calls = collections.Counter(), []
    for line in trace_of(site):
        name = line.partition("(")[0]
        counts[name] += 1
        if name in CALLS.split(",") and not re.match(r"write\([12]<", line):
            calls.append((name, counts[name], str(out) in line or "journal/" in line))
    ours = [call for call in calls if call[2]]
    return old, snapshot(out), random.Random(1).sample(ours, SAMPLE) if SAMPLE else calls


def assert_each_old_or_new(tree, old, new):
    for name in {*tree, *old, *new}:
        assert tree.get(name) in (old.get(name), new.get(name)), name


@pytest.mark.parametrize("extra_files", [2, 30], ids=["flushed one by one", "flushed together"])
def test_failure_at_each_call(site, extra_files):
    old, new, calls = prepare(site, extra_files)
    for name, count, ours in calls:
        start_over(site)
        done = traced(site, "-e", f"inject={name}:error=EIO:when={count}")
        tree = snapshot(site.out)
        assert_each_old_or_new(tree, old, new)
        assert done.returncode == 1 if ours else done.returncode in (0, 1), (name, count, done.output)
        assert tree == new or done.returncode == 1, (name, count, done.output)
        # The steps are in one class, so nothing after the one that failed may land.
        failed = re.search(r"^Error.*File\[.*/(replaced|d)\]: cannot", done.output, re.MULTILINE)
        assert not failed or tree["edited"] == old["edited"], (name, count, done.output)
        for reported in re.findall(r"^Notice.*File\[.*/out/(.*)\]/(?:ensure|content|mode):", done.output, re.MULTILINE):
            assert tree.get(reported) == new.get(reported), (name, count, done.output)


@pytest.mark.parametrize("extra_files", [2, 30], ids=["flushed one by one", "flushed together"])
def test_kill_at_each_call(site, extra_files):
    old, new, calls = prepare(site, extra_files)
    for number, (name, count, _) in enumerate(calls):
        start_over(site)
        assert traced(site, "-e", f"inject={name}:signal=KILL:when={count}").returncode != 0
        assert_each_old_or_new(without_temporary_files(snapshot(site.out)), old, new)
        if number % 2:
            site.apply("demo")
            assert snapshot(site.out) == new, (name, count)
        else:
            site.run("rollback", status=None)
            assert snapshot(site.out) == old, (name, count)
        assert temporary_files(site.out) == []


@pytest.mark.parametrize("extra_files, flush", [(2, "fsync"), (30, "syncfs")])
def test_order_of_flushes_and_renames(site, extra_files, flush):
    prepare(site, extra_files)
    lines = [line for line in trace_of(site) if str(site.out) in line or "journal/" in line]
    renames = [index for index, line in enumerate(lines) if line.startswith("renameat")]
    before, after = lines[:renames[0]], lines[renames[-1]:]
    last_write = max(index for index, line in enumerate(before) if line.startswith("write"))
    assert any(line.startswith("fdatasync") and "journal/" in line for line in before[last_write:])
    assert sum(line.startswith(flush) for line in before[last_write:]) == (5 if flush == "fsync" else 1)
    assert any(line.startswith(flush) and line.endswith(f"<{site.out}>) = 0") for line in map(squeeze, after))
    created = [line for line in before if "O_CREAT" in line and ".agent-tmp-" in line]
    assert len(created) == extra_files + 2 and all("O_EXCL" in line and ", 0600)" in line for line in created)


def squeeze(line):
    return " ".join(line.split())


def test_only_what_depends_on_a_lost_write_is_held_back(site):
    site.write("site.pp", """
        file { '@OUT@/lost': content => 'x' }
        ~> exec { '/usr/bin/touch @OUT@/refreshed': refreshonly => true, require => File['@OUT@/other'] }
        file { '@OUT@/dependent': content => 'x', require => File['@OUT@/lost'] }
        file { '@OUT@/other': content => 'x' }
    """)
    done = run("strace", "-o", "/dev/null", "-P", site.out, "-e", "inject=renameat,renameat2:error=EIO:when=1",
               site.agent, "apply", "--config", site.config, site.root / "site.pp", status=1)
    assert sorted(snapshot(site.out)) == ["other"]
    assert "cannot create" in done.stderr and "lost]/ensure" not in done.stdout
