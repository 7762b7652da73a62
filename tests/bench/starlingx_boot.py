"""Times StarlingX's `aio` boot manifest through the apply script: on a fresh host, and then once more.

    starlingx_boot.py AGENT CHECKOUT

Each round has a throwaway controller of its own, with stand-ins for the cluster's commands. The agent's result must be
Puppet's, by the comparison of `make conformance-runs`.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from conformance import starlingx_one_run, starlingx_runs
from measure import Targets, keep_on_disk, on_throwaway_host, shares, show_floor
from support import controller
from support.starlingx import Run, Tree

AIO = Run.named("aio")
TURNS = ["agent", "Puppet", "agent", "Puppet", "agent"]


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
        runs.append(starlingx_one_run.outcome(done.stdout) | {"seconds": seconds, "shares": agent and shares(agent)})
    json.dump(runs, sys.stdout)


def take_turn(tree, agent):
    done = on_throwaway_host([sys.executable, __file__, "--inside", tree.root, agent], "--keep", tree.root,
                             "--changes", starlingx_one_run.CHANGES, stdout=subprocess.PIPE, check=True)
    return [starlingx_runs.with_failures(run) for run in json.loads(done.stdout)]


def middle(runs):
    """The median run; of two, the faster."""
    return sorted(runs, key=lambda run: run["seconds"])[(len(runs) - 1) // 2]


def show(title, runs):
    print(f"\n{title}", *(f"  {tool:<34}{run['seconds'] * 1000:>10.1f} ms" for tool, run in runs.items()), sep="\n")
    show_floor(runs["agent"]["shares"], runs["Puppet"]["seconds"] / runs["agent"]["seconds"])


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
    first, second = ({tool: middle([runs[number] for runs in hosts[tool]]) for tool in hosts} for number in range(2))
    show("aio on a fresh host", first)
    targets.show("Puppet / agent", first["Puppet"]["seconds"] / first["agent"]["seconds"], "x", least=15)
    show("aio again", second)
    # The target is 3 s on a machine where Puppet's first run takes 68 s.
    targets.show("Puppet's first run / agent", first["Puppet"]["seconds"] / second["agent"]["seconds"], "x", least=23)
    return targets.missed


if __name__ == "__main__":
    sys.exit(one_host(*sys.argv[2:]) if sys.argv[1] == "--inside" else main(*sys.argv[1:]))
