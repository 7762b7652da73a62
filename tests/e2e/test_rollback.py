"""`agent rollback` and --rollback-on-failure. ROLLBACK_SEEDS sets how many random cases are tried."""

import os
import random
import shutil

import pytest

from support.daemon import Daemon
from support.site import run, wait_until
from support.trees import grow, mode_of, random_steps, snapshot, temporary_files

SEEDS = int(os.environ.get("ROLLBACK_SEEDS", 5))


def file(path, **attributes):
    return {"file": {"title": str(path), **attributes}}


def command(title, text, **attributes):
    return {"exec": {"title": title, "command": text, **attributes}}


def reloading(site, *more):
    """A class that changes a file, and a subscriber that notes what it finds there."""
    path = site.write("out/app.conf", "old\n", 0o640)
    site.define("app", file(path, content="new\n", mode="0600", notify="Exec[reload]"),
                command("reload", f"cat {path} >>{site.root}/seen || true", refreshonly=True), *more)
    return path


def random_site(site, seed):
    generator = random.Random(seed)
    shutil.rmtree(site.out)
    site.out.mkdir()
    grow(generator, site.out)
    site.define("demo", *random_steps(generator, site.out), file(site.out / "always", content="new"))
    return generator, snapshot(site.out)


def test_random_changes_roll_back(site):
    for seed in range(SEEDS):
        _, before = random_site(site, seed)
        site.apply("demo")
        after = snapshot(site.out)
        assert after != before, seed
        site.apply("demo", "--fail-on-change")
        site.run("drift")
        site.run("rollback", "--dry-run")
        assert snapshot(site.out) == after, seed
        undoing = site.json("rollback")["run"]
        assert snapshot(site.out) == before, seed
        site.run("drift")
        site.run("rollback", undoing)
        assert snapshot(site.out) == after, seed


@pytest.mark.once
def test_random_changes_roll_back_after_a_kill(site):
    kills = 0
    for seed in range(2 * SEEDS):
        generator, before = random_site(site, seed)
        shutil.rmtree(site.root / "state", ignore_errors=True)
        calls = generator.choice(["renameat,renameat2", "unlinkat", "fchmod", "fchownat"])
        kills += run("strace", "-o", "/dev/null", "-e", f"inject={calls}:signal=KILL:when={generator.randint(1, 5)}",
                     site.agent, "apply", "--config", site.config, "--class", "demo", status=None).returncode != 0
        output = site.run("rollback", status=None).output
        assert snapshot(site.out) == before, (seed, output)
    assert kills >= SEEDS


def test_rollback_refreshes_lists_commands_and_raises_the_alarm(site):
    path = reloading(site, command("migrate", f"echo x >>{site.root}/migrated"))
    site.define("untouched", file(site.write("out/right", "x"), content="x"))
    site.define("role", include=["app"])
    site.run("apply", "--class", "role", "untouched")

    preview = site.run("rollback", "--dry-run").stdout
    assert "-new\n+old\n" in preview and "Exec[reload]" in preview and "Exec[migrate]: cannot be undone" in preview
    assert path.read_text() == "new\n" and site.json("alarms") == []

    report = site.json("rollback")
    assert (path.read_text(), mode_of(path)) == ("old\n", "0640")
    assert (site.root / "seen").read_text() == "new\nold\n" and (site.root / "migrated").read_text() == "x\n"
    assert report["classes"] == ["role", "app"] and "/Stage[main]/App/Exec[migrate]" in report["not_undone"]
    [alarm] = site.json("alarms")
    assert alarm["alarm_id"] == "250.001" and "app" in alarm["reason_text"] and "rollback" in alarm["reason_text"]

    assert "no file to restore" in site.run("rollback").stdout
    assert (site.root / "seen").read_text() == "new\nold\n"
    site.apply("role")
    assert site.json("alarms") == []


def test_rollback_of_a_manifest_from_another_directory(site):
    path = site.write("out/a", "old")
    site.write("site.pp", "file { '@OUT@/a': content => new }"
               " ~> exec { '/bin/cp @OUT@/a @OUT@/b': refreshonly => true }")
    site.run("apply", "site.pp")
    site.run("rollback", cwd="/")
    assert path.read_text() == (site.out / "b").read_text() == "old" and len(site.json("alarms")) == 1
    site.run("apply", "site.pp")
    assert site.json("alarms") == []


def test_request_runs_again_once_the_entry_manifests_part_is_undone(site):
    site.configure(paths={"entry_manifest": site.write(
        "entry.pp", "class common { file { '@OUT@/common': content => x } } include common, lookup('classes')")})
    site.define("demo", command("nothing", "true"))
    with Daemon(site) as daemon:
        daemon.request("demo", config_uuid="01")
        assert site.json("rollback")["classes"] == ["demo", "common"]
        assert daemon.request("demo", config_uuid="01")["state"] == "applied"
        assert (site.out / "common").exists() and not daemon.alarms()


