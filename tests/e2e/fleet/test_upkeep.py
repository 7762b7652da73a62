"""Repair and timers on a host that gets its site from a fleet."""

import pytest
from support.site import Site, wait_until


@pytest.mark.once
def test_repair_and_timers_follow_the_current_site(fleet):
    fleet.empower()
    host = fleet.make_host("worker-0")
    out = host.site.out
    host.site.configure(drift={"repair": True}, converge=[{"classes": ["timed"], "every": "1s"}])
    fleet.join(host)
    wait_until(lambda: [owed["class"] for owed in host.status()["owed"]] == ["timed"], "the timer to fail")

    checkout = Site(fleet.folder / "checkout", fleet.agent)
    for version in ("one", "two"):
        for name in ("sent", "timed"):
            checkout.define(name, {"file": {"title": out / name, "content": version}})
        rollout = ("--site", checkout.root, "--class", "sent", "--config-uuid", version)
        assert fleet.states(*rollout) == {"worker-0": "applied"}
        wait_until(lambda: host.alarms() == [] and (out / "timed").read_text() == version, "the timer")

    host.site.configure(converge=[])
    host.reload()
    (out / "sent").write_text("spoilt")
    wait_until(lambda: (out / "sent").read_text() == "two" and host.alarms() == [], "the repair")

    assert fleet.states("--rollback", "two") == {"worker-0": "rolled back"}
    for name in ("sent", "timed"):
        (out / name).write_text("spoilt")
        wait_until(lambda: (out / name).read_text() == "one" and host.alarms() == [], "the repair")
    wait_until(lambda: fleet.listed()["worker-0"]["drift"] == [], "the host's report")
