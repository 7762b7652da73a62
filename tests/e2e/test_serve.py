"""The daemon as a process: privileges, reloading, stopping, systemd and limits."""

import contextlib
import fcntl
import json
import os
import platform
import pwd
import random
import shutil
import signal
import socket
import sqlite3
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from support.daemon import Daemon, activity, apply_call, process_status, wait_until_asleep
from support.site import DEADLINE, run, wait_until

LONG = os.environ.get("LONG_TESTS")
NOBODY = pwd.getpwnam("nobody")
WAITING_CALLS = {"x86_64": {"7": "poll", "271": "ppoll"}, "aarch64": {"73": "ppoll"}}


@pytest.fixture(autouse=True)
def classes(site):
    site.define("quick")
    site.define("slow",
                {"exec": {"title": "hold", "command": f"touch {site.out}/in; until [ -e {site.out}/go ]; "
                                                      f"do sleep 0.01; done; touch {site.out}/held"}},
                {"exec": {"title": "after", "command": f"touch {site.out}/after"}})


def as_user(uid, *groups):
    return ["setpriv", f"--reuid={uid}", f"--regid={uid}",
            f"--groups={','.join(map(str, groups))}" if groups else "--clear-groups"]


def install_for_all(site):
    """The build's folder may be closed to other users."""
    for name in ("agent", "agent-listener"):
        shutil.copy(site.agent.parent / name, site.root / name)
    site.agent = site.root / "agent"


def test_the_listener_has_no_privilege_and_no_descriptor_of_a_client(site):
    with Daemon(site) as daemon, daemon.connect() as client:
        client.send({"method": "status"}).reply()
        pid = daemon.child("agent-listener")
        status = process_status(pid)
        assert "0" not in status["Uid"].split() + status["Gid"].split()
        assert (status["Seccomp"], status["NoNewPrivs"]) == ("2", "1")
        assert [int(status[name], 16) for name in ("CapInh", "CapPrm", "CapEff", "CapAmb")] == [0] * 4
        assert sorted(os.listdir(f"/proc/{pid}/fd")) == ["0", "1", "2", "3"]
        if os.geteuid() == 0:
            assert (status["Groups"], int(status["CapBnd"], 16)) == ("", 0)
            site.configure(listener={"user": "daemon"})
            daemon.reload()
            assert daemon.request("quick")["state"] == "applied"
            uid = process_status(daemon.child("agent-listener"))["Uid"].split()[0]
            assert int(uid) == pwd.getpwnam("daemon").pw_uid


@pytest.mark.root
@pytest.mark.parametrize("user, complaint", [("root", "is root"), ("no-such-user", "there is no user")])
def test_the_listener_needs_a_user_that_is_not_root(site, user, complaint):
    site.configure(listener={"user": user})
    assert complaint in site.run("serve", status=1).stderr


def test_the_supervisor_checks_again_what_the_listener_hands_it(site):
    install_for_all(site)
    # It passes each line on as its own message.
    site.write("agent-listener", """
        #!/bin/sh
        echo '{"type": "confined"}' >&3
        while read -r line <&3; do printf '%s\\n' "$line" >&3; done
        """, mode=0o755)
    with Daemon(site) as daemon:
        assert "not the name of a class" in daemon.refusal({"type": "call", **apply_call("../quick")})
        assert "request_roots" in daemon.refusal({"type": "call", **apply_call("quick", puppet_path="/")})
        assert "could not read this request" in daemon.refusal(b"not JSON\n")
        assert daemon.result({"type": "call", **apply_call("quick")})["request"] == 1


def test_a_listener_that_does_not_start_stops_the_daemon(site):
    install_for_all(site)
    site.write("agent-listener", "#!/bin/sh\n", mode=0o755)
    assert "agent-listener does not start" in site.run("serve", status=1).stderr
    assert not site.socket.exists()


