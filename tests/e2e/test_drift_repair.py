"""drift.repair: the daemon applies the class of a file that has drifted, and knows when not to."""

import sqlite3
from contextlib import closing

import pytest
from support.daemon import Daemon
from support.site import wait_until

DRIFT, NO_REPAIR = "250.900", "250.901"


@pytest.fixture(autouse=True)
def repairing(site):
    site.configure(drift={"repair": True})


def alarms(daemon):
    return {alarm["alarm_id"]: alarm["reason_text"] for alarm in daemon.alarms()}


def repairs(site):
    """The classes of each, the oldest first."""
    return [run["classes"] for run in reversed(site.json("runs")) if run["kind"] == "repair"]


def is_idle(daemon):
    status = daemon.status()
    return status["queued"] == 0 and status["alarms"] == [] and status["drift_watched"]


def spoil_and_await_repair(daemon, path):
    right = path.read_text()
    path.write_text("spoilt")
    wait_until(lambda: path.read_text() == right, "the repair")
    wait_until(lambda: is_idle(daemon), "the alarms to clear")


def let_an_hour_pass(site):
    with closing(sqlite3.connect(site.root / "state/state.db", isolation_level=None, timeout=60)) as state:
        state.execute("UPDATE repairs SET since = since - 3600000")


def write_classes(site, **bodies):
    for name, body in bodies.items():
        site.write(f"modules/{name}/manifests/init.pp", body)


def test_a_repair_applies_as_little_of_the_request_as_gives_the_same(site):
    write_classes(
        site,
        plain="class plain { file { '@OUT@/plain': content => 'p' } }",
        tuned="class tuned ($port = 80) { file { '@OUT@/tuned': content => \"port $port\" } }",
        heard="class heard { file { '@OUT@/heard': content => 'h' } }",
        shared="class shared { file { '@OUT@/shared': ensure => file, mode => '0644' } }",
        role="class role { include plain class { tuned: port => 81 } }",
        other="""class other {
            exec { '/bin/echo x >> @OUT@/refreshes': refreshonly => true, subscribe => File['@OUT@/heard'] }
            file_line { 'a': path => '@OUT@/shared', line => 'a', require => File['@OUT@/shared'] }
        }""")
    asked = ["role", "heard", "shared", "other"]
    with Daemon(site) as daemon:
        assert daemon.request(*asked, config_uuid="v1")["state"] == "applied"
        for name in ("plain", "tuned", "heard"):
            spoil_and_await_repair(daemon, site.out / name)
        assert (site.out / "tuned").read_text() == "port 81"
        assert (site.out / "refreshes").read_text() == "x\nx\n"
        (site.out / "shared").unlink()
        wait_until(lambda: len(repairs(site)) == 4 and is_idle(daemon))
        assert (site.out / "shared").read_text() == "a\n"
        assert repairs(site) == [["plain"], ["role"], asked, asked]
        assert daemon.status()["config_applied"] == "v1"


def test_a_repair_reads_what_the_class_was_applied_on(site):
    site.configure(host={"personalities": ["controller", "worker"]})
    write_classes(site, web="class web ($text) { file { '@OUT@/web': content => $text } }",
                  db="class db ($text) { file { '@OUT@/db': content => $text } }")
    site.write("hieradata/global.yaml", "{web::text: usual, db::text: usual}")
    site.write("hieradata/worker.yaml", "web::text: for a worker")
    site.write("elsewhere/global.yaml", "db::text: from elsewhere")
    site.apply("db", "--hieradata", "elsewhere")
    site.apply_code("file { '@OUT@/own': content => 'own' }", status=2)
    with Daemon(site) as daemon:
        daemon.request("web", personalities=["worker"])
        for name, text in (("web", "for a worker"), ("db", "from elsewhere"), ("own", "own")):
            spoil_and_await_repair(daemon, site.out / name)
            assert (site.out / name).read_text() == text


def test_a_class_of_a_sites_own_manifest_is_repaired_and_the_rest_stays_watched(site):
    site.write("checkout/hieradata/global.yaml", "{}")
    site.write("checkout/modules/web/manifests/init.pp", "class web { file { '@OUT@/web': content => 'w' } }")
    site.write("checkout/manifests/site.pp", "node default { include web file { '@OUT@/node': content => 'n' } }")
    site.run("apply", "--site", "checkout")
    with Daemon(site) as daemon:
        for name in ("web", "node"):
            spoil_and_await_repair(daemon, site.out / name)
    assert repairs(site) == [["web"], []]


