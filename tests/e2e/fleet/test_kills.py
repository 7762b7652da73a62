"""Something is killed at a random moment of a rollout, or of its rollback. Each host is then wholly on one site, what
the operator is told is true, and repeating the command finishes the job.
LONG_TESTS=1 plays twenty times as many rounds."""

import contextlib
import json
import os
import random
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support.broker import START_SECONDS
from support.daemon import children_of, process_status
from support.fleet import Fleet, payload_of
from support.site import DEADLINE, wait_until
from support.web_repository import WebRepository, files_on, starts_on

pytestmark = pytest.mark.once
FACTOR = 20 if os.environ.get("LONG_TESTS") else 1
PAGES = [f"page-{number}" for number in range(20)]
BALLAST = 600_000
MESSENGER = "agent-messenger"
MOMENTS = ("any", "task", "worker")


def kill(pid):
    if pid:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)


def lives(group):
    return any(status.get("NSpgid") == str(group) and not status["State"].startswith("Z")
               for status in map(process_status, filter(str.isdigit, os.listdir("/proc"))))


def fork_of(host, is_worker):
    """A worker has its run's log open. Any other fork of the supervisor is a task."""
    for pid in children_of(host.process.pid):
        with contextlib.suppress(OSError):
            files = map(os.readlink, Path(f"/proc/{pid}/fd").iterdir())
            has_log = any(file.startswith(f"{host.site.root}/log/") for file in files)
            if process_status(pid).get("Name") == "agent" and has_log == is_worker:
                return pid
    return None


class Trial:
    """Three hosts on a first commit. A victim is a method that gets the dice and the running `agent fanout`."""

    def __init__(self, fleet, nodes=()):
        """Each host prefers another of the nodes."""
        urls = [node.url for node in nodes or [fleet.broker]]
        fleet.empower()
        fleet.operator.configure(broker={"urls": urls})
        self.fleet, self.repository, self.commits = fleet, WebRepository(fleet), {}
        self.hosts = fleet.join(*(fleet.make_host(f"web-{first}", urls=urls[first:] + urls[:first])
                                  for first in range(3)))
        self.current = self.commit()
        start = time.monotonic()
        fleet.fanout(*self.repository.options(), "--batch", "2")
        self.seconds = time.monotonic() - start

    def commit(self):
        port = str(8000 + len(self.commits))
        commit = self.repository.commit(port, PAGES, BALLAST)
        self.commits[commit.digest] = commit
        return commit

    def aim(self, dice, fanout, moment):
        """Picks a host, and waits for "any" moment, or for one of its "task" or "worker", which chance would rarely
        hit. Gives the host, and the pid of that process if it was seen."""
        host, pid = dice.choice(self.hosts), None
        if moment == "any":
            time.sleep(dice.uniform(0, self.seconds))
        else:
            while not (pid := fork_of(host, moment == "worker")) and fanout.poll() is None:
                time.sleep(0.001)
            time.sleep(dice.uniform(0, self.seconds / 5) * dice.random())
        return host, pid

    def await_fetch(self, dice, fanout):
        """The moment to kill a cluster's node is after the upload. One that dies while it makes a stream can cost
        the command a minute, for which CI has no time."""
        self.aim(dice, fanout, dice.choice(("task", "worker")))

    def machine(self, dice, fanout):
        host, _ = self.aim(dice, fanout, dice.choice(MOMENTS))
        host.kill()
        wait_until(lambda: not lives(host.process.pid), "the host's processes to end")
        self.check_site(host)
        host.start()

    def supervisor(self, dice, fanout):
        host, _ = self.aim(dice, fanout, dice.choice(MOMENTS))
        host.process.kill()
        host.process.wait()
        host.start()

    def messenger(self, dice, fanout):
        """The supervisor's, or that of the task which fetches the site."""
        host, fork = self.aim(dice, fanout, dice.choice(MOMENTS))
        others = [pid for pid in children_of(fork) if process_status(pid).get("Name") == MESSENGER] if fork else []
        kill(dice.choice([host.child(MESSENGER), *others]))

    def worker(self, dice, fanout):
        kill(self.aim(dice, fanout, "worker")[1])

    def task(self, dice, fanout):
        kill(self.aim(dice, fanout, "task")[1])

    def play(self, seed, victim):
        """One rollout; in every other round, its rollback too."""
        print(f"seed {seed}, {victim.__name__}")
        dice = random.Random(seed)
        earlier, later = self.current, self.commit()
        self.disturb(dice, victim, self.repository.options(), later)
        if seed % 2:
            self.disturb(dice, victim, ("--rollback", later.id), earlier)

    def disturb(self, dice, victim, options, goal):
        """The command may fail, or give up: a cluster that changes leaders can lose a request."""
        command = [self.fleet.agent, "fanout", "--config", self.fleet.operator.config, "--json", "--timeout", "45",
                   "--batch", "2", *options]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as fanout:
            try:
                victim(dice, fanout)
                output, errors = fanout.communicate(timeout=START_SECONDS + DEADLINE)
            finally:
                fanout.kill()
        rows = {row["host"]: row for row in json.loads(output or "{}").get("hosts", [])}
        print(options[0], fanout.returncode, [row["state"] for row in rows.values()], errors)
        assert fanout.returncode in (0, 1) and (rows or "broker" in errors)
        assert (fanout.returncode == 0) == (sum(row["succeeded"] for row in rows.values()) == len(self.hosts))

        self.check_table()
        for host in self.hosts:
            status = self.check_site(host)
            assert status["site"] in (self.current.digest, goal.digest)
            if rows.get(status["host"], {}).get("succeeded"):
                assert (status["site"], status["up_to_date"]) == (goal.digest, True)

        if fanout.returncode:
            self.fleet.fanout(*options)
            self.check_table()
        for host in self.hosts:
            status = self.check_site(host)
            assert (status["site"], status["config_applied"], status["alarms"]) == (goal.digest, goal.id, [])
        self.current = goal

    def check_site(self, host):
        """Its current site is a whole one. Unless its alarm is raised, its files and its server are that site's."""
        status = host.site.json("status")
        commit = self.commits[status["site"]]
        assert host.site.json("site", "digest", host.site.root / "state/sites/current")["site"] == commit.digest
        assert status["up_to_date"] == (not status["alarms"])
        if status["up_to_date"]:
            assert (files_on(host), starts_on(host)[-1]) == (commit.files, commit.port), status
        return status

    def check_table(self):
        """Waits until the hosts have nothing left to do, and `agent fleet` says of each what it says itself."""
        def told():
            """Nothing while the broker recovers."""
            rows = json.loads(self.fleet.operator.run("fleet", "--json", status=None).stdout or "{}").get("hosts", [])
            return [(row["site"], row["config_target"], row["config_applied"], row["alarm"], row["signer"],
                     len(row["waiting"])) for row in rows]

        def true():
            return [(status["site"], status["config_target"], status["config_applied"],
                     "raised" if status["alarms"] else "clear", status["signer"], status["queued"])
                    for status in (host.status() for host in self.hosts)]
        try:
            wait_until(lambda: (rows := told()) == true() and not any(row[-1] for row in rows), deadline=DEADLINE)
        except AssertionError:
            assert told() == true()
            raise