def test_a_listener_that_dies_loses_nothing(site):
    line = json.dumps(apply_call("quick")).encode() + b"\n"
    with Daemon(site) as daemon, daemon.connect() as waiting, daemon.connect() as halfway, daemon.connect() as unread:
        waiting.send(apply_call("slow"))
        wait_until((site.out / "in").exists)
        halfway.send(line[:40])
        listener = daemon.child("agent-listener")
        os.kill(listener, signal.SIGSTOP)
        wait_until(lambda: process_status(listener)["State"].startswith("T"))
        unread.send(apply_call("quick"))
        # Only then has the supervisor handed the line to the listener that will never read it.
        wait_until_asleep([daemon.process.pid])
        os.kill(listener, signal.SIGKILL)
        halfway.send(line[40:])
        (site.out / "go").touch()
        assert [client.reply()["result"]["state"] for client in (waiting, halfway, unread)] == ["applied"] * 3
        assert daemon.child("agent-listener") != listener
    assert len(site.json("runs")) == 3


@pytest.mark.root
def test_peers_are_authorised_by_their_credentials(site):
    install_for_all(site)
    site.configure(socket={"allow_groups": ["no-such-group", "daemon"], "allow_users": ["4002"]})
    group = pwd.getpwnam("daemon").pw_gid

    def ask(user, *arguments, status):
        return run(*user, site.agent, *arguments, "--config", site.config, status=status)

    with Daemon(site) as daemon:
        for arguments in (["request", "--class", "quick"], ["status"]):
            assert "user 4001 is not authorised" in ask(as_user(4001), *arguments, status=1).stderr
        assert daemon.status()["config_target"] is None
        for user in (as_user(4001, 7, group), as_user(group), as_user(4002)):
            ask(user, "request", "--class", "quick", "--wait", status=0)
        assert "up to date" in ask(as_user(4002), "status", status=0).stdout
        assert "Permission denied" in ask(as_user(4002), "log", status=1).stderr

        site.configure(socket={"allow_users": []})
        daemon.reload()
        ask(as_user(4002), "status", status=1)
    assert "no-such-group" in daemon.output()


@pytest.mark.root
def test_another_user_serves_from_their_own_folders(site):
    install_for_all(site)
    home = site.root / "home"
    home.mkdir()
    os.chown(home, NOBODY.pw_uid, NOBODY.pw_gid)
    site.write(site.config, 'paths = { hieradata = "hieradata"; };')
    site.socket = home / ".local/state/manifest-agent/agent.sock"
    env = {"HOME": str(home), "XDG_STATE_HOME": "", "XDG_RUNTIME_DIR": ""}
    with Daemon(site, prefix=as_user(NOBODY.pw_uid), env=env) as daemon:
        assert daemon.request("quick", personalities=None)["state"] == "applied"
        assert process_status(daemon.child("agent-listener"))["Seccomp"] == "2"
        assert "up to date" in run(*as_user(NOBODY.pw_uid), site.agent, "status", "--user", env=env).stdout
    assert (home / ".local/state/manifest-agent/log/run-1.log").exists()


def test_reload(site):
    with Daemon(site) as daemon:
        assert daemon.request("quick", personalities=["worker"])["state"] == "ignored"
        number = daemon.request("slow", wait=False)["request"]
        wait_until((site.out / "in").exists)
        os.kill(daemon.child("agent"), signal.SIGHUP)
        old_socket, site.socket = site.socket, site.root / "new/agent.sock"
        site.configure(host={"personalities": ["worker"]}, socket={"path": site.socket})
        daemon.reload()
        (site.out / "go").touch()
        assert (daemon.outcome(number)["state"], old_socket.exists()) == ("applied", False)

        good = site.config.read_text()
        for bad, complaint in ((good + "hots = {};\n", "agent.conf:4: unknown key 'hots'"),
                               (good.replace("/state", "/other"), "takes a restart")):
            site.write(site.config, bad)
            daemon.reload()
            assert complaint in daemon.status()["waiting"][0]["detail"]
            assert daemon.request("quick", personalities=["worker"])["state"] == "applied"
        site.write(site.config, good)
        daemon.reload()
        assert daemon.status()["waiting"] == []