def test_it_stops_when_a_file_keeps_changing_until_the_class_is_applied(site):
    fought, calm = site.out / "fought", site.out / "calm"
    site.define("fought", {"file": {"title": fought, "content": "right"}})
    site.define("calm", {"file": {"title": calm, "content": "right"}})
    site.apply("fought", "--class", "calm")
    with Daemon(site) as daemon:
        for _ in range(5):
            spoil_and_await_repair(daemon, fought)
            let_an_hour_pass(site)
        daemon.restart()
        fought.write_text("spoilt")
        reason = wait_until(lambda: alarms(daemon).get(NO_REPAIR))
        assert f"{fought} in fought: it keeps changing" in reason and DRIFT in alarms(daemon)

        calm.write_text("spoilt")
        wait_until(lambda: calm.read_text() == "right" and daemon.status()["drift"] == [str(fought)])
        assert repairs(site) == [["fought"]] * 5 + [["calm"]] and fought.read_text() == "spoilt"

        site.apply("fought")
        wait_until(lambda: is_idle(daemon))
        spoil_and_await_repair(daemon, fought)


def test_a_class_that_has_lost_its_file_or_left_its_request_is_not_applied_again(site):
    write_classes(site, first="class first { file { '@OUT@/moved': content => 'first' } }",
                  second="class second { file { '@OUT@/moved': content => 'second' } }",
                  gone="class gone { file { '@OUT@/gone': content => 'g' } }", role="class role { include gone }")
    with Daemon(site) as daemon:
        for name in ("first", "second", "role"):
            daemon.request(name)
        spoil_and_await_repair(daemon, site.out / "moved")
        assert repairs(site) == [["second"]]
        assert "by run 4, a repair of drift" in site.run("why", site.out / "moved").stdout
        assert site.json("why", site.out / "moved")["last_change"]["kind"] == "repair"

        write_classes(site, role="class role { }")
        site.write("out/gone", "spoilt")
        assert "/gone in gone" in wait_until(lambda: alarms(daemon).get(NO_REPAIR))
        assert repairs(site) == [["second"], ["role"]]
        site.run("drift", "--forget", "gone")
        wait_until(lambda: is_idle(daemon))


@pytest.mark.parametrize("is_requested", [False, True])
def test_a_repair_that_mends_the_file_and_then_fails_raises_an_alarm(site, is_requested):
    write_classes(site, role="class role { include web }", web="""class web {
        file { '@OUT@/web': content => 'w' } ~> exec { '/usr/bin/test ! -e @OUT@/broken': refreshonly => true } }""")

    def owed():
        return [entry["class"] for entry in daemon.status()["owed"]]

    def apply_role():
        site.apply("role", *(["--config-uuid", "v1"] if is_requested else []))

    apply_role()
    with Daemon(site) as daemon:
        broken = site.write("out/broken", "")
        site.write("out/web", "spoilt")
        assert wait_until(owed) == ["role" if is_requested else "web"]
        assert (site.out / "web").read_text() == "w"

        site.run("alarms", "--waive", *owed(), "--reason", "it can wait")
        site.write("out/web", "spoilt")
        wait_until(lambda: "its last run failed" in alarms(daemon).get(NO_REPAIR, ""))
        assert repairs(site) == [["web"]]

        broken.unlink()
        apply_role()
        wait_until(lambda: is_idle(daemon))


def test_a_manifest_that_is_gone_does_not_become_owed(site):
    site.apply_code("file { '@OUT@/own': content => 'own' }", status=2)
    (site.root / "site.pp").unlink()
    site.write("out/own", "spoilt")
    with Daemon(site) as daemon:
        assert "cannot be mended" in wait_until(lambda: alarms(daemon).get(NO_REPAIR))
        assert daemon.status()["owed"] == []


def test_what_a_person_has_set_aside_is_not_repaired(site):
    write_classes(site, tried="class tried ($text = 'asked') { file { '@OUT@/tried': content => $text } }")
    site.define("undone", {"file": {"title": site.out / "undone", "content": "new"}})
    site.define("usual", {"file": {"title": site.out / "usual", "content": "right"}})
    site.write("out/undone", "old")
    site.apply("undone")
    site.run("rollback")
    site.run("alarms", "--waive", "undone", "--reason", "a bad idea")
    site.apply("tried", "--config-uuid", "v1")
    site.run("apply", "-e", site.expand("class { tried: text => 'trial' } file { '@OUT@/code': content => 'c' }"))
    site.apply("usual")
    for name in ("tried", "undone", "code"):
        site.write(f"out/{name}", "spoilt")

    with Daemon(site) as daemon:
        reason = wait_until(lambda: alarms(daemon).get(NO_REPAIR))
        assert "/tried in tried: tried is out of date" in reason
        assert "/undone in undone: its last run failed, was rolled back" in reason and "/code in main:-e" in reason

        site.configure(shadow=True)
        daemon.reload()
        site.write("out/usual", "spoilt")
        wait_until(lambda: "/usual in usual: shadow mode is on" in alarms(daemon).get(NO_REPAIR, ""))
        site.configure(drift={"watch": True, "repair": False})
        daemon.reload()
        assert NO_REPAIR not in alarms(daemon) and DRIFT in alarms(daemon)
    assert repairs(site) == []
