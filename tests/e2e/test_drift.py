"""`agent drift`, the daemon's watch for it, and `agent why`."""

import contextlib
import os
import shutil
import signal
import sys
from pathlib import Path

import pytest

from support.daemon import Daemon, children_of, process_status
from support.site import wait_until

DRIFT_ALARM = "250.900"


def file(path, **attributes):
    return {"file": {"title": str(path), **attributes}}


def differences(site):
    done = site.run("drift", status=None)
    report = site.json("drift", status=done.returncode)
    assert done.returncode == (2 if report["drifted"] else 0)
    return {entry["path"].removeprefix(f"{site.out}/"): entry["differences"] for entry in report["drifted"]}


def drift_reason(daemon):
    return next((alarm["reason_text"] for alarm in daemon.alarms() if alarm["alarm_id"] == DRIFT_ALARM), "")


def test_no_record_is_not_health(site):
    assert "nothing has been applied" in site.run("drift", status=1).stderr


def test_each_kind_of_drift_without_running_a_command(site):
    out = site.out
    site.write("out/right-already", "x")
    site.define("demo",
                *(file(out / name, content="x", mode="0644") for name in ("right-already", "mode", "gone", "kind")),
                file(out / "link", ensure="link", target="a"), file(out / "absent", ensure="absent"),
                file(out / "log", ensure="file"), file(out / "seed", content="x", replace=False),
                {"exec": {"title": "x", "command": "true", "onlyif": f"echo ran >>{site.root}/guard"}})
    site.apply("demo")
    assert differences(site) == {}

    for name in ("right-already", "absent", "log", "seed"):
        site.write(f"out/{name}", "y")
    (out / "mode").chmod(0o666)
    for name in ("gone", "kind", "link"):
        (out / name).unlink()
    (out / "kind").symlink_to("mode")
    (out / "link").symlink_to("b")
    assert differences(site) == {
        "right-already": ["content changed"], "mode": ["mode is 0666, not 0644"], "gone": ["missing"],
        "kind": ["is a link, not a file"], "link": ["target changed"], "absent": ["exists, and should be absent"]}
    assert (site.root / "guard").read_text() == "ran\n"
    site.apply("demo", "--dry-run")
    assert len(differences(site)) == 6
    site.apply("demo")
    assert differences(site) == {}


def test_an_edit_holds_only_its_own_part(site):
    path = site.write("out/a", "[s]\nother = 1\n")
    site.define("line", {"file_line": {"title": "x", "path": path, "line": "# mine"}})
    site.define("setting", {"ini_setting": {"title": "x", "path": path, "section": "s", "setting": "k", "value": "1"}})
    site.run("apply", "--class", "line", "setting")
    path.write_text(path.read_text().replace("other = 1", "other = 2"))
    assert differences(site) == {}
    path.write_text("[s]\nk = 2\n# mine\n")
    assert differences(site) == {"a": ["setting s/k changed"]}
    path.write_text("[s]\nk = 2\n")
    site.apply("setting")
    assert differences(site) == {"a": ["a managed line is missing"]}


def test_own_writes_by_another_class_are_not_drift(site):
    path = site.out / "a"
    site.define("whole", file(path, content="one\n"))
    site.define("part", {"file_line": {"title": "x", "path": path, "line": "two"}})
    for classes in (["whole"], ["part"], ["whole"], ["whole", "part"], ["whole", "part"]):
        site.run("apply", "--class", *classes)
        assert differences(site) == {}
    path.write_text("two\n")
    assert differences(site) == {"a": ["content changed"]}


def test_what_is_no_longer_managed_is_not_checked(site):
    steps = [file(site.out / name, content="x", tag=name) for name in "abc"]
    site.define("demo", *steps)
    site.apply("demo")
    site.apply("demo", "--tags", "a")
    site.define("demo", {"exec": {"title": "fail", "command": "false"}}, *steps)
    site.apply("demo", status=1)
    for name in "abc":
        (site.out / name).unlink()
    assert sorted(differences(site)) == ["a", "b", "c"]
    site.run("drift", "--forget", site.out / "b")
    assert sorted(differences(site)) == ["a", "c"]
    site.define("demo", steps[0])
    site.apply("demo")
    assert site.json("drift") == {"checked": 1, "drifted": []}
    site.run("drift", "--forget", "demo")
    site.run("drift", "--forget", "demo", status=1)


