"""Data, records and logs that are missing are not taken for empty ones."""

import json
import shutil

import pytest

from support.daemon import Daemon


@pytest.fixture(autouse=True)
def web(site):
    site.write("modules/web/manifests/init.pp", """
        class web ($port = 80) {
          file { '@OUT@/web': content => "${port}" }
          exec { '/usr/bin/test ! -e @OUT@/broken': }
        }""")


def test_a_request_needs_some_data_and_a_manual_run_is_warned(site):
    site.write("hieradata/lost+found/README", "")
    assert "has no data file: is it mounted?" in site.apply("web", "--config-uuid", "first", status=1).stderr
    assert not (site.out / "web").exists() and site.json("alarms")
    assert "the classes get their defaults" in site.apply("web").stderr
    assert site.json("alarms")
    site.write("hieradata/global.yaml", "")
    assert site.apply("web", "--config-uuid", "first").stderr == ""


LAYOUTS = {
    "plain": ({"system.yaml": "web::port: 8443"}, "."),
    "with its hiera.yaml": ({"hiera.yaml": "{version: 5, hierarchy: [{name: a, path: a.yaml}]}",
                             "data/a.yaml": "web::port: 8443"}, "."),
    "one of two": ({"hiera.yaml": "{version: 5, hierarchy: [{name: a, datadir: share, path: a.yaml},"
                                  " {name: b, path: b.yaml}]}",
                    "share/a.yaml": "web::port: 8443", "data/b.yaml": "other: 1"}, "share"),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_folder_that_had_data_stops_any_run_once_it_is_empty(site, layout):
    files, mount_point = LAYOUTS[layout]
    for name, text in files.items():
        site.write(f"hieradata/{name}", text)
    site.apply("web")
    shutil.rmtree((site.hieradata / mount_point).resolve())
    (site.hieradata / mount_point).resolve().mkdir()
    for options in ([], ["--dry-run"], ["--config-uuid", "second"]):
        assert "had data in an earlier run" in site.apply("web", *options, status=1).stderr
    assert (site.out / "web").read_text() == "8443"


@pytest.mark.parametrize("link, config", [
    ("system.yaml", None),
    ("hiera.yaml", None),
    ("data", "{name: a, path: a.yaml}"),
    ("data", "{name: a, glob: '*.yaml'}"),
    ("data/nodes", "{name: a, path: nodes/a.yaml}"),
    ("data/nodes", "{name: a, glob: 'nodes/*.yaml'}"),
    ("data/nodes", "{name: a, glob: '*/a.yaml'}"),
    ("data/a.yaml", "{name: a, glob: '*.yaml'}"),
])
def test_a_link_that_leads_nowhere_is_an_error(site, link, config):
    site.write("hieradata/global.yaml", "other: 1")
    if config:
        site.write("hieradata/hiera.yaml", f"{{version: 5, hierarchy: [{config}]}}")
    (site.hieradata / link).parent.mkdir(exist_ok=True)
    (site.hieradata / link).symlink_to(site.root / "gone")
    for command in (["apply", "--class", "web"], ["lookup", "web::port"]):
        assert f"{link}' leads nowhere" in site.run(*command, status=1).stderr
    assert not (site.out / "web").exists()


def test_a_modules_hiera_yaml_that_leads_nowhere_is_an_error(site):
    site.write("hieradata/global.yaml", "other: 1")
    (site.root / "modules/web/hiera.yaml").symlink_to(site.root / "gone")
    assert "web/hiera.yaml' leads nowhere" in site.apply("web", status=1).stderr


@pytest.mark.parametrize("checkpointed", [True, False])
def test_a_lost_write_ahead_log_raises_the_alarm_until_it_is_waived(site, checkpointed):
    site.write("hieradata/system.yaml", "web::port: 1")
    if checkpointed:
        with Daemon(site) as daemon:
            daemon.request("web", config_uuid="first")
    site.write("out/broken", "")
    site.apply("web", "--config-uuid", "second", status=1)
    number = site.json("runs")[0]["run"]
    (site.root / "state/state.db-wal").write_bytes(b"")

    assert [row["class"] for row in site.json("status")["owed"]] == ["lost-history"]
    (site.out / "broken").unlink()
    assert site.json("apply", "--class", "web", "--config-uuid", "second")["run"] == number + 1
    assert "test ! -e" in site.run("log", number).stdout
    assert f"has lost run {number}" in site.json("alarms")[0]["reason_text"]
    assert site.json("alarms", "--waive", "lost-history", "--reason", "sent again") == []


def test_the_logs_of_a_database_that_was_moved_away_are_no_loss(site):
    site.write("hieradata/system.yaml", "web::port: 1")
    for _ in range(3):
        site.apply("web")
    for path in (site.root / "state").glob("state.db*"):
        path.unlink()
    assert site.json("apply", "--class", "web")["run"] == 1
    assert site.json("status")["up_to_date"]


def test_a_full_log_disk_is_told_of_and_on_the_record(site, throwaway):
    site.write("hieradata/system.yaml", "web::port: 1")
    throwaway("""
        mkdir log && mount -t tmpfs -o size=64k,mode=700 tmpfs log
        cat /dev/zero >log/filler || true
        (set +x; agent apply --class web 2>out/stderr)
        agent log >out/log
    """)
    assert (site.out / "stderr").read_text() == \
        f"Warning: the log '{site.root}/log/run-1.log' is incomplete: No space left on device\n"
    assert (site.out / "log").read_text() == "The log of run 1 is incomplete: No space left on device\n"
    assert site.json("runs")[0]["log_loss"] == "No space left on device"


@pytest.mark.parametrize("has_state", [True, False])
def test_a_manual_run_frees_the_disk_that_the_state_is_on(site, throwaway, has_state):
    site.write("hieradata/system.yaml", "web::port: 1")
    site.configure(paths={"state": site.root / "disk/state", "log": site.root / "disk/log"})
    site.write("free.pp", f"file {{ '{site.root}/disk/filler': ensure => absent }}")
    throwaway(f"""
        mkdir disk && mount -t tmpfs -o size=2m,mode=755 tmpfs disk
        if {str(has_state).lower()}; then agent apply --class web; rm out/web; fi
        cat /dev/zero >disk/filler || true
        ! agent apply --class web 2>out/refused || exit 1
        [[ ! -e out/web ]]
        agent apply free.pp 2>out/freed
        [[ ! -e disk/filler ]]
        agent runs --json | jq -c '.[0] | [.manifest, .state]' >out/last
        agent apply --class web
    """)
    assert "can only remove files" in (site.out / "refused").read_text()
    assert "cannot be rolled back" in (site.out / "freed").read_text()
    assert (site.out / "last").read_text() == '["free.pp","applied"]\n'


def test_a_request_that_reads_no_data_needs_none(site):
    site.write("modules/plain/manifests/init.pp", "class plain { file { '@OUT@/plain': content => x } }")
    assert site.apply("plain", "--config-uuid", "first").stderr == ""


def test_a_levels_own_folder_may_be_removed_but_not_left_empty(site):
    site.write("hieradata/hiera.yaml", "{version: 5, hierarchy: [{name: a, paths: [nodes/a.yaml, common.yaml]}]}")
    site.write("hieradata/data/common.yaml", "other: 1")
    path = site.write("hieradata/data/nodes/a.yaml", "web::port: 8443")
    site.apply("web")
    path.unlink()
    assert "data/nodes' had data in an earlier run" in site.apply("web", status=1).stderr
    path.parent.rmdir()
    site.apply("web")


def test_a_module_whose_link_leads_nowhere_still_hides_a_later_one(site):
    (site.root / "first").mkdir()
    (site.root / "first/web").symlink_to(site.root / "gone")
    done = site.apply("web", "--modulepath", "first:modules", status=1)
    assert "first/web' leads nowhere" in done.stderr and not (site.out / "web").exists()


def test_a_run_goes_on_where_its_log_cannot_be_made(site, throwaway):
    site.write("hieradata/system.yaml", "web::port: 1")
    throwaway("""
        mkdir log && mount -t tmpfs -o nr_inodes=1,mode=700 tmpfs log
        agent apply --class web --config-uuid first 2>out/stderr
        agent log >out/log
    """)
    assert "cannot create the log" in (site.out / "stderr").read_text()
    assert "is incomplete: No space left" in (site.out / "log").read_text()


def test_freeing_space_loses_no_refresh_and_no_alarm(site, throwaway):
    site.write("hieradata/system.yaml", "web::port: 1")
    site.configure(paths={"state": site.root / "disk/state"})
    site.write("free.pp", f"""
        file {{ ['{site.root}/disk/filler', '@OUT@/web']: ensure => absent }}
        file {{ '@OUT@/watched': ensure => absent }} ~> exec {{ '/bin/touch @OUT@/reloaded': refreshonly => true }}""")
    throwaway("""
        mkdir disk && mount -t tmpfs -o size=2m,mode=755 tmpfs disk
        agent apply --class web --config-uuid first
        touch out/watched
        cat /dev/zero >disk/filler || true
        ! agent apply free.pp || exit 1
        agent status --json >out/status
        agent apply free.pp
    """)
    assert (site.out / "reloaded").exists()
    assert [row["class"] for row in json.loads((site.out / "status").read_text())["owed"]] == ["web"]