def test_sigterm_lets_the_current_step_end_and_keeps_the_queue(site):
    with Daemon(site) as daemon, daemon.connect() as first, daemon.connect() as second:
        first.send(apply_call("slow"))
        wait_until((site.out / "in").exists)
        second.send(apply_call("quick"))
        wait_until(lambda: daemon.status()["queued"] == 2)
        daemon.process.terminate()
        wait_until(lambda: daemon.status()["daemon"]["stopping"])
        (site.out / "go").touch()
        assert "SIGTERM" in first.reply()["result"]["reason"]
        assert second.reply()["result"]["state"] == "queued"
        assert daemon.process.wait(DEADLINE) == 0
        assert (site.out / "held").exists() and not (site.out / "after").exists() and not site.socket.exists()
        assert daemon.start().outcome(2)["state"] == "applied"
        assert [owed["class"] for owed in daemon.status()["owed"]] == ["slow"]


def test_a_request_waits_for_a_manual_run_and_says_so(site):
    with Daemon(site) as daemon, ThreadPoolExecutor() as pool:
        manual = pool.submit(site.apply, "slow")
        wait_until((site.out / "in").exists)
        number = daemon.request("quick", wait=False)["request"]
        assert wait_until(lambda: daemon.status()["waiting"])[0]["for"] == "run lock"
        assert "waiting for run lock since" in site.run("status").stdout
        daemon.restart()
        assert daemon.result({"method": "request_status", "args": {"request": number}})["state"] == "queued"
        (site.out / "go").touch()
        manual.result()
        assert daemon.outcome(number) == {"state": "applied", "request": number, "run": 2}


def test_one_daemon_to_a_state_and_to_a_socket(site):
    with Daemon(site) as daemon:
        assert f"process {daemon.process.pid}, is already serving" in site.run("serve", status=1).stderr
        site.configure(paths={"state": site.root / "other"})
        assert "another process is listening" in site.run("serve", status=1).stderr
        assert daemon.alarms() == []
    site.write(site.socket, "precious")
    assert "not a socket" in site.run("serve", status=1).stderr
    assert site.socket.read_text() == "precious"


def test_systemd_socket_activation_readiness_status_and_watchdog(site):
    site.define("env", {"exec": {"title": "env", "command": f"env >{site.out}/env"}})
    site.configure(socket={"path": site.root / "unused.sock"})
    with socket.socket(socket.AF_UNIX) as passed, socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        passed.bind(str(site.socket))
        passed.listen()
        manager.bind(str(site.root / "notify"))
        manager.settimeout(DEADLINE)

        def hear(start):
            while not manager.recv(4096).decode().startswith(start):
                pass

        activate = ["bash", "-c", f'exec 3<&{passed.fileno()}; LISTEN_PID=$$ exec "$@"', "-"]
        env = {"LISTEN_FDS": "1", "NOTIFY_SOCKET": str(site.root / "notify"), "WATCHDOG_USEC": "400000"}
        daemon = Daemon(site, prefix=activate, env=env, pass_fds=[passed.fileno()])
        with daemon.connect() as early, daemon.launch().process, contextlib.ExitStack() as cleanup:
            cleanup.callback(daemon.kill)
            early.send(apply_call("slow", "env"))
            hear("READY=1")
            hear("STATUS=Applying request 1")
            hear("WATCHDOG=1")
            hear("WATCHDOG=1")
            (site.out / "go").touch()
            hear("STATUS=Ready for requests")
            assert early.reply()["result"]["state"] == "applied"
            daemon.process.send_signal(signal.SIGHUP)
            hear("RELOADING=1")
            hear("READY=1")
            daemon.process.terminate()
            hear("STOPPING=1")
            assert daemon.process.wait(DEADLINE) == 0
    assert site.socket.exists() and not (site.root / "unused.sock").exists()
    assert not any(name in (site.out / "env").read_text() for name in ("LISTEN_", "NOTIFY_SOCKET", "WATCHDOG_"))


def test_an_idle_daemon_never_wakes(site):
    with Daemon(site) as daemon:
        daemon.request("quick")
        pids = daemon.settle()
        before = activity(pids)
        time.sleep(15 if LONG else 3)
        assert activity(pids) == before
        assert all(process_status(pid)["State"].startswith("S") for pid in pids)


