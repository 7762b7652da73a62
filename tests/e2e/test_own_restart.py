"""Runs that restart or stop the agent's own service, under a real systemd."""

import pytest

from support.own_service import boot_with_agent
from support.site import ROOT

pytestmark = pytest.mark.usefixtures("systemd")

SETTINGS = "/etc/manifest-agent/agent.conf"
AWAIT_GO = {"exec": {"title": "wait", "command": "touch /run/begun; until test -e /run/go; do sleep 0.05; done"}}
LATER = {"exec": {"title": "later", "command": "echo later >>/run/steps"}}


def command(text, title="act"):
    return {"exec": {"title": title, "command": text}}


def refresh(unit, line="# changed"):
    return [{"file_line": {"title": "setting", "path": SETTINGS, "line": line, "notify": f"Service[{unit}]"}},
            {"service": {"title": unit, "ensure": "running"}}]


def own_unit(site, settings="KillMode=process"):
    """Of another name, with `manifest-agent` as an alias, and with no socket unit."""
    site.write("units/config.service", f"[Service]\nType=notify\nExecStart=/usr/bin/agent serve\n{settings}\n")
    (site.root / "units/manifest-agent.service").symlink_to("config.service")


@pytest.mark.once
def test_each_way_to_restart_ends_as_applied(site):
    ways = {
        "service": refresh("manifest-agent"),
        "socket": [*refresh("manifest-agent.socket", "# changed again"), command("agent status")],
        "command": [command("/bin/systemctl restart manifest-agent")],
        "unawaited": [command("systemctl --no-block restart manifest-agent")],
        "twice": [command("systemctl restart manifest-agent; service manifest-agent restart")],
        "apart": [command("systemctl stop 'manifest-*'"), command("systemctl start manifest-agent", "start")],
    }
    for name, steps in ways.items():
        site.define(name, *steps, LATER)
    boot_with_agent(site, f"""
        for class in {" ".join(ways)}; do
            before=$(property MainPID)
            agent request --class $class --wait
            settled
            [[ $(property MainPID) != $before ]]
            is_clear
        done
        [[ $(wc -l </run/steps) == {len(ways)} && $(agent runs --json | jq length) == {len(ways)} ]]
        systemctl stop $unit
        fails agents
    """)


@pytest.mark.parametrize("units, restart", [
    ("shipped", "systemctl restart manifest-agent"),
    ("own", "systemctl restart manifest-agent"),
    ("shipped", "systemctl stop manifest-agent; systemctl start manifest-agent"),
], ids=["shipped", "own", "apart"])
def test_queued_requests_run_under_the_new_daemon_and_their_clients_are_answered(site, units, restart):
    """There are more restarts than systemd's start limit allows."""
    if units == "own":
        own_unit(site)
    site.define("gate", AWAIT_GO)
    site.define("again", command("agent status --json | jq .daemon.pid >>/run/daemons", "note"), command(restart))
    boot_with_agent(site, """
        agent request --class gate
        for _ in $(seq 7); do agent request --class again --wait & clients+=($!); done
        until_true '[[ $(agent status --json | jq .queued) -ge 8 ]]'
        touch /run/go
        for client in "${clients[@]}"; do wait $client; done
        # No client finds the socket gone.
        agent request --class again --wait
        agent request --class gate --wait
        is_clear
        [[ $(sort -u /run/daemons | wc -l) == 8 && $(agent runs --json | jq length) == 10 ]]
    """)


@pytest.mark.parametrize("unit", ["manifest-agent", "manifest-agent.socket", "alias"])
def test_a_request_stops_the_agent(site, unit):
    if unit == "alias":
        own_unit(site)
    site.define("off", AWAIT_GO, {"service": {"title": unit.replace("alias", "manifest-agent"), "ensure": "stopped"}},
                LATER)
    site.define("next", LATER)
    boot_with_agent(site, """
        agent request --class off --wait & client=$!
        until_true 'test -e /run/begun'
        agent request --class next
        touch /run/go
        wait $client
        until_true '! agents'
        [[ $(property ActiveState) == inactive && $(wc -l </run/steps) == 1 ]]
        systemctl start $unit
        until_true is_clear
        [[ $(wc -l </run/steps) == 2 ]]
    """)


@pytest.mark.parametrize("first_step, order", [("true", "stop manifest-agent"), ("true", "start shutdown.target"),
                                               ("systemctl restart manifest-agent", "stop manifest-agent")])
