"""From a git commit to five hosts, with no login to any: nothing here uses a host's settings, socket, state or log."""

import pytest

from support.site import wait_until
from support.web_repository import WebRepository, files_on, starts_on

NAMES = [f"web-{number}" for number in range(5)]
GATED = ("--batch", "2", "--health", "web::answers")


def column(rows, field):
    return [row[field] for row in rows.values()]


def await_table(fleet, **columns):
    """A host's answer to a rollout may come before its report of how it then stands."""
    def shown():
        rows = fleet.listed()
        return {field: column(rows, field) for field in columns}
    try:
        wait_until(lambda: shown() == columns)
    except AssertionError:
        assert shown() == columns


def await_all_on(fleet, commit):
    await_table(fleet, site=[commit.digest] * 5, config_target=[commit.id] * 5, config_applied=[commit.id] * 5,
                alarm=["clear"] * 5, drift=[[]] * 5, waiting=[[]] * 5)
    assert [files_on(host) for host in fleet.hosts.values()] == [commit.files] * 5


@pytest.mark.once
def test_a_change_goes_out_fails_is_undone_and_is_mended(fleet):
    fleet.empower()
    seat, repository = fleet.operator, WebRepository(fleet)
    hosts = [fleet.make_host(name) for name in NAMES]
    for host in hosts:
        host.site.configure(drift={"watch": True})
        host.launch()
    await_table(fleet, alarm=["clear"] * 5, site=[None] * 5)

    # The plan. All five would change, and none does.
    first = repository.commit("8080")
    rows = fleet.fanout(*repository.options(), "--dry-run")
    assert (column(rows, "state"), column(rows, "would_change")) == (["planned"] * 5, [True] * 5)
    assert all("web.conf" in plan for plan in column(rows, "plan"))
    assert not any(map(files_on, hosts)) and column(fleet.listed(), "site") == [None] * 5

    # A canary, and then exactly what a second plan shows.
    canary = fleet.fanout(*repository.options(), "--host", "web-4", *GATED, "--soak", "1")["web-4"]
    assert (canary["state"], canary["site"]) == ("applied", first.digest) and "operator" in canary["signer"]
    assert [files_on(host) for host in hosts] == [{}] * 4 + [first.files]
    rows = fleet.fanout(*repository.options(), "--dry-run", "--save-plan", seat.root / "plan")
    assert column(rows, "would_change") == [True] * 4 + [False]
    assert column(fleet.fanout("--plan", seat.root / "plan", *GATED), "site") == [first.digest] * 5
    await_all_on(fleet, first)

    # A bad change. The canary is down, so the operator withdraws its request, and goes on to the others.
    hosts[4].kill()
    bad = repository.commit("eighty", pages=("index", "offer"))
    assert fleet.states(*repository.options(), "--host", "web-4", "--timeout", "1", status=1) == {"web-4": "missing"}
    assert [request["config_uuid"] for request in fleet.listed()["web-4"]["waiting"]] == [bad.id]
    assert fleet.states("--cancel", bad.id, "--timeout", "1") == {"web-4": "will drop"}
    rows = fleet.fanout(*repository.options(), *GATED, "--soak", "10m", status=1)
    assert "unhealthy" in column(rows, "state")[:2] and not any(column(rows, "succeeded"))
    assert column(rows, "state")[2:] == ["not sent"] * 3
    assert [files_on(host) for host in hosts] == [bad.files] * 2 + [first.files] * 3
    await_table(fleet, site=[bad.digest] * 2 + [first.digest] * 3, waiting=[[]] * 5)

    # The cause, from the seat.
    ill = next(row for row in rows.values() if row["state"] == "unhealthy")
    assert "Exec[ask the server]" in ill["reason"] and "no such port: eighty" in ill["output"]
    assert "no such port: eighty" in seat.run("fleet", "--log", ill["host"], ill["run"]).stdout
    table = seat.run("fleet").stdout
    assert "ask the server" in " ".join(table.split()) and max(map(len, table.splitlines())) <= 80

    # The way back. The page that the change added goes, and the servers start as they did before.
    rows = fleet.fanout("--rollback", bad.id, "--host", "web-0,web-1", *GATED)
    assert (column(rows, "state"), column(rows, "site")) == (["rolled back"] * 2, [first.digest] * 2)
    await_all_on(fleet, first)

    # The fix. The host that is down gets it when it returns, and never runs the bad change.
    fixed = repository.commit("80", pages=("index", "offer"))
    rows = fleet.fanout(*repository.options(), "--host", ",".join(NAMES[:4]), *GATED)
    assert (column(rows, "state"), column(rows, "site")) == (["applied"] * 4, [fixed.digest] * 4)
    assert fleet.states(*repository.options(), "--host", "web-4", "--timeout", "1", status=1) == {"web-4": "missing"}
    down = fleet.listed()["web-4"]
    assert (down["site"], [request["config_uuid"] for request in down["waiting"]]) == (first.digest, [fixed.id])
    hosts[4].launch()
    await_all_on(fleet, fixed)
    assert [starts_on(host) for host in hosts] == [["8080", "eighty", "8080", "80"]] * 2 + [["8080", "80"]] * 3
    assert column(fleet.listed(), "signer") == [canary["signer"]] * 5
