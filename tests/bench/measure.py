"""Times whole processes side by side, checks what each did, and prints ratios."""

import random
import statistics
import subprocess
import time
from dataclasses import dataclass, field
from typing import Callable


@dataclass
class Contender:
    name: str
    command: list
    prepare: Callable[[], None]
    check: Callable[[], None]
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