def test_daemon_raises_and_clears_its_alarm(site):
    site.configure(drift={"watch": True})
    folder = site.out / "etc/app"
    folder.mkdir(parents=True)
    path = folder / "a"
    site.define("demo", file(path, content="x", mode="0644"))
    with Daemon(site) as daemon:
        def expect(reason):
            wait_until(lambda: reason in drift_reason(daemon) if reason else daemon.alarms() == [], reason or "a clear")

        daemon.request("demo")
        for meddle, mend, reason in [
            (lambda: path.write_text("y"), lambda: path.write_text("x"), f"{path}: content changed"),
            (lambda: path.chmod(0o600), lambda: daemon.request("demo"), "mode is 0600"),
            (lambda: site.write("out/new", "y").rename(path), lambda: site.apply("demo"), "content changed"),
            (lambda: folder.parent.rename(site.out / "moved"),
             lambda: (site.out / "moved").rename(folder.parent), "missing"),
            (lambda: shutil.rmtree(folder.parent), lambda: site.write(path, "x"), "missing"),
        ]:
            meddle()
            expect(reason)
            mend()
            expect("")

        daemon.stop()
        path.write_text("y")
        daemon.start()
        expect("content changed")
        site.configure(drift={"watch": False})
        daemon.reload()
        expect("")


def test_daemons_own_writes_raise_nothing_but_others_do_during_a_run(site):
    script = "import sys; print(sys.stdin.read().strip(), file=open(sys.argv[1], 'a'))"
    site.configure(drift={"watch": True}, alarms={"command": [sys.executable, "-c", script, site.root / "told"]})
    own, other = site.out / "own", site.out / "other"
    site.define("other", file(other, content="x"))
    site.define("demo", file(own, content="one"))
    site.run("apply", "--class", "demo", "other")
    site.define("demo", file(own, content="two"),
                {"exec": {"title": "wait", "command": f"until test -e {site.root}/go; do sleep 0.05; done"}})
    with Daemon(site) as daemon:
        daemon.request("demo", wait=False)
        wait_until(lambda: own.read_text() == "two")
        assert differences(site) == {}
        other.write_text("y")
        assert str(own) not in wait_until(lambda: drift_reason(daemon))
        other.write_text("x")
        (site.root / "go").touch()
        wait_until(lambda: daemon.alarms() == [])
        wait_until(lambda: (site.root / "told").exists() and (site.root / "told").read_text().count(DRIFT_ALARM) == 2)
    assert str(own) not in (site.root / "told").read_text()


def reader_of(daemon, path):
    """The daemon's process that has the file open, or None."""
    for pid in [daemon.process.pid, *children_of(daemon.process.pid)]:
        with contextlib.suppress(OSError):
            if any(link.readlink() == path for link in Path(f"/proc/{pid}/fd").iterdir()):
                return pid
    return None


def hold_check(daemon, path):
    """Makes the file too large to be read in any test's time, and stops the process that tries. Gives its pid."""
    os.truncate(path, 1 << 40)
    reader = wait_until(lambda: reader_of(daemon, path), "the check to start")
    assert reader != daemon.process.pid
    os.kill(reader, signal.SIGSTOP)
    return reader


def expect_changed(daemon, path):
    assert wait_until(lambda: drift_reason(daemon)) == f"Managed files have drifted: {path}: content changed"


@pytest.fixture
def watching(site):
    site.configure(drift={"watch": True})
    site.define("demo", file(site.out / "large", content="x"), file(site.out / "small", content="x"))
    site.apply("demo")
    (site.out / "small").write_text("y")
    with Daemon(site) as daemon:
        # The check at the start must be over. It opens the files too, and could be taken for the slow one.
        expect_changed(daemon, site.out / "small")
        (site.out / "small").write_text("x")
        wait_until(lambda: daemon.alarms() == [])
        yield daemon
    (site.out / "large").unlink()


def test_a_check_that_does_not_end_holds_up_nothing(site, watching):
    reader = hold_check(watching, site.out / "large")
    assert watching.status()["waiting"] == []
    (site.out / "small").write_text("y")
    expect_changed(watching, site.out / "small")
    watching.stop()
    assert process_status(reader) == {}


def test_the_check_of_a_file_that_was_replaced_is_given_up(site, watching):
    reader = hold_check(watching, site.out / "large")
    site.write("out/new", "y").rename(site.out / "large")
    expect_changed(watching, site.out / "large")
    assert process_status(reader) == {}


