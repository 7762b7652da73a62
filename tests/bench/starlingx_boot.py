"""Times StarlingX's `aio` boot manifest through the apply script: on a fresh host, and then once more.

    starlingx_boot.py AGENT CHECKOUT

Each round has a throwaway controller of its own, with stand-ins for the cluster's commands. The agent's result must be
Puppet's, by the comparison of `make conformance-runs`.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from conformance import starlingx_one_run, starlingx_runs
from measure import Targets, keep_on_disk, on_throwaway_host
from support import controller
from support.starlingx import Run, Tree

AIO = Run.named("aio")
TURNS = ["agent", "Puppet", "agent", "agent", "Puppet", "agent", "agent"]


def one_host(tree, agent, disk):
    """Prints what the two runs did, and how long they took."""
    command = starlingx_one_run.dress(Path(tree), AIO, agent)
    keep_on_disk(disk, "/var/lib/manifest-agent", "/var/log/puppet")
    runs = []
    for _ in range(2):
        controller.CALLS.write_text("")
        start = time.perf_counter()
        done = subprocess.run(command, stdout=subprocess.PIPE, text=True)
        seconds = time.perf_counter() - start
        runs.append(starlingx_one_run.outcome(done.stdout) | {"seconds": seconds})
    json.dump(runs, sys.stdout)


def take_turn(tree, agent):
    done = on_throwaway_host([sys.executable, __file__, "--inside", tree.root, agent], "--keep", tree.root,
                             "--changes", starlingx_one_run.CHANGES, stdout=subprocess.PIPE, check=True)
    return [starlingx_runs.with_failures(run) for run in json.loads(done.stdout)]


def main(agent, checkout):
    hosts = {"agent": [], "Puppet": []}
    with tempfile.TemporaryDirectory() as folder:
        tree = Tree.lay_out(checkout, "current", Path(folder))
        for tool in TURNS:
            hosts[tool].append(take_turn(tree, Path(agent).resolve() if tool == "agent" else ""))
    for runs in hosts["agent"]:
        for puppet, ours in zip(hosts["Puppet"][0], runs):
            assert ours["verdict"] == "[DONE]", ours["errors"]
            unexplained = [line for line in starlingx_runs.differences(puppet, ours) if not starlingx_runs.reason(line)]
            assert not unexplained, "\n".join(unexplained)

    targets = Targets()
    seconds = [{tool: statistics.median(runs[number]["seconds"] for runs in hosts[tool]) for tool in hosts}
               for number in range(2)]
    for title, times in zip(["aio on a fresh host", "aio again"], seconds):
        print(f"\n{title}", *(f"  {tool:<34}{time * 1000:>10.1f} ms" for tool, time in times.items()), sep="\n")
        targets.show("Puppet / agent", times["Puppet"] / times["agent"], "x", least=15)
    # The target is 3 s where Puppet's first run takes 68 s.
    targets.show("Puppet's first / agent", seconds[0]["Puppet"] / seconds[1]["agent"], "x", least=23)
    return targets.missed


if __name__ == "__main__":
    sys.exit(one_host(*sys.argv[2:]) if sys.argv[1] == "--inside" else main(*sys.argv[1:]))
