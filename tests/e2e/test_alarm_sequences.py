"""Random sequences of events on a real daemon. After each, a clear alarm and an `applied` must be true of the files.

LONG_TESTS=1 plays 10,000 sequences. ALARM_SEEDS picks others, as in `17` or `3,100-199`, and ALARM_AGENT names another
program to play them on.
"""

import collections
import json
import os
from pathlib import Path

import pytest

from support.alarm_sequences import SIGHTS
from support.site import ROOT, run

pytestmark = pytest.mark.any_release

BATCH = 250 if os.environ.get("LONG_TESTS") else 150
# How many times each of SIGHTS must be seen in a whole batch.
OFTEN = 3


def batches():
    seeds = []
    for part in (os.environ.get("ALARM_SEEDS") or ("0-9999" if os.environ.get("LONG_TESTS") else "0-299")).split(","):
        first, _, last = part.partition("-")
        seeds += range(int(first), int(last or first) + 1)
    return [seeds[start:start + BATCH] for start in range(0, len(seeds), BATCH)]


def report(failures, played):
    """The count of each kind of failure, and then the shortest story of each."""
    kinds = collections.defaultdict(list)
    for failure in failures:
        kinds[failure["kind"]].append(failure)
    lines = [f"{len(failures)} of {played} sequences failed"]
    for kind, same in sorted(kinds.items()):
        lines.append(f"{len(same):5}  {kind}  (seeds {' '.join(str(failure['seed']) for failure in same[:8])})")
    for kind, same in sorted(kinds.items()):
        failure = min(same, key=lambda failure: len(failure["story"]))
        lines += ["", f"ALARM_SEEDS={failure['seed']}: {kind}", *(f"    {line}" for line in failure["story"])]
    return "\n".join(lines)


@pytest.mark.once
@pytest.mark.parametrize("seeds", batches(), ids=lambda seeds: f"{seeds[0]}-{seeds[-1]}")
def test_the_alarm_and_the_replies_are_true_after_every_event(agent, throwaway_host, seeds):
    agent = Path(os.environ.get("ALARM_AGENT") or agent).resolve()
    done = run(throwaway_host, "/usr/bin/python3", "-m", "support.alarm_sequences", agent, *seeds,
               cwd=agent.parent, env={"PYTHONPATH": str(ROOT / "tests")}, timeout=1800)
    result = json.loads(done.stdout)
    if result["failures"]:
        pytest.fail(report(result["failures"], len(seeds)), pytrace=False)
    if len(seeds) == BATCH:
        assert not {sight: count for sight in SIGHTS if (count := result["seen"].get(sight, 0)) < OFTEN}