def test_the_alarm_stays_until_a_large_file_has_been_read(site, watching):
    large = site.out / "large"
    os.truncate(large, 17 << 20)
    reason = wait_until(lambda: drift_reason(watching))
    assert reason == f"Managed files have drifted: {large}: content changed"
    watching.stop()
    os.truncate(large, 1 << 40)
    watching.start()
    wait_until(lambda: reader_of(watching, large), "the check to start")
    assert drift_reason(watching) == reason
    site.write("out/new", "x").rename(large)
    wait_until(lambda: watching.alarms() == [])
    watching.settle()


def test_a_check_that_is_killed_is_told_of_and_made_again(site, watching):
    reader = hold_check(watching, site.out / "large")
    os.truncate(site.out / "large", 17 << 20)
    os.kill(reader, signal.SIGKILL)
    wait_until(lambda: "the check of the files was ended by signal 9" in watching.output())
    expect_changed(watching, site.out / "large")
    assert watching.status()["waiting"] == []


@pytest.fixture
def explained(site):
    site.write("hieradata/secure_system.yaml", "# secrets\napp::password: correct-horse\n")
    site.write("hieradata/system.yaml", "unread: 1\napp::port: 8080\nregion: north\n")
    site.write("hieradata/global.yaml", """
        app::port: 80
        class_definitions:
          app:
            parameters:
              port: { type: Integer }
              password: { type: String }
            steps:
              - file:
                  title: @OUT@/app.conf
                  content: "%{port} %{password} %{lookup('region')}"
    """)
    return site.out / "app.conf"


def test_why(site, explained):
    with Daemon(site) as daemon:
        result = daemon.request("app", config_uuid="013255f8-5568-4260-92c3-b91acbeeb274")
    site.apply("app")
    answer = site.json("why", explained)
    [step] = answer["steps"]
    assert (step["class"], step["step"]) == ("app", f"File[{explained}]")
    assert step["file"] == f"{site.hieradata}/global.yaml" and step["line"] in (8, 9)
    assert {(read["key"], read["file"].rpartition("/")[2], read["line"]) for read in step["hieradata"]} == {
        ("app::port", "system.yaml", 2), ("region", "system.yaml", 3), ("app::password", "secure_system.yaml", 2)}
    assert (answer["last_change"]["run"], answer["last_change"]["request"]) == (result["run"], result["request"])

    (site.root / "alias").symlink_to(site.out)
    explained.write_text("edited")
    text = site.run("why", "alias/../alias/app.conf").stdout
    assert f"app::port at {site.hieradata}/system.yaml:2" in text and "run 1, request 1, config 013255f8" in text
    assert "content changed" in text and "correct-horse" not in text
    assert "not managed" in site.run("why", site.out / "other", status=1).stderr


def test_why_gives_every_place_that_went_into_a_value(site):
    site.write("hieradata/system.yaml", """
        app::ports: ["%{lookup('base')}"]
        base: 80
        lookup_options: {app::ports: {merge: unique}}
    """)
    site.write("hieradata/static.yaml", "app::ports: [443]\n")
    site.define("app", {"file": {"title": site.out / "a", "content": ""}}, parameters={"ports": {"type": "Array"}})
    site.apply("app")
    reads = site.json("why", site.out / "a")["steps"][0]["hieradata"]
    assert [(read["key"], read["file"].rpartition("/")[2], read["line"]) for read in reads] == [
        ("app::ports", "system.yaml", 1), ("base", "system.yaml", 2), ("app::ports", "static.yaml", 1)]


def test_why_of_a_defined_resource_in_a_module(site):
    site.write("hieradata/global.yaml", "app::text: hello\napp::params::port: 1\n")
    site.write("modules/app/manifests/params.pp", "class app::params ($port) {}")
    manifest = site.write("modules/app/manifests/init.pp", """
        class app ($text) inherits app::params { app::part { 'a': } }
        define app::part {
          file { "@OUT@/${title}": content => $app::text }
        }
    """)
    site.write("out/a", "hello")
    site.apply("app")
    text = site.run("why", site.out / "a").stdout
    assert "class:   app" in text and f"{manifest}:3" in text and "app::text at" in text and "by no run" in text
    assert "app::params::port at" in text