def test_subscriber_is_refreshed_after_the_class_was_edited(site):
    reloading(site)
    reload = site.classes["app"]["steps"][1]
    site.apply("app")
    site.define("app", file(site.out / "other", content=""))
    assert "Exec[reload] is no longer a step" in site.run("rollback", status=1).stderr
    site.define("app", reload)
    site.run("rollback")
    assert (site.root / "seen").read_text() == "new\nold\n"


def test_failure_to_refresh_is_a_failure(site):
    path = reloading(site)
    site.apply("app")
    del site.classes["app"]
    site.define("other")
    for _ in range(2):
        assert "could not be refreshed" in site.run("rollback", status=1).stderr
    assert path.read_text() == "old\n"

    reloading(site)
    assert site.json("rollback")["refreshed"] == ["/Stage[main]/App/Exec[reload]"]
    assert site.json("rollback")["refreshed"] == [] and (site.root / "seen").read_text() == "new\nold\n"


@pytest.mark.parametrize("by_itself", [False, True])
@pytest.mark.parametrize("was_running", [False, True])
def test_service_that_the_run_brought_down_is_started_again(site, by_itself, was_running):
    path, running = site.write("out/app.conf", "good"), site.out / "running"
    if was_running:
        running.touch()
    site.define("app", file(path, content="bad", notify="Service[app]"),
                {"service": {"title": "app", "provider": "base", "ensure": "running", "status": f"test -e {running}",
                             "start": f"grep good {path}; touch {running}", "stop": f"rm {running}"}})
    site.apply("app", *["--rollback-on-failure"] * by_itself, status=1)
    if not by_itself:
        site.run("rollback")
    assert (path.read_text(), running.exists()) == ("good", was_running)


def test_file_whose_directory_is_gone_stops_the_whole_rollback(site):
    other = site.write("out/other", "old")
    site.define("demo", file(site.write("out/d/a", "old"), ensure="absent"), file(other, content="new"))
    site.apply("demo")
    (site.out / "d").rmdir()
    assert "its directory is gone" in site.run("rollback", status=1).stderr and other.read_text() == "new"
    site.run("rollback", "--force")
    assert other.read_text() == "old"


def test_latest_run_is_not_passed_over_for_want_of_a_journal(site):
    for name in "ab":
        site.define("demo", file(site.out / name, content="x"))
        site.apply("demo")
    (site.root / "state/journal/2").unlink()
    assert "run 2 has no journal" in site.run("rollback", status=1).stderr
    assert sorted(snapshot(site.out)) == ["a", "b"]


@pytest.mark.parametrize("meddle", [lambda path: path.write_text("mine"), lambda path: path.chmod(0o666),
                                    lambda path: path.unlink()], ids=["content", "mode", "removal"])
def test_file_that_changed_since_needs_force(site, meddle):
    path = reloading(site, file(site.out / "other", content="x"))
    before = snapshot(site.out)
    site.apply("app")
    meddle(path)
    meddled = snapshot(site.out)
    assert f"{path}: it has changed since" in site.run("rollback", status=1).stderr
    assert snapshot(site.out) == meddled and site.json("alarms") == []
    forced = site.json("rollback", "--force")["run"]
    assert snapshot(site.out) == before
    site.run("rollback", forced)
    assert snapshot(site.out) == meddled


def test_runs_are_undone_by_number(site):
    path = site.out / "a"
    for text in ("one", "two", "two"):
        site.define("demo", file(path, content=text))
        site.apply("demo")
    assert "changed since" in site.run("rollback", "1", status=1).stderr
    assert "changed nothing" in site.run("rollback", "3", status=1).stderr
    assert "no run 9" in site.run("rollback", "9", status=1).stderr
    site.run("rollback", "latest", status=64)
    assert site.json("rollback")["undone_run"] == 2 and path.read_text() == "one"
    site.run("rollback", "1")
    assert not path.exists()


def test_directory_with_files_of_others_stays(site):
    site.define("demo", file(site.out / "d", ensure="directory"), file(site.out / "d/a", content="x"))
    site.apply("demo")
    site.write("out/d/data", "precious")
    assert "holds 'data'" in site.run("rollback", "--force").stderr
    assert sorted(snapshot(site.out)) == ["d", "d/data"]


def test_removed_file_gets_its_attributes_back(site):
    path = site.write("out/a", "old")
    run("setfattr", "-n", "user.note", "-v", "kept", path)
    run("setfacl", "-m", "u:nobody:r", path)
    before = snapshot(site.out)
    site.define("demo", file(path, ensure="absent"))
    site.apply("demo")
    site.run("rollback")
    assert snapshot(site.out) == before