def test_a_stop_from_outside_ends_the_run_after_its_step(site, first_step, order):
    """That step is itself waiting for systemd, over another unit."""
    site.define("long", command(first_step), command("systemctl stop slow", "slow"), LATER)
    site.write("slow.service", """
        [Unit]
        DefaultDependencies=no

        [Service]
        ExecStart=/bin/sleep 1000
        ExecStop=/bin/sh -c 'touch /run/begun; until test -e /run/go; do sleep 0.05; done'
        """)
    boot_with_agent(site, f"""
        cp slow.service /etc/systemd/system
        systemctl start slow
        agent request --class long --wait 2>out/client & client=$!
        until_true 'test -e /run/begun'
        systemctl {order} & stop=$!
        until_true 'journalctl | grep "Stopping once the current step has ended"'
        [[ $(property ActiveState) == deactivating ]]
        touch /run/go
        wait $stop
        fails wait $client
        until_true '! agents'
        [[ ! -e /run/steps ]]
        fails is_clear
    """)
    assert "interrupted by SIGTERM" in (site.out / "client").read_text()


def test_a_step_that_restarts_a_stopping_agent_does_not_hang(site):
    site.define("late", command(AWAIT_GO["exec"]["command"] + "; systemctl restart manifest-agent"), LATER)
    boot_with_agent(site, """
        agent request --class late --wait & client=$!
        until_true 'test -e /run/begun'
        systemctl --no-block stop $unit
        until_true 'journalctl | grep "Stopping once the current step has ended"'
        touch /run/go
        fails wait $client
        settled
        [[ ! -e /run/steps ]]
    """)


def test_a_manual_run_restarts_the_daemon_while_a_request_waits_for_it(site):
    site.define("manual", AWAIT_GO, *refresh("manifest-agent"))
    site.define("next", LATER)
    boot_with_agent(site, """
        agent apply --class manual & manual=$!
        until_true 'test -e /run/begun'
        agent request --class next --wait & client=$!
        until_true 'agent status | grep "waiting for run lock"'
        touch /run/go
        wait $manual
        wait $client
        [[ $(property MainPID) != $first && $(</run/steps) == later ]]
        is_clear
    """)


@pytest.mark.parametrize("steps, cause", [
    (refresh("manifest-agent", "histroy = 1;"), "manifest-agent"),
    (refresh("manifest-agent", 'listener = { user = "nobody-at-all"; };'), "manifest-agent"),
    ([command(f"echo 'histroy = 1;' >>{SETTINGS}; systemctl restart manifest-agent || true")], "histroy"),
    ([command("chmod o+w @OUT@/../state/state.db; systemctl restart manifest-agent || true")], "did not start again"),
], ids=["unknown key", "unknown user", "failure ignored", "state refused"])
def test_a_restart_that_fails_fails_the_request(site, steps, cause):
    site.define("spoil", *steps)
    boot_with_agent(site, f"""
        fails agent request --class spoil --wait 2>out/client
        cp agent.conf {SETTINGS}
        chmod o-w state/state.db
        systemctl reset-failed
        systemctl start $unit
        settled
        fails is_clear
    """)
    told = (site.out / "client").read_text()
    assert "request 1 failed" in told and cause in told


@pytest.mark.once
def test_a_unit_that_would_kill_the_run_fails_it_at_once(site):
    own_unit(site, "KillMode=mixed\nTimeoutStopSec=15min")
    site.define("own", command("systemctl restart manifest-agent"))
    boot_with_agent(site, """
        fails agent request --class own --wait
        until_true 'journalctl | grep "unless that has KillMode=process"'
    """)


def test_a_killed_daemon_takes_its_processes_along_after_a_handover_too(site):
    site.define("own", command("systemctl restart manifest-agent"), AWAIT_GO, LATER)
    boot_with_agent(site, """
        agent request --class own
        until_true 'test -e /run/begun'
        old=$(agent status --json | jq .daemon.pid)
        listener=$(pgrep --oldest --exact agent-listener)
        kill -STOP $listener
        kill -KILL $old
        until_true "! test -e /proc/$listener"
        touch /run/go
        until_true 'agent runs | grep failed'
        settled
        [[ ! -e /run/steps ]]
    """)


@pytest.mark.once
def test_a_restart_with_another_state_folder_ends_the_run_first(site):
    site.define("move", command(f"sed -i 's,/state\\b,/moved,' {SETTINGS}; systemctl restart manifest-agent"), LATER)
    boot_with_agent(site, """
        fails agent request --class move --wait
        settled
        until_true 'journalctl | grep "once paths.state has changed"'
        [[ ! -e /run/steps && -e moved/state.db ]]
    """)


