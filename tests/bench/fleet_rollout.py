"""Times rollouts to a fleet of real agents on one broker, from the start of `agent fanout` to its exit.

`make bench-fleet` runs this. First each agent runs one shell step, which counts its runs. Then it is sent a site
of random bytes, which cannot be compressed, and then changes of one line to that site.
"""

import argparse
import contextlib
import os
import random
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from measure import Targets
from support.broker import Broker
from support.daemon import process_status
from support.fleet import Fleet, payload_of
from support.site import BUILDS, run, wait_until

ROUNDS = 3
STEP_SECONDS_MAX = 10
SITE_SECONDS_MAX = 60
CHANGE_SECONDS_MAX = 15
MODULES, FILES, FILE_SIZE = 50, 1000, 5243
MB = 1e6
LARGE_FLEET = 10_000
LINK_BYTES_PER_SECOND = 10e9 / 8
SITE_DATA = """greeting: {greeting}
class_definitions:
  greet:
    steps:
      - file: {{ title: "{out}/greeting", content: "%{{lookup('greeting')}}" }}
      - file: {{ title: "{out}/sample", source: "puppet:///modules/m7/7.bin" }}
"""


@dataclass
class Cost:
    seconds: float = 0
    broker_seconds: float = 0


def processor_seconds(pid):
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def memory_bytes(broker, field):
    return int(process_status(broker.server.pid)[field].split()[0]) * 1024


@contextlib.contextmanager
def timed(title, broker):
    cost, start, used = Cost(), time.perf_counter(), processor_seconds(broker.server.pid)
    yield cost
    cost.seconds, cost.broker_seconds = time.perf_counter() - start, processor_seconds(broker.server.pid) - used
    print(f"  {title:<34}{cost.seconds:>10.2f} s, with {cost.broker_seconds:.2f} s of the broker's processor time",
          flush=True)


def slowest(costs):
    return max(costs, key=lambda cost: cost.seconds)


def join(fleet, hosts):
    with timed("all start and join", fleet.broker):
        for host in hosts:
            host.start()
        wait_until(lambda: sum(bool(host["last_contact"]) for host in fleet.listed().values()) == len(hosts))
    with timed("agent fleet", fleet.broker):
        fleet.listed()


def run_step(fleet, hosts, number):
    with timed(f"one step, round {number}", fleet.broker) as cost:
        states = fleet.states("--class", "count")
    assert list(states.values()) == ["applied"] * len(hosts), states
    assert [host.runs() for host in hosts] == [number] * len(hosts), "a host did not apply exactly once"
    return cost


def make_site(folder):
    """With its global.yaml it has FILES files."""
    dice = random.Random(1)
    (folder / "hieradata").mkdir(parents=True)
    for number in range(FILES - 1):
        path = folder / f"modules/m{number % MODULES}/files/{number}.bin"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(dice.randbytes(FILE_SIZE))


def send_site(fleet, hosts, site, title, greeting):
    """Gives the cost, and how the request names the site."""
    (site / "hieradata/global.yaml").write_text(
        SITE_DATA.format(greeting=greeting, out=f"{fleet.folder}/%{{facts.clientcert}}/out"))
    with timed(title, fleet.broker) as cost:
        rows = fleet.fanout("--site", site, "--class", "greet", "--timeout", "5m", timeout=600)

    digest = fleet.operator.json("site", "digest", site)["site"]
    assert [(row["state"], row["site"]) for row in rows.values()] == [("applied", digest)] * len(hosts), rows
    sample = (site / "modules/m7/files/7.bin").read_bytes()
    for host in hosts:
        assert (host.site.out / "greeting").read_text() == greeting
        assert (host.site.out / "sample").read_bytes() == sample
    for host in (hosts[0], hosts[-1]):
        run("diff", "-r", site, host.site.root / "state/sites/current/")
    request = fleet.records("requests", lambda sent: sent.get("site", {}).get("digest") == digest)[-1]
    return cost, payload_of(request)["site"]


def show_load(title, cost, size, count):
    """All of it grows in proportion to the hosts."""
    total = size * LARGE_FLEET
    print(f"  {title:<20}{size / 1000:>7.1f} kB and {cost.broker_seconds / count * 1000:>5.1f} ms a host:"
          f"{total / MB / 1000:>7.2f} GB ({total / LINK_BYTES_PER_SECOND:.1f} s at 10 Gbit/s),"
          f"{cost.broker_seconds / count * LARGE_FLEET:>5.0f} s of processor time")


def roll_out(fleet, count, targets):
    hosts = [fleet.make_host(f"worker-{number}") for number in range(count)]
    site = fleet.folder / "site"
    make_site(site)
    print(f"{count} agents and their broker on {len(os.sched_getaffinity(0))} cores")
    alone = memory_bytes(fleet.broker, "VmRSS")
    join(fleet, hosts)
    joined = memory_bytes(fleet.broker, "VmRSS")

    step = slowest([run_step(fleet, hosts, number) for number in range(1, ROUNDS + 1)])
    whole, shipment = send_site(fleet, hosts, site, f"a site of {FILES} files", "first")
    changes = [send_site(fleet, hosts, site, f"a change of one line, round {number}", f"change-{number}")
               for number in range(1, ROUNDS + 1)]
    change = slowest(cost for cost, _ in changes)
    [delta] = changes[-1][1]["deltas"]
    peak = memory_bytes(fleet.broker, "VmHWM")

    print(f"\nThe broker's load, here and worked out for {LARGE_FLEET} hosts")
    show_load("one step", step, 0, count)
    show_load("a site", whole, shipment["pack"]["size"], count)
    show_load("a change", change, len(delta["enclosed"]), count)
    print(f"  memory: {alone / MB:.0f} MB alone, {joined / MB:.0f} MB once all have joined"
          f" ({(joined - alone) / count / MB:.2f} MB a host), {peak / MB:.0f} MB at most"
          f" ({(peak - joined) / count / MB:.2f} MB a host more)\n")
    targets.show("one step, the slowest round", step.seconds, " s", most=STEP_SECONDS_MAX)
    targets.show("the site", whole.seconds, " s", most=SITE_SECONDS_MAX)
    targets.show("a change, the slowest round", change.seconds, " s", most=CHANGE_SECONDS_MAX)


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
        fleet.empower()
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