def timers_of(pid):
    """What could wake a sleeping process with no input, however long from now."""
    process, found = Path(f"/proc/{pid}"), []
    for task in process.glob("task/*"):
        number, *arguments = (task / "syscall").read_text().split()
        call = WAITING_CALLS[platform.machine()].get(number)
        # The third argument of both is the timeout: an int of -1 for none, or a null pointer.
        if not (call == "poll" and arguments[2].endswith("ffffffff") or call == "ppoll" and arguments[2] == "0x0"):
            found.append(f"{call or 'system call ' + number}({', '.join(arguments[:3])})")
    found += ["a timerfd" for fd in process.glob("fd/*") if "timerfd" in os.readlink(fd)]
    if (process / "timers").exists() and (process / "timers").read_text():
        found.append("a POSIX timer")
    # No file shows alarm(), but a process that uses it must catch its signal, or block it to read it.
    if any(int(process_status(pid)[mask], 16) >> (signal.SIGALRM - 1) & 1 for mask in ("SigCgt", "SigBlk")):
        found.append("SIGALRM")
    return found


@pytest.mark.skipif(platform.machine() not in WAITING_CALLS, reason="this machine's numbers for poll are not listed")
def test_an_idle_daemon_has_no_timer(site):
    with Daemon(site) as daemon:
        daemon.request("quick")
        try:
            assert [timer for pid in daemon.settle() for timer in timers_of(pid)] == []
        except PermissionError:
            pytest.skip("needs the right to trace the daemon's processes")


def change_database(statement):
    def change(path):
        with contextlib.closing(sqlite3.connect(path)) as database:
            database.execute(statement)
    return change


def overwrite(offset, size):
    def change(path):
        with path.open("r+b") as file:
            file.seek(offset)
            file.write(b"\x5a" * size)
    return change


DAMAGE = {
    "newer": (change_database("PRAGMA user_version = 99"), "format version 99, which is newer"),
    "foreign": (change_database("PRAGMA application_id = 7"), "is damaged"),
    "empty": (lambda path: path.write_bytes(b""), "is damaged"),
    "header": (overwrite(0, 100), "is damaged"),
    "log": (lambda path: path.with_name("state.db-wal").write_bytes(b"\x5a" * 9000), "is damaged"),
    "truncated": (lambda path: os.truncate(path, 6000), "is damaged"),
    "pages": (overwrite(4096, 12 * 4096), "is damaged"),
}


@pytest.mark.parametrize("kind", DAMAGE)
def test_a_newer_or_damaged_database_is_refused_and_left_as_it_is(site, kind):
    with Daemon(site) as daemon:
        daemon.request("no::such")
    database = site.root / "state/state.db"
    change, complaint = DAMAGE[kind]
    change(database)
    before = database.read_bytes()
    for command in (["serve"], ["status"], ["alarms"], ["apply", "--class", "slow"]):
        done = site.run(*command, status=1)
        assert complaint in done.stderr and str(database) in done.stderr, command
    assert database.read_bytes() == before and not (site.out / "in").exists()


def test_a_manual_run_adds_nothing_to_a_database_with_damage_that_it_would_not_read(site):
    site.apply("no::such", status=1)
    database, log = site.root / "state/state.db", site.root / "state/state.db-wal"
    with contextlib.closing(sqlite3.connect(f"file:{database}?mode=ro", uri=True)) as reader:
        page, = reader.execute("SELECT rootpage FROM sqlite_master WHERE name = 'requests_digest'").fetchone()
    overwrite((page - 1) * 4096, 4096)(database)
    before = database.read_bytes(), log.read_bytes()
    for command in (["runs"], ["apply", "--class", "slow"]):
        assert "is damaged" in site.run(*command, status=1).stderr
    assert (database.read_bytes(), log.read_bytes()) == before


def test_limits_on_size_and_connections(site):
    with Daemon(site) as daemon, contextlib.ExitStack() as stack:
        largest = json.dumps({"method": "alarms"}).encode().ljust(256 * 1024)
        assert daemon.result(largest + b"\n") == []
        assert "limit of 256 KiB" in daemon.refusal(largest + b" \n")
        assert "limit of 256 KiB" in daemon.refusal(b"x" * 2**21)

        clients = [stack.enter_context(daemon.connect()) for _ in range(256)]
        assert "too many connections" in daemon.refusal({"method": "alarms"})
        assert clients[-1].send({"method": "alarms"}).reply()["result"] == []