@pytest.mark.once
def test_only_the_service_takes_over(site):
    """Not another user who can reach the socket, and not a daemon that is started by hand."""
    own_unit(site, "KillMode=process\nUMask=0")
    site.define("own", command("systemctl stop manifest-agent"), AWAIT_GO, command("systemctl start config", "start"))
    site.write("other.py", """
        import os
        import socket

        os.chdir("state")
        os.setuid(65534)
        peer = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        peer.settimeout(30)
        peer.connect("handover.sock")
        assert peer.recv(8) == b""
        """)
    boot_with_agent(site, """
        chmod 755 state
        agent request --class own --wait & client=$!
        until_true 'test -e /run/begun'
        /usr/bin/python3 other.py
        fails timeout 30 agent serve 2>out/second
        touch /run/go
        wait $client
        settled
    """)
    assert "is already serving" in (site.out / "second").read_text()


@pytest.mark.once
def test_a_client_that_is_connected_as_the_run_ends_is_answered(site):
    site.define("own", command("systemctl restart manifest-agent"))
    site.write("client.py", """
        import json
        import socket

        peer = socket.socket(socket.AF_UNIX)
        peer.connect("/run/manifest-agent/agent.sock")
        replies = peer.makefile()
        for uuid in "1", "2":
            peer.sendall(json.dumps({"method": "config_apply_runtime_manifest", "wait": True, "args": {
                "config_uuid": uuid, "config_dict": {"classes": ["own"]}}}).encode() + b"\\n")
            assert json.loads(replies.readline())["result"]["state"] == "applied"
        """)
    boot_with_agent(site, "/usr/bin/python3 client.py")


@pytest.mark.once
def test_a_last_step_that_outlasts_a_stop_is_no_failed_restart(site):
    own_unit(site, "KillMode=process\nTimeoutStopSec=1")
    site.define("long", AWAIT_GO)
    boot_with_agent(site, """
        agent request --class long
        until_true 'test -e /run/begun'
        systemctl stop $unit
        touch /run/go
        until_true '! agents'
        agent runs | grep applied
    """)


@pytest.mark.once
def test_the_copy_of_the_ruby_helper_spares_other_files_and_the_last_room_on_the_disk(site):
    site.define("next", LATER)
    boot_with_agent(site, """
        systemctl stop $unit
        mount -t tmpfs -o size=2M,mode=700 tmpfs state
        install -D /dev/null state/ruby/mine
        systemctl start $unit
        systemctl stop $unit
        rm -r state/agent-ruby-helper
        fallocate --length $(($(df --output=avail state | tail -1) - 250))K state/filler
        systemctl start $unit
        until_true 'journalctl | grep "cannot copy the Ruby helper"'
        agent request --class next --wait
        [[ -e state/ruby/mine ]]
    """)


@pytest.mark.parametrize("verb", ["restart", "stop"])
def test_sysinv_gets_its_report_and_its_answer(site, verb):
    site.define("own", command(f"systemctl {verb} manifest-agent"), LATER)
    site.write("platform/platform.conf", "nodetype=controller\nsubfunction=worker\nUUID=1-2-3\n")
    site.configure(paths={"platform_conf": site.root / "platform/platform.conf"}, host={"personalities": ["worker"]})
    site.write("conductor.py", f"""
        import subprocess
        import msgpack
        from support.sysinv import ZeromqConductor, captured

        conductor = ZeromqConductor()
        conductor.listen()
        with open("{SETTINGS}", "a") as settings:
            print(f'sysinv = {{{{ zeromq = "{{conductor.agent_endpoint}}"; conductor = "{{conductor.endpoint}}";',
                  'allow = ["127.0.0.1"]; }};', file=settings)
        subprocess.run(["systemctl", "reload", "manifest-agent"], check=True)
        request = msgpack.unpackb(bytes.fromhex(captured("zmq-stx10-apply")[0]["frame"]))
        request[3] = {{"config_uuid": "00000001",
                      "config_dict": {{"personalities": ["worker"], "classes": ["own"], "force": True}}}}
        conductor.send(request)
        _, _, context, args = conductor.report()
        assert (context, args["imsg_dict"]["config_applied"]) == (request[2], "00000001")
        assert conductor.reply()[1] == "OK"
        """)
    boot_with_agent(site, f"""
        PYTHONPATH={ROOT}/tests /usr/bin/python3 conductor.py
        systemctl start $unit
        settled
        [[ $(property MainPID) != $first && $(</run/steps) == later ]]
        is_clear
    """)