@pytest.mark.root
@pytest.mark.parametrize("then_rewritten", [False, True])
def test_program_that_changed_hands_gets_its_capabilities_back(site, then_rewritten):
    path = site.write("out/ping", "old", 0o755)
    run("setfattr", "-n", "security.capability", "-v", "0x0100000200200000" + "00" * 12, path)
    before = run("getfattr", "--dump", "--match=-", path).stdout
    rewrite = [{"file_line": {"title": "line", "path": str(path), "line": "new"}}] * then_rewritten
    site.define("demo", file(path, owner="nobody"), *rewrite)
    site.apply("demo")
    assert not os.listxattr(path)
    site.run("rollback")
    assert (path.owner(), run("getfattr", "--dump", "--match=-", path).stdout) == ("root", before)


def test_program_that_was_rewritten_since_is_not_made_set_id_again(site):
    path = site.write("out/tool", "old", 0o4755)
    site.define("demo", file(path, mode="0775"))
    site.apply("demo")
    path.write_text("planted")
    assert "changed since" in site.run("rollback", status=1).stderr and mode_of(path) == "0775"
    path.write_text("old")
    site.run("rollback")
    assert mode_of(path) == "4755"


def test_rollback_on_failure(site):
    path = reloading(site)
    site.define("broken", file(site.out / "new", content="x"), command("fail", "false"), include=["app"])
    before = snapshot(site.out)
    site.apply("broken", "--rollback-on-failure", status=1)
    assert snapshot(site.out) == before and (site.root / "seen").read_text() == "new\nold\n"
    reason = site.json("alarms")[0]["reason_text"]
    assert "app" in reason and "Exec[fail]" in reason
    site.run("drift")
    site.apply("app", "--rollback-on-failure")
    assert path.read_text() == "new\n"


def test_rollback_shows_no_secret(site):
    site.write("out/a", "previous-password\n")
    site.apply_code("file { '@OUT@/a': content => Sensitive('present-password') }", status=2)
    output = site.run("rollback", "--dry-run").output
    assert "would be restored" in output and "-password" not in output


def test_journal_is_private_and_bounded(site):
    site.configure(journal={"max_size": "64K", "max_age_days": 2})
    journals, path = site.root / "state/journal", site.out / "a"
    for number in range(6):
        site.define("demo", file(path, content=str(number) * 20000))
        site.apply("demo")
    assert sorted(os.listdir(journals)) == ["4", "5", "6"]
    assert (mode_of(journals), mode_of(journals / "6")) == ("0700", "0600")
    os.utime(journals / "5", (0, 0))
    site.apply("demo")
    assert os.listdir(journals) == ["6"]

    path.write_text("x" * 100000)
    assert "will not be able to restore" in site.apply("demo").stderr
    assert "too large" in site.run("rollback", status=1).stderr
    assert path.read_text() == "5" * 20000


@pytest.mark.parametrize("where", [b"old content", b"/Stage"])
def test_damaged_journal_restores_nothing(site, where):
    path = site.write("out/a", "old content")
    site.define("demo", file(path, content="new"))
    site.apply("demo")
    journal = site.root / "state/journal/1"
    journal.write_bytes(journal.read_bytes().replace(where, where.upper()))
    assert "damaged" in site.run("rollback", status=1).stderr
    assert path.read_text() == "new"


def test_restart_removes_the_temporary_files_of_a_killed_run(site):
    foreign = site.write("out/.agent-tmp-000000000000000000000000", "another agent's")
    site.define("demo", file(site.out / "a", content="x", validate_cmd=f"touch {site.root}/waiting; sleep 600"))
    with Daemon(site) as daemon:
        daemon.request("demo", wait=False)
        wait_until((site.root / "waiting").exists)
        assert len(temporary_files(site.out)) == 2
        daemon.kill()
        daemon.start()
        wait_until(lambda: os.listdir(site.out) == [foreign.name])


def test_secret_in_a_path_is_masked_and_still_refreshed(site):
    site.write("hieradata/secure_system.yaml", "token: correct-horse\n")
    site.define("demo", file(f"{site.out}/%{{lookup('token')}}", content="x", notify="Exec[note]"),
                command("note", f"echo x >>{site.root}/seen", refreshonly=True))
    site.apply("demo")
    (site.out / "correct-horse").write_text("y")
    output = site.run("drift", status=2).output + site.run("drift", "--json", status=2).output
    output += site.run("rollback", "--force", "--json").output + site.run("runs", "--json").output
    assert "correct-horse" not in output + site.run("log").output
    assert os.listdir(site.out) == [] and (site.root / "seen").read_text() == "x\nx\n"


def test_files_below_a_restored_link_are_no_longer_checked(site):
    (site.out / "d").symlink_to("d")
    site.define("demo", file(site.out / "d", ensure="directory"), file(site.out / "d/a", content="x"),
                file(site.out / "d/b", ensure="absent"))
    site.apply("demo")
    site.run("rollback")
    assert site.json("drift") == {"checked": 1, "drifted": []}
    site.apply("demo")
    assert site.json("drift") == {"checked": 3, "drifted": []}
