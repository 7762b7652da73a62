"""Real hosts and operators of version 0.1, in one fleet with today's."""

import pytest

from support.fleet import Host, define_classes
from support.released import released_agent
from support.site import Site, wait_until
from support.web_repository import WebRepository, files_on

pytestmark = [pytest.mark.once, pytest.mark.slow]


@pytest.fixture(scope="session")
def released():
    return released_agent()


def released_site(fleet, released, name, **broker):
    """Version 0.1 knows no admin_keys."""
    site = Site(fleet.folder / name, released)
    site.configure(host={"name": name, "personalities": ["worker"]},
                   broker={**{key: value for key, value in fleet.settings.items() if key != "admin_keys"}, **broker})
    return site


@pytest.fixture
def hosts(released, fleet):
    """One of today, and one of version 0.1. `motd` writes out/motd."""
    fleet.empower()
    fleet.make_host("new")
    fleet.hosts["old"] = Host(released_site(fleet, released, "old"))
    define_classes(fleet.hosts["old"].site)
    for host in fleet.hosts.values():
        host.site.define("motd", {"file": {"title": host.site.out / "motd", "content": "welcome\n"}})
    return fleet.join(*fleet.hosts.values())


def both(state):
    return {"new": state, "old": state}


@pytest.mark.parametrize("operator", ["new", "old"])
def test_either_operator_drives_both_kinds_of_host(released, fleet, hosts, operator):
    if operator == "old":
        fleet.operator = released_site(fleet, released, "old-desk", signing_key=fleet.key)

    for row in fleet.fanout("--class", "motd", "--dry-run").values():
        assert row["state"] == "planned" and "+welcome" in row["plan"]
    assert not any((host.site.out / "motd").exists() for host in hosts)
    assert fleet.states("--class", "motd", "--config-uuid", "one", "--batch", "1") == both("applied")
    assert [(host.site.out / "motd").read_text() for host in hosts] == ["welcome\n"] * 2
    assert fleet.states("--class", "motd", "--config-uuid", "one") == both("already applied")

    assert fleet.states("--class", "other", "--standing", "base", "--config-uuid", "two") == both("applied")
    wait_until(lambda: fleet.standing()["base"]["hosts"] == both("applied"))
    fleet.operator.run("fanout", "--withdraw", "base")
    assert fleet.standing() == {} and [host.runs("other") for host in hosts] == [1, 1]

    for host in hosts:
        (host.site.out / "broken").touch()
    for row in fleet.fanout("--class", "picky", "--config-uuid", "three", status=1).values():
        assert row["state"] == "failed" and "Exec[look]" in row["reason"]
    wait_until(lambda: [(row["config_target"], row["config_applied"], row["alarm"]) for row in fleet.listed().values()]
               == [("three", "two", "raised")] * 2)


def test_a_released_host_says_what_it_cannot_honour(released, fleet, hosts):
    new, old = hosts
    repository = WebRepository(fleet)
    commit = repository.commit("80")
    fleet.fanout("--class", "motd", "--config-uuid", "one")
    (old.site.out / "broken").touch()
    fleet.fanout("--class", "picky", "--config-uuid", "two", "--host", "old", status=1)

    def standing_of_old():
        status = old.status()
        return (status["config_target"], status["config_applied"], status["owed"], old.site.json("runs"),
                sorted(old.site.out.iterdir()))
    before = standing_of_old()

    for options, state_of_new in [
            ((*repository.options(), "--dry-run"), "planned"),
            (("--class", "count", "--dry-run", "--save-plan", fleet.folder / "plan"), "planned"),
            (("--cancel", "one"), "too late"),
            (("--rollback", "one", "--max-failures", "1"), "rolled back"),
            (("--class", "count", "--health", "other", "--max-failures", "1"), "applied"),
            (("--class", "count", "--rollback-on-failure", "--max-failures", "1"), "applied"),
            (("--class", "count", "--force"), "applied"),
            (("--waive", "picky", "--reason", "later"), "not owed"),
            (repository.options(), "applied"),
            ((*repository.options(), "--standing", "web"), "already applied")]:
        rows = fleet.fanout(*options, status=1)
        assert (rows["new"]["state"], rows["old"]["state"]) == (state_of_new, "refused"), options
        assert "too old" in rows["old"]["reason"] and not rows["old"]["succeeded"], options
        assert standing_of_old() == before, options
    assert "sends no log" in fleet.operator.run("fleet", "--log", "old", status=1).stderr

    assert (files_on(new), files_on(old)) == (commit.files, {})
    wait_until(lambda: [row["site"] for row in fleet.listed().values()] == [commit.digest, None])
    assert fleet.standing()["web"]["status"] == "applied on 1 of 2"

    # What it could not read holds up neither that host, nor an operator of its version.
    old.restart()
    fleet.operator = released_site(fleet, released, "old-desk", signing_key=fleet.key)
    assert fleet.listed()["new"]["config_applied"] == commit.id
    for name, known in [("old", "count"), ("new", "web")]:
        assert fleet.states("--class", known, "--host", name) == {name: "applied"}


def test_an_upgraded_host_is_the_same_host_and_takes_the_site_that_it_had_refused(fleet, hosts):
    _, host = hosts
    repository = WebRepository(fleet)
    commit = repository.commit("80")
    fleet.fanout("--class", "count", "--config-uuid", "one")
    assert fleet.states(*repository.options(), "--host", "old", "--standing", "web", status=1) == {"old": "refused"}

    host.stop()
    host.site.agent = fleet.agent
    host.site.configure(broker=fleet.settings)
    host.start()
    wait_until(lambda: fleet.standing()["web"]["hosts"] == {"old": "applied"})
    assert files_on(host) == commit.files and host.runs() == 1
    wait_until(lambda: fleet.listed()["old"]["site"] == commit.digest)
