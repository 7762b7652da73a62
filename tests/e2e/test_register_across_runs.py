"""`register` when the command and the steps that use its value do not get through one run together."""

import json

import pytest
from support.daemon import Daemon
from support.site import wait_until

VALUE = "%{registered.t.stdout}"
RAN = "$registered['t']['ran']"


def make(site, **more):
    return {"exec": {"title": "make", "command": f"touch {site.out}/made; echo $$", "creates": site.out / "made",
                     "register": "t", **more}}


def gate(site, command="false"):
    return {"exec": {"title": "gate", "command": command, "onlyif": f"rm {site.out}/closed"}}


def converge(site, *arguments, status=0):
    return site.apply("c", "--detailed-exitcodes", *arguments, status=status).output


@pytest.mark.parametrize("end", ["failure", "kill"])
def test_a_step_that_missed_the_run_of_its_command_does_not_pass(site, end):
    once = {"exec": {"title": "once", "command": f"echo >>{site.out}/log"}}
    site.define("c", make(site), gate(site, "false" if end == "failure" else f"kill -9 $(cat {site.out}/pid)"),
                {**once, "when": RAN})
    site.write("out/closed", "")
    site.throwaway(f'bash -c \'echo $$ >out/pid; exec "$AGENT" apply --config {site.config} --class c\' || echo ended')
    assert (site.out / "made").exists() and not (site.out / "log").exists()
    assert "it may fail" in site.apply("c", "--dry-run").output
    for _ in range(2):
        assert "did not complete this step" in converge(site, status=4)
    (site.out / "made").unlink()
    converge(site, status=2)
    converge(site)
    assert (site.out / "log").read_text() == "\n"

    # One that is added later has missed nothing.
    site.define("c", make(site), {**once, "when": RAN}, {"notify": {"title": "new"}, "when": RAN})
    converge(site)


def test_a_failed_command_does_not_pass_by_an_older_success(site):
    site.define("c", make(site, command=f"touch {site.out}/made; echo same"),
                {"exec": {"title": "use", "command": ["sh", "-c", f"test ! -e {site.out}/closed", VALUE]}})
    converge(site, status=2)
    converge(site)
    (site.out / "made").unlink()
    site.write("out/closed", "")
    converge(site, status=6)
    assert "has not completed this step" in converge(site, status=4)


def test_what_is_known_of_a_step_is_still_checked(site, throwaway_host):
    site.write("out/source", "one")
    site.write("modules/m/templates/t.epp", "<%= $v %>")
    site.write("modules/m/files/tail", "a")
    steps = {
        "user": {"user": {"title": "reg-user", "ensure": "present", "comment": VALUE}},
        "exec": {"exec": {"title": "use", "command": ["touch", site.out / "used"], "environment": {"A": VALUE},
                          "creates": site.out / "used"}},
        "source": {"file": {"title": site.out / "copy", "source": site.out / "source"},
                   "when": "$registered['t']['stdout'] != ''"},
        "template": {"file": {"title": site.out / "epp",
                              "content": "%{= epp('m/t', {'v' => $registered['t']['stdout']})}"}},
        "file": {"file": {"title": site.out / "read",
                          "content": "%{= [$registered['t']['stdout'], file('m/tail')].join}"}},
        "unwanted": {"group": {"title": "reg-group", "ensure": "present"}, "when": "$registered['t']['stdout'] == ''"},
    }
    site.define("base", make(site))
    for name, step in steps.items():
        site.define(f"of_{name}", step, include=["base"])
    site.define("c", include=[f"of_{name}" for name in steps])
    site.throwaway("""
        agent apply --class c
        agent apply --class c --detailed-exitcodes
        userdel reg-user; rm out/used
        echo two | tee -a out/source modules/m/templates/t.epp modules/m/files/tail
        agent apply --class c --json >report || true""")
    found = [step["status"] for step in json.loads((site.root / "report").read_text())["steps"]]
    assert sorted(found) == ["failed"] * 5 + ["unchanged"] * 2


def test_steps_that_are_in_place_pass_without_their_value(site, throwaway_host):
    site.define("c", make(site),
                {"cron": {"title": "job", "command": ["echo", VALUE], "minute": 5}},
                {"cron": {"title": "timed", "command": "true", "hour": "%{registered.t.status}"}},
                {"group": {"title": "reg-group", "gid": "%{= $registered['t']['status'] + 4321}"}},
                {"user": {"title": "reg-user", "password": VALUE, "home": f"/home/{VALUE}"}},
                {"host": {"title": "reg.example", "ip": "127.0.9.%{registered.t.status}"}},
                {"ini_setting": {"title": "i", "path": site.out / "ini", "setting": "k", "value": VALUE}},
                {"file_line": {"title": "l", "path": site.out / "ini", "line": f"# {VALUE}"}},
                {"yaml_setting": {"title": "a", "path": site.out / "yaml", "key": "a", "value": VALUE}},
                {"yaml_setting": {"title": "b", "path": site.out / "yaml", "key": "b", "value": 1}},
                {"file": {"title": site.out / "copy", "source": "/etc/hostname", "owner": "%{registered.t.status}"}},
                {"file": {"title": site.out / "link", "ensure": "link", "target": f"/{VALUE}"}},
                {"exec": {"title": "use", "command": ["touch", site.out / "used"], "environment": {"A": VALUE},
                          "unless": f'test -n "$A" -a -e {site.out}/used'}})
    site.throwaway("agent apply --rehearse --class c; agent apply --class c;"
                   "agent apply --class c --detailed-exitcodes")