def test_an_agent_is_killed(fleet):
    trial = Trial(fleet)
    victims = [trial.task, trial.machine, trial.supervisor, trial.worker, trial.messenger]
    for seed in range(len(victims) * FACTOR):
        trial.play(seed, victims[seed % len(victims)])


@pytest.fixture
def trial(folder, agent, nodes):
    with contextlib.closing(Fleet(folder, agent, nodes[0])) as fleet:
        yield Trial(fleet, nodes)


@pytest.mark.slow
@pytest.mark.parametrize("nodes", [1], indirect=True)
def test_the_broker_is_killed(trial, nodes):
    def broker(dice, fanout):
        """At any moment, but early ones are likelier: the upload comes first, and is short."""
        time.sleep(trial.seconds * dice.random() * dice.random() * dice.random())
        nodes[0].stop(signal.SIGKILL)
        nodes[0].start()

    for seed in range(FACTOR):
        trial.play(seed, broker)


@pytest.mark.slow
@pytest.mark.parametrize("nodes", [1], indirect=True)
def test_streams_that_the_brokers_death_has_spoilt_hold_up_no_site(trial, nodes):
    """One is a new site's pack, and the other is due to be deleted. A random kill leaves such a stream only rarely."""
    fleet, commit, old, sound = trial.fleet, trial.commit(), "0" * 64, "1" * 64
    options = trial.repository.options()
    fleet.fanout(*options, "--dry-run", "--host", "web-0")
    requests = fleet.records("requests", lambda sent: sent["site"]["digest"] == commit.digest)
    pack = payload_of(requests[-1])["site"]["pack"]
    for name in (old, sound):
        fleet.replace_parcel(name, [b"chunk"])
    fleet.publish("sites", fleet.seal("site", {"id": "old", "issued_ms": 1, "digest": old, "parcels": [old, sound]}))
    nodes[0].spoil(*(f"{fleet.name}:parcel:{name}" for name in (pack["hash"], old)))

    def send(host):
        return fleet.operator.run("fanout", *options, "--host", host)
    first, second = send("web-1"), send("web-2")
    assert f"cannot use its stream '{fleet.name}:parcel:{pack['hash']}'" in first.stderr
    assert f"does not delete its stream '{fleet.name}:parcel:{old}'" in first.stderr and not fleet.has_parcel(sound)
    assert "was sent before" in second.output and "Warning" not in second.output
    assert [files_on(host) for host in trial.hosts[1:]] == [commit.files] * 2


@pytest.mark.slow
@pytest.mark.parametrize("nodes", [3], indirect=True)
def test_a_cluster_loses_a_node(trial, nodes):
    """The other two must carry that rollout, a rollback and a new site. The first to go is the operator's own node."""
    def node(dice, fanout):
        if lost.server:
            trial.await_fetch(dice, fanout)
            lost.stop(signal.SIGKILL)

    for number in range(FACTOR):
        lost = nodes[number % len(nodes)]
        for seed in (2 * number + 1, 2 * number + 2):
            trial.play(seed, node)
        if number + 1 < FACTOR:
            lost.start()
