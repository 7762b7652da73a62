"""What becomes of the steps of a batch of staged writes when one of them is lost. strace injects the faults."""

import json

import pytest

from support.site import run
from support.trees import snapshot

pytestmark = pytest.mark.once


def apply_with_fault(site, fault):
    """The fault is one of the calls on the out folder. Gives each step's status."""
    done = run("strace", "-o", "/dev/null", "-P", site.out, "-e", f"inject={fault}:error=EIO:when=1",
               site.agent, "apply", "--json", "--config", site.config, site.root / "site.pp", status=1)
    steps = json.loads(done.stdout)["steps"]
    return {step["resource"].removesuffix("]").replace("[", "/").split("/")[-1]: step["status"] for step in steps}


@pytest.mark.parametrize("between", ["", "file_line { early: path => '@OUT@/other', line => y }"],
                         ids=["one commit", "a commit in the middle"])
def test_a_loss_passes_through_classes_and_unchanged_steps(site, between):
    site.write("out/right", "x")
    site.write("site.pp", f"""
        class first {{ file {{ '@OUT@/lost': content => x }} }}
        class second {{ file {{ '@OUT@/right': content => x }} }}
        include first, second
        Class[first] -> Class[second]
        file {{ '@OUT@/other': content => "x\\n" }}
        {between}
        file {{ '@OUT@/dependent': content => x, require => Class[second] }}
    """)
    statuses = apply_with_fault(site, "renameat,renameat2")
    statuses.pop("early", None)
    assert statuses == {"lost": "failed", "right": "skipped", "other": "changed", "dependent": "skipped"}
    assert sorted(snapshot(site.out)) == ["other", "right"]


def test_a_step_that_fails_behind_a_lost_one_lands_nothing(site):
    site.write("source/a", "a")
    site.write("source/b/inside", "b")
    site.write("out/tree/b/inside/kept", "")
    site.write("site.pp", f"""
        file {{ '@OUT@/lost': content => x }}
        -> file {{ '@OUT@/tree': source => '{site.root}/source', recurse => true }}
    """)
    assert apply_with_fault(site, "renameat,renameat2") == {"lost": "failed", "tree": "skipped"}
    assert not (site.out / "tree/a").exists()


def test_a_refresh_that_is_a_write_stays_owed_until_it_lands(site):
    site.write("out/app.ini", "")
    site.write("site.pp", """
        exec { change: command => '/usr/bin/touch @OUT@/changed', creates => '@OUT@/changed' }
        ~> ini_setting { stamp: path => '@OUT@/app.ini', setting => stamp, value => 1, refreshonly => true }
    """)
    assert apply_with_fault(site, "renameat,renameat2") == {"change": "changed", "stamp": "failed"}
    site.run("apply", "site.pp")
    assert "stamp" in (site.out / "app.ini").read_text()


def test_a_change_that_landed_before_its_step_was_skipped_keeps_its_refresh_owed(site):
    site.write("out/folder/kept", "")
    site.write("site.pp", """
        file { '@OUT@/not-durable': content => x }
        -> file { '@OUT@/folder/config': content => x }
        ~> exec { restart: command => '/usr/bin/touch @OUT@/restarted', refreshonly => true }
    """)
    assert apply_with_fault(site, "fsync") == {"not-durable": "failed", "config": "skipped", "restart": "skipped"}
    assert (site.out / "folder/config").exists()
    site.run("apply", "site.pp")
    assert (site.out / "restarted").exists()


def test_a_journal_folder_that_cannot_be_opened_is_named_with_the_cause(site):
    def apply(content, *options):
        return run("strace", "-o", site.root / "trace", "-P", site.root / "state/journal", "-e", "trace=openat",
                   *options, site.agent, "apply", "--config", site.config, "-e",
                   f"file {{ '{site.out}/a': content => {content} }}", status=None)

    apply("one")
    apply("two")
    number = 1 + ["O_PATH" in line for line in (site.root / "trace").read_text().splitlines()].index(True)
    done = apply("three", "-e", f"inject=openat:error=EMFILE:when={number}")
    assert done.returncode == 1 and "state/journal': Too many open files" in done.stderr