def test_a_rehearsal_goes_by_what_the_hosts_runs_have_stored(site, throwaway_host):
    site.define("c", make(site), {"file": {"title": site.out / "token", "content": VALUE}})
    output = site.throwaway("""
        agent apply --rehearse --class c
        touch out/made
        if agent apply --rehearse --class c; then exit 1; fi
        rm out/made
        agent apply --class c
        agent apply --rehearse --class c
        echo >out/token
        if agent apply --rehearse --class c; then exit 1; fi""").output
    assert output.count("A second run changed nothing") == 2 and "state.db" not in output
    assert "no earlier run has applied this step" in output and "is not as this step left it" in output


def test_a_dry_run_on_a_host_without_state_warns(site):
    site.define("c", make(site), {"file": {"title": site.out / "token", "content": VALUE}})
    site.write("out/made", "")
    assert "it may fail" in site.apply("c", "--dry-run").output


def test_a_command_that_a_rollback_runs_outdates_its_value(site):
    def define(text):
        site.define("c", {"file": {"title": site.out / "source", "content": text, "notify": "Exec[make]"}},
                    {"exec": {"title": "make", "command": ["cat", site.out / "source"], "refreshonly": True,
                              "register": "t"}},
                    {"exec": {"title": "use", "command": ["sh", "-c", f"echo $0 >{site.out}/used", VALUE]}})
    for text in ("one", "two"):
        define(text)
        converge(site, status=2)
    define("one")
    site.run("rollback")
    assert (site.out / "used").read_text() == "two\n"
    assert "not been applied with the latest value" in converge(site, status=4)


def test_a_rollback_on_failure_refreshes_with_the_restored_value(site):
    site.write("out/source", "old")
    site.define("c", {"file": {"title": site.out / "source", "content": "new", "notify": "Exec[reload]"}},
                {"exec": {"title": "ask", "command": ["cat", site.out / "source"], "read_only": True, "register": "t"}},
                {"exec": {"title": "reload", "command": ["sh", "-c", f"echo $0 >>{site.out}/log", VALUE],
                          "refreshonly": True}},
                {"exec": {"title": "fail", "command": "false"}})
    site.apply("c", "--rollback-on-failure", status=1)
    assert (site.out / "log").read_text() == "new\nold\n"


def test_a_late_when_flips_and_notifies_like_any_other(site):
    site.define("c",
                {"exec": {"title": "ask", "command": ["cat", site.out / "role"], "read_only": True, "register": "t"}},
                {"file": {"title": site.out / "on", "content": VALUE, "notify": "Exec[told]"},
                 "when": "$registered['t']['stdout'] =~ /on/"},
                {"exec": {"title": "told", "command": f"echo >>{site.out}/log", "refreshonly": True},
                 "when": "$registered['t']['stdout'] !~ /quiet/"})
    for role, status, refreshes in [("on", 2, 1), ("on", 0, 1), ("off", 0, 1), ("on quiet", 2, 1), ("on again", 2, 2)]:
        site.write("out/role", role)
        converge(site, status=status)
        assert (site.out / "log").read_text().count("\n") == refreshes, role


@pytest.mark.once
def test_puppet_is_not_given_a_class_that_registers(site, throwaway_host):
    site.configure(puppet_fallback=True)
    site.write("modules/legacy/manifests/init.pp", "class legacy { file { '/etc/passwd': audit => 'mode' } }")
    site.define("c", make(site), {"file": {"title": site.out / "token", "content": VALUE}}, include=["legacy"])
    assert "Puppet cannot take this run" in site.throwaway("agent apply --class c", status=1).output
    assert not list(site.out.iterdir())


@pytest.mark.once
def test_the_daemon_repairs_what_it_can_and_raises_the_alarm_for_the_rest(site):
    site.configure(drift={"repair": True})
    site.define("c", make(site), {"file": {"title": site.out / "token", "content": VALUE}},
                {"exec": {"title": "ask", "command": "echo asked", "read_only": True, "register": "q"}},
                {"file": {"title": site.out / "answer", "content": "%{registered.q.stdout}"}})

    def repairs():
        return [run["state"] for run in site.json("runs") if run["kind"] == "repair" and run["state"] != "running"]
    with Daemon(site) as daemon:
        for uuid in ("v1", "v1", "v2"):
            assert daemon.request("c", config_uuid=uuid)["state"] != "failed"
        wait_until(lambda: daemon.status()["drift_watched"])
        site.write("out/answer", "spoilt")
        wait_until(lambda: repairs() and not daemon.alarms())
        assert (site.out / "answer").read_text() == "asked"
        site.write("out/token", "spoilt")
        wait_until(lambda: "failed" in repairs() and daemon.alarms())
        assert daemon.request("c", config_uuid="v2")["state"] == "failed"
        assert not daemon.status()["up_to_date"]
        (site.out / "made").unlink()
        assert daemon.request("c", config_uuid="v3")["state"] == "applied"
        wait_until(lambda: not daemon.alarms())
        assert (site.out / "token").read_text().isdigit()


@pytest.mark.once
def test_a_timer_leaves_the_step_and_then_finds_it_spoilt(site):
    site.define("c", make(site), {"file": {"title": site.out / "token", "content": VALUE}})
    site.apply("c")
    site.configure(converge=[{"classes": ["c"], "every": "1s"}])

    def states():
        return [run["state"] for run in site.json("runs") if run["kind"] == "converge" and run["state"] != "running"]
    with Daemon(site) as daemon:
        assert "failed" not in wait_until(states)
        site.write("out/token", "spoilt")
        wait_until(lambda: "failed" in states() and daemon.status()["owed"])
