"""What a shipped site means for the host's later runs."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from support.site import wait_until

pytestmark = pytest.mark.once


def test_a_shipped_site_becomes_current_only_when_its_run_begins(fleet):
    fleet.empower()
    host, desk = fleet.add("web-1"), fleet.operator
    note = host.site.out / "note"
    desk.write("repo/hiera.yaml", "{version: 5, hierarchy: [{name: all, path: common.yaml}]}")
    desk.write("repo/manifests/site.pp", "node default { include note }")
    desk.write("repo/modules/note/manifests/init.pp", f"class note ($text) {{ file {{ '{note}': content => $text }} }}")

    def commit(text):
        desk.write("repo/data/common.yaml", f"note::text: {text}\n")
        return desk.run("site", "digest", "repo").stdout.strip()

    first = commit("one")
    assert fleet.fanout("--site", "repo", "--dry-run")["web-1"]["site"] == first
    assert host.status()["site"] is None and not note.exists()
    assert fleet.fanout("--site", "repo")["web-1"]["site"] == first
    assert note.read_text() == "one" and host.status()["up_to_date"]
    note.unlink()
    assert fleet.fanout("--class", "note")["web-1"]["site"] == first
    assert note.read_text() == "one"

    # A manual run has the lock, so the next site's request stays queued.
    second, out = commit("two"), host.site.out
    with ThreadPoolExecutor() as pool:
        try:
            manual = pool.submit(host.site.apply, "slow", "--hieradata", host.site.hieradata)
            wait_until((out / "slow").exists, "the manual run")
            rollout = pool.submit(fleet.fanout, "--site", "repo", "--class", "note")
            wait_until(lambda: host.status()["queued"], "the request")
            host.stop()
        finally:
            (out / "go").touch()
        manual.result()
        assert "note stays owed" in host.site.apply("note").stdout
        assert host.site.json("status")["site"] == first and note.read_text() == "one"

        host.start()
        assert rollout.result()["web-1"]["site"] == second
    assert host.status()["up_to_date"] and note.read_text() == "two"
