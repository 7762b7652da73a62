"""Times whole processes side by side, checks what each did, and prints ratios."""

import json
import os
import random
import shutil
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Callable

from support.site import THROWAWAY_HOST


@dataclass
class Contender:
    name: str
    command: list
    prepare: Callable[[], None] = lambda: None
    check: Callable[[], None] = lambda: None
    rounds: int = 21
    times: list = field(default_factory=list)

    def run(self, prefix=()):
        self.prepare()
        start = time.perf_counter()
        done = subprocess.run([*prefix, *map(str, self.command)], stdin=subprocess.DEVNULL, capture_output=True)
        elapsed = time.perf_counter() - start
        assert done.returncode == 0, f"{self.name}: {(done.stdout + done.stderr).decode()[-2000:]}"
        self.check()
        return elapsed, done

    @property
    def milliseconds(self):
        return statistics.median(self.times) * 1000

    def peak_mebibytes(self):
        """The largest resident size of the process or any of its children."""
        return int(self.run(["/usr/bin/time", "--format=\n%M"])[1].stderr.split()[-1]) / 1024


def race(title, contenders):
    """Takes turns, so that a change in the machine's load hits all alike. The first round only warms up. The order
    changes, or one would always find the caches as the heaviest left them."""
    dice = random.Random(1)
    for number in range(max(contender.rounds for contender in contenders) + 1):
        for contender in dice.sample(contenders, len(contenders)):
            if number <= contender.rounds:
                elapsed, _ = contender.run()
                contender.times += [elapsed] if number else []
    print(f"\n{title}")
    for contender in contenders:
        print(f"  {contender.name:<34}{contender.milliseconds:>10.1f} ms")
    return {contender.name: contender for contender in contenders}


class Targets:
    def __init__(self):
        self.missed = 0

    def show(self, what, value, unit, least=None, most=None):
        met = (least is None or value >= least) and (most is None or value <= most)
        self.missed += not met
        target = f"at least {least}" if least is not None else f"at most {most}"
        print(f"  {what:<34}{value:>10.2f}{unit:<5} {target}{unit}: {'met' if met else 'MISSED'}", flush=True)


def shares(agent):
    """What part of the host's latest run went to its commands, its tools, Ruby, the agent and waiting."""
    phases = json.loads(subprocess.check_output([agent, "profile", "--json"]))["otherData"]["phases_us"].values()
    spent = {spender: sum(phase[spender] for phase in phases) for spender in next(iter(phases))}
    return {spender: time / sum(spent.values()) for spender, time in spent.items()}


def show_floor(parts, ratio):
    """`ratio` is how many times as fast as Puppet a run with these shares was."""
    print("  the agent's run:", ", ".join(f"{spender} {part:.0%}" for spender, part in parts.items()))
    print(f"  {'Puppet / its commands and tools':<34}{ratio / (parts['commands'] + parts['tools']):>10.2f}x")


def on_throwaway_host(command, *flags, **options):
    """Runs the command there, with one more argument: a new folder on the real disk. `flags` are the host's."""
    disk = tempfile.mkdtemp(prefix="bench-", dir="/var/tmp")
    os.chmod(disk, 0o755)
    try:
        return subprocess.run([THROWAWAY_HOST, "--keep", disk, *flags, *command, disk], **options)
    finally:
        # Python's own removal recurses, and so fails in a very deep folder.
        subprocess.run(["rm", "-rf", disk], check=True)


def keep_on_disk(disk, *folders):
    """A throwaway host keeps its writes in memory. This moves folders that the agent syncs to the real disk."""
    for folder in folders:
        Path(folder).mkdir(exist_ok=True)
        copy = shutil.copytree(folder, Path(disk, folder.strip("/")), symlinks=True)
        subprocess.run(["mount", "--bind", copy, folder], check=True)
