"""`agent serve` on a Site, and a plain client of its socket."""

import json
import os
import signal
import socket
import subprocess
import uuid
from pathlib import Path

from support.site import DEADLINE, wait_until

APPLY = "config_apply_runtime_manifest"


def apply_call(*classes, wait=True, config_uuid=None, **config_dict):
    return {"method": APPLY, "wait": wait,
            "args": {"config_uuid": config_uuid or str(uuid.uuid4()),
                     "config_dict": {"personalities": ["controller"], "classes": list(classes), **config_dict}}}


def children_of(pid):
    try:
        return [int(word) for word in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]
    except OSError:
        return []


def process_status(pid):
    """The fields of /proc/PID/status; none once the process has gone."""
    try:
        lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    except OSError:
        return {}
    return {name: value.strip() for name, _, value in (line.partition(":") for line in lines)}


def activity(pids):
    """Of each thread: its state, and how often it has left a processor."""
    return {task: (status["State"][0], status["voluntary_ctxt_switches"], status["nonvoluntary_ctxt_switches"])
            for pid in pids for task in os.listdir(f"/proc/{pid}/task") if (status := process_status(task))}


def wait_until_asleep(pids):
    """Waits for a moment at which they all sleep, and so have dealt with all that was sent to them. Returns their
    activity then. One that only waits for a processor or a disk is not asleep."""
    def all_asleep():
        seen = activity(pids)
        return all(state == "S" for state, *_ in seen.values()) and activity(pids) == seen and seen
    return wait_until(all_asleep, "the processes to sleep")


class Client:
    """One connection."""

    def __init__(self, path):
        self.socket = socket.socket(socket.AF_UNIX)
        try:
            self.socket.connect(str(path))
        except OSError:
            self.socket.close()
            raise
        self.socket.settimeout(DEADLINE)
        self.lines = self.socket.makefile("rb")

    def send(self, message):
        """Sends bytes as they are, and anything else as a line of JSON."""
        self.socket.sendall(message if isinstance(message, bytes) else json.dumps(message).encode() + b"\n")
        return self

    def reply(self):
        """The next reply, or None once the daemon has closed the connection."""
        line = self.lines.readline()
        return json.loads(line) if line.endswith(b"\n") else None

    def close(self):
        self.lines.close()
        self.socket.close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()


class Daemon:
    """`with Daemon(site) as daemon:` starts it, and at the end stops it and checks that it stopped cleanly.
    `prefix` is a command to run it under. Other options are Popen's."""

    def __init__(self, site, prefix=(), env=None, **options):
        self.site, self.prefix, self.options = site, prefix, options
        self.env = {**os.environ, **(env or {})}
        self.log = site.root / "daemon.log"
        self.process = None

    def launch(self):
        command = [*self.prefix, self.site.agent, "serve", "--config", self.site.config]
        with self.log.open("ab") as log:
            self.process = subprocess.Popen([str(word) for word in command], stdin=subprocess.DEVNULL, stdout=log,
                                            stderr=log, env=self.env, start_new_session=True, **self.options)
        return self

    def start(self):
        self.launch()
        wait_until(self.answers, "the daemon to answer")
        return self

    def answers(self):
        assert self.process.poll() is None, f"the daemon exited:\n{self.output()}"
        try:
            return self.call({"method": "alarms"})
        except OSError:
            return None

    def output(self):
        return self.log.read_text(errors="backslashreplace")

    def stop(self):
        self.process.terminate()
        assert self.process.wait(DEADLINE) == 0, self.output()
        assert "Sanitizer" not in self.output() and "runtime error:" not in self.output(), self.output()

    def kill(self):
        """kill -9 of the supervisor, its worker and, through their death signal, its other children."""
        try:
            os.killpg(self.process.pid, signal.SIGKILL)
        except ProcessLookupError:
            pass
        self.process.wait(DEADLINE)

    def restart(self):
        self.stop()
        return self.start()

    def reload(self):
        """Sends SIGHUP, and waits until the file has been taken or refused."""
        def reloads():
            return self.output().count("Reloaded ") + self.output().count("the configuration in use stays")
        before = reloads()
        self.process.send_signal(signal.SIGHUP)
        wait_until(lambda: reloads() > before, "the reload")

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.kill()
            raise

    def __exit__(self, failure, *_):
        try:
            if not failure and self.process.returncode is None:
                self.stop()
        finally:
            if self.process.returncode is None:
                self.kill()

    def child(self, name):
        """The pid of the child with this name, such as agent-listener, or None. A worker's name is agent."""
        for pid in children_of(self.process.pid):
            status = process_status(pid)
            if status.get("Name") == name and not status["State"].startswith("Z"):
                return pid
        return None

    def settle(self):
        """Waits until no run is going and the daemon has nothing left to do. Returns the pids of its processes."""
        wait_until(lambda: children_of(self.process.pid) == [self.child("agent-listener")], "the worker to end")
        pids = [self.process.pid, *children_of(self.process.pid)]
        wait_until_asleep(pids)
        return pids

    def connect(self):
        return Client(self.site.socket)

    def call(self, message):
        with self.connect() as client:
            return client.send(message).reply()

    def result(self, message):
        reply = self.call(message)
        assert reply and reply["failure"] is None, reply
        return reply["result"]

    def refusal(self, message):
        reply = self.call(message)
        assert reply["result"] is None, reply
        return reply["failure"]["message"]

    def request(self, *classes, **options):
        return self.result(apply_call(*classes, **options))

    def outcome(self, number):
        """Waits for a stored request to end."""
        return self.result({"method": "request_status", "wait": True, "args": {"request": number}})

    def status(self):
        return self.result({"method": "status"})

    def alarms(self):
        return self.result({"method": "alarms"})