@pytest.mark.once
def test_a_full_queue_refuses(site):
    with Daemon(site) as daemon, (site.root / "state/run.lock").open("w") as lock, daemon.connect() as client:
        fcntl.lockf(lock, fcntl.LOCK_EX)
        replies = [client.send(apply_call("quick", wait=False)).reply() for _ in range(1001)]
        assert replies[-2]["result"]["request"] == 1000
        assert "the queue is full" in replies[-1]["failure"]["message"]
        daemon.stop()


@pytest.mark.once
@pytest.mark.skipif(not LONG, reason="takes 30 seconds; set LONG_TESTS=1")
def test_an_idle_client_is_dropped_but_not_one_that_waits(site):
    with Daemon(site) as daemon, daemon.connect() as waiting, daemon.connect() as idle:
        waiting.send(apply_call("slow"))
        assert "idle for 30 seconds" in idle.send(b"{").reply()["failure"]["message"]
        (site.out / "go").touch()
        assert waiting.reply()["result"]["state"] == "applied"


@pytest.mark.once
def test_a_client_that_leaves_with_replies_piled_up_is_dropped(site):
    with Daemon(site) as daemon:
        daemon.settle()
        idle_fds = footprint(daemon)[1]
        with daemon.connect() as deaf:
            deaf.send(b'{"method": "status"}\n' * 3000 + json.dumps(apply_call("quick")).encode() + b"\n")
            # Connections take turns, so by now its replies have filled the socket.
            for _ in range(1000):
                daemon.alarms()
        wait_until(lambda: footprint(daemon)[1] <= idle_fds)
        assert daemon.status()["config_target"] is None


def send_mixture(daemon, seed, count):
    """Sends requests of every sort, and checks each answer. Returns the numbers of those that were stored."""
    chance, stored = random.Random(seed), []
    for _ in range(count):
        with daemon.connect() as client:
            sort = chance.randrange(8)
            if sort == 0:
                assert client.send(b"\x01" + chance.randbytes(chance.randrange(2000)).replace(b"\n", b"") + b"\n") \
                    .reply()["failure"]["message"]
            elif sort == 1:
                client.send(b'{"method": "sta').socket.shutdown(socket.SHUT_WR)
                assert "not valid JSON" in client.reply()["failure"]["message"]
            elif sort == 2:
                client.send(b'{"method": "status"}\n{"method": "con')
            elif sort == 3:
                assert client.send({"method": "status"}).reply()["result"]["host"] == "controller-0"
            elif sort == 4:
                assert client.send(apply_call("quick", personalities=["worker"])).reply()["result"]["reason"]
            else:
                result = client.send(apply_call("quick", wait=sort != 5)).reply()["result"]
                assert result["state"] == ("queued" if sort == 5 else "applied")
                stored.append(result["request"])
    return stored


def footprint(daemon):
    pids = [daemon.process.pid, daemon.child("agent-listener")]
    return (sum(int(process_status(pid)["RssAnon"].split()[0]) for pid in pids),
            sum(len(os.listdir(f"/proc/{pid}/fd")) for pid in pids))


@pytest.mark.once
def test_many_clients_are_all_answered_and_the_daemon_stays_flat(site):
    total = 10000 if LONG else 500
    with Daemon(site) as daemon, ThreadPoolExecutor(50) as pool:
        listener = daemon.child("agent-listener")

        def wave(seed, count):
            with daemon.connect() as deaf:
                deaf.socket.setblocking(False)
                deaf.socket.send(b'{"method": "status"}\n' * 100000)
                stored = sum(pool.map(lambda index: send_mixture(daemon, seed + index, count // 50), range(50)), [])
            assert len(set(stored)) == len(stored)
            assert all(daemon.outcome(number)["state"] == "applied" for number in stored)
            wait_until(lambda: len([path for path in Path(f"/proc/{daemon.process.pid}/fd").iterdir()]) <= idle_fds,
                       "connections to close")
            return footprint(daemon)

        daemon.request("quick")
        daemon.settle()
        idle_fds = len(os.listdir(f"/proc/{daemon.process.pid}/fd"))
        warm, end = wave(0, total // 5), wave(100, total)
        print(f"private KiB and descriptors: {warm} when warm, {end} after {total} more requests", file=sys.stderr)
        assert end[0] <= warm[0] + 768 and end[1] <= warm[1]
        assert (daemon.child("agent-listener"), daemon.alarms()) == (listener, [])
