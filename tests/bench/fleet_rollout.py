"""Times one request to a fleet of real agents on one broker, from the start of `agent fanout` to its exit.

`make bench-fleet` runs this. Each agent runs one shell step, which counts its runs.
"""

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path

from measure import Targets
from support.broker import Broker
from support.fleet import Fleet
from support.site import BUILDS, wait_until

ROUNDS = 3
SECONDS_MAX = 10


def timed(title, work):
    start = time.perf_counter()
    result = work()
    seconds = time.perf_counter() - start
    print(f"  {title:<34}{seconds:>10.2f} s", flush=True)
    return result, seconds


def roll_out(fleet, count, targets):
    hosts = [fleet.make_host(f"worker-{number}") for number in range(count)]
    print(f"{count} agents and their broker on {len(os.sched_getaffinity(0))} cores")

    def join():
        for host in hosts:
            host.start()
        wait_until(lambda: sum(bool(host["last_contact"]) for host in fleet.listed().values()) == count)
    timed("all start and join", join)
    timed("agent fleet", fleet.listed)

    times = []
    for number in range(1, ROUNDS + 1):
        states, seconds = timed(f"agent fanout, round {number}", lambda: fleet.states("--class", "count"))
        assert list(states.values()) == ["applied"] * count, states
        assert [host.runs() for host in hosts] == [number] * count, "a host did not apply exactly once"
        times.append(seconds)
    targets.show("the slowest round", max(times), " s", most=SECONDS_MAX)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hosts", type=int, default=250)
    count = parser.parse_args().hosts
    os.umask(0o022)
    targets = Targets()
    with tempfile.TemporaryDirectory(prefix="fleet-", dir="/var/tmp") as name:
        folder = Path(name)
        (folder / "broker").mkdir()
        broker = Broker(folder / "broker")
        fleet = Fleet(folder, BUILDS["release"] / "agent", broker)
        try:
            broker.start()
            roll_out(fleet, count, targets)
        finally:
            try:
                fleet.close()
            finally:
                broker.close()
    return 1 if targets.missed else 0


if __name__ == "__main__":
    sys.exit(main())
