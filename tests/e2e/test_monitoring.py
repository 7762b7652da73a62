"""metrics.file, `agent status --check`, and drift in the status."""

import os

from prometheus_client.parser import text_string_to_metric_families
from support.daemon import Daemon
from support.site import wait_until


def metrics(path):
    """By name without the prefix, and for a sample with labels by that and their values."""
    samples = [sample for family in text_string_to_metric_families(path.read_text()) for sample in family.samples]
    assert all(sample.name.startswith("manifest_agent_") for sample in samples)
    return {" ".join([sample.name.removeprefix("manifest_agent_"), *sample.labels.values()]): sample.value
            for sample in samples}


def has(path, expected):
    return path.exists() and expected.items() <= metrics(path).items()


def define_classes(site):
    site.define("good", {"file": {"title": site.out / "a", "content": "a"}})
    site.define("bad", {"exec": {"title": 'say "no" | fail', "command": ["false"]}})


def test_manual_commands_keep_the_metrics(site):
    path = site.root / "exporter/agent.prom"
    site.configure(metrics={"file": path})
    define_classes(site)
    site.apply("good", "--dry-run")
    assert not path.exists()

    site.apply("good", "--config-uuid", "v1", umask=0o077)
    assert has(path, {"out_of_date": 0, "alarms": 0, "last_run_success": 1, "last_run_steps changed": 1})
    assert "\nmanifest_agent_out_of_date 0\n" in path.read_text() and 'config_applied="v1"' in path.read_text()
    assert path.stat().st_mode & 0o777 == 0o644 and path.parent.stat().st_mode & 0o777 == 0o755
    success = metrics(path)["last_run_timestamp_seconds"]

    site.apply("bad", "--config-uuid", "v2", status=1)
    assert has(path, {"out_of_date": 1, "owed_classes": 1, "alarm_active 250.001 major": 1, "last_run_number": 2,
                      "last_run_success": 0, "last_run_steps failed": 1, "last_success_timestamp_seconds": success})
    site.run("alarms", "--waive", "bad", "--reason", "a test")
    assert has(path, {"out_of_date": 0, "last_run_success": 0})
    site.run("rollback", "1")
    assert has(path, {"out_of_date": 1})
    assert os.listdir(path.parent) == ["agent.prom"]

    site.configure(metrics={"file": path / "below"})
    assert "cannot write metrics.file" in site.apply("good").stderr


def test_the_daemon_keeps_the_metrics_and_the_status_in_step_with_drift(site):
    path, managed = site.root / "agent.prom", site.out / "a"
    site.configure(metrics={"file": path}, drift={"watch": True})
    define_classes(site)
    with Daemon(site) as daemon:
        wait_until(lambda: has(path, {"out_of_date": 0, "drift_watched": 1}))
        daemon.request("good")
        assert has(path, {"out_of_date": 0, "last_run_number": 1})
        assert site.run("status", "--check").stdout == "OK: no alarm is active\n"
        assert "Drift:    none\n" in site.run("status").stdout

        managed.write_text("edited")
        wait_until(lambda: has(path, {"drifted_files": 1, "alarm_active 250.900 minor": 1, "out_of_date": 0}))
        assert site.run("status", "--check", status=2).stdout.startswith("CRITICAL: 250.900 Managed files have")
        assert site.json("status", "--check", status=2)["drift"] == [str(managed)]
        assert f"Drift:    {managed}\n" in site.run("status").stdout
        managed.write_text("a")
        wait_until(lambda: has(path, {"drifted_files": 0, "alarms": 0, "queued_requests": 0}))

        site.configure(metrics={"file": path / "below"})
        daemon.reload()
        wait_until(lambda: "waiting for metrics.file" in site.run("status").stdout)


def test_check_is_never_0_when_it_cannot_tell(site):
    define_classes(site)
    assert site.run("status", "--check", status=2).stdout.startswith("CRITICAL: cannot tell: ")
    site.apply("good")
    assert site.run("status", "--check").stdout == "OK: no alarm is active (the daemon is not running)\n"
    site.apply("bad", "--config-uuid", "v1", status=1)
    line = site.run("status", "--check", status=2).stdout
    assert line.startswith("CRITICAL: 250.001 ") and line.count("\n") == 1 and "|" not in line
    site.write(site.config, "paths = {")
    assert "agent.conf" in site.run("status", "--check", status=2).stdout


def test_with_no_watch_the_status_does_not_say_that_nothing_has_drifted(site):
    define_classes(site)
    site.apply("good")
    assert site.json("status")["drift"] == []
    (site.out / "a").write_text("edited")
    assert "Drift:    not watched" in site.run("status").stdout
    status = site.json("status")
    assert (status["drift"], status["drift_count"], status["drift_watched"]) == ([str(site.out / "a")], 1, False)

    os.truncate(site.out / "a", 5 << 20)
    assert site.json("status")["drift_count"] is None
    site.apply("good")
    site.apply_code("Integer[1, 200].each |$n| { file { \"@OUT@/$n\": ensure => absent } }")
    assert site.json("status")["drift_count"] is None
