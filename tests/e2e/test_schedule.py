"""The `schedule` type and metaparameter."""

import contextlib
import sqlite3
import time

import pytest

UUID = "013255f8-5568-4260-92c3-b91acbeeb274"
HOUR, DAY = 3600, 86400


def step(name, schedule):
    return f"exec {{ '/bin/echo {name} >>@OUT@/ran': schedule => '{schedule}' }}\n"


def ran(site):
    """Since the last call."""
    path = site.out / "ran"
    names = path.read_text().split() if path.exists() else []
    path.unlink(missing_ok=True)
    return names


def scheduled(schedules):
    return "".join(f"schedule {{ '{name}': {terms} }} {step(name, name)}" for name, terms in schedules.items())


def zone_at(hour):
    """A time zone in which it is half past this hour, and the day of the week there, from 0 for Sunday."""
    now = int(time.time())
    ahead = (hour * HOUR + HOUR // 2 - now) % DAY
    zone = f"TEST-{ahead // HOUR}:{ahead // 60 % 60:02}:{ahead % 60:02}"
    return {"TZ": zone}, (time.gmtime(now + ahead).tm_wday + 1) % 7


def let_pass(site, seconds):
    with contextlib.closing(sqlite3.connect(next(site.root.rglob("state.db")))) as db, db:
        db.execute("UPDATE settings SET value = value - ? WHERE name LIKE 'taken %'", [seconds])


def test_periods(site):
    code = "".join(step(name, name) for name in ["puppet", "hourly", "daily", "weekly", "monthly", "never"])
    code += scheduled({"often": "period => daily, repeat => 12", "midnight": "period => daily, periodmatch => number"})
    zone, _ = zone_at(2)

    def after(seconds):
        let_pass(site, seconds)
        site.apply_code(code, status=None, env=zone)
        return ran(site)

    site.apply_code(code, "--dry-run", status=None)
    site.apply_code(code, status=2, env=zone)
    assert ran(site) == ["puppet", "hourly", "daily", "weekly", "monthly", "often", "midnight"]
    assert after(0) == []
    assert after(HOUR // 2) == ["puppet"]
    assert after(HOUR) == ["puppet", "hourly"]
    assert after(2 * HOUR) == ["puppet", "hourly", "often", "midnight"]
    assert after(8 * DAY) == ["puppet", "hourly", "daily", "weekly", "often", "midnight"]
    site.apply_code(code, "--ignoreschedules", status=2)
    assert len(ran(site)) == 8


def test_ranges_and_weekdays(site):
    zone, today = zone_at(2)
    yesterday = ["Sat", "sunday", "Mon", "Tues", "wed", "Thursday", "Fri"][today]
    site.apply_code(scheduled({
        "within": "range => '2 - 4'", "before": "range => '2:45 - 4'", "after": "range => '0 - 2:15:30'",
        "either": "range => ['5-6', '02:00-03:00']", "overnight": "range => '22 - 3'", "evening": "range => '22 - 1'",
        "today": f"weekday => {today}", "other": f"weekday => ['{yesterday}']",
        "began": f"range => '22 - 3', weekday => '{yesterday}'", "begins": f"range => '22 - 3', weekday => '{today}'",
    }), status=2, env=zone)
    assert ran(site) == ["within", "either", "overnight", "today", "began"]


def test_a_step_that_failed_is_due_again(site):
    code = "exec { '/bin/test -e @OUT@/ready': schedule => daily }"
    site.apply_code(code, status=4)
    (site.out / "ready").touch()
    site.apply_code(code, status=2)
    site.apply_code(code, status=0)


def test_a_refresh_waits_for_the_schedule_and_what_follows_does_not(site):
    code = """
        define inner { exec { '/bin/echo refreshed >>@OUT@/ran': refreshonly => true } }
        file { '@OUT@/a': content => a } ~> inner { 'a': schedule => never }
        -> exec { '/bin/echo next >>@OUT@/ran': }"""
    site.apply_code(code, status=2)
    assert ran(site) == ["next"]
    site.apply_code(code, "--ignoreschedules", status=2)
    assert ran(site) == ["refreshed", "next"]


def test_a_step_that_is_left_out_does_not_clear_the_alarm(site):
    site.write("modules/nightly/manifests/init.pp", f"class nightly {{ {step('a', 'never')} }}")
    assert "not applied, because of its schedule" in site.apply("nightly", "--config-uuid", UUID, status=1).stderr
    site.apply("nightly")
    assert len(site.json("alarms")) == 1
    site.apply("nightly", "--ignoreschedules")
    assert site.json("alarms") == []
    site.apply("nightly")
    assert site.json("alarms") == []


@pytest.mark.parametrize("terms, complaint", [
    ("range => '2'", "two times of day"),
    ("range => '2 - 24'", "two times of day"),
    ("weekday => 7", "'7' is not a day of the week"),
    ("repeat => 0", "1 or more"),
    ("repeat => 2, periodmatch => number", "must be 1"),
])
def test_a_bad_schedule_stops_the_run_before_any_change(site, terms, complaint):
    assert complaint in site.apply_code(step("a", "daily") + f"schedule {{ 'b': {terms} }}", status=1).stderr
    assert ran(site) == []


def test_the_default_schedules_can_be_replaced_or_switched_off(site):
    site.apply_code(scheduled({"daily": "period => never"}), status=0)
    assert "no schedule 'daily'" in site.apply_code(step("a", "daily"), "--no-default_schedules", status=1).stderr


def test_a_week_of_the_calendar_is_over_before_seven_days_are(site):
    zone, _ = zone_at(2)
    code = scheduled({"week": "period => weekly, periodmatch => number"})
    site.apply_code(code, status=2, env=zone)
    site.apply_code(code, status=0, env=zone)
    let_pass(site, 7 * DAY - HOUR)
    site.apply_code(code, status=2, env=zone)
