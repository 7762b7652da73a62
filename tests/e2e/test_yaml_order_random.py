"""Random classes, types and shared folders run in the order that a model gives, and a failure skips what it should."""

import json
import os
import shutil
from collections import Counter

import pytest

from support.class_generator import RandomClasses, has_cycle, reachable

pytestmark = pytest.mark.any_release

SEEDS = range(3000 if os.environ.get("LONG_TESTS") else 80)


def check_order(edges, statuses):
    order = list(statuses)
    for place, name in enumerate(order):
        following = reachable(edges, [name])
        assert not following & set(order[:place]), f"{name} is too late"
        if statuses[name] in ("failed", "skipped"):
            assert {statuses[other] for other in following & set(order)} <= {"skipped"}, f"{name} stops too little"


def check_exactly(model, edges, statuses):
    steps = {part.name: part for part in model.parts if part.is_step}
    skipped = reachable(edges, [name for name, step in steps.items() if step.fails])
    made = [name for name, step in steps.items() if step.kind != "listener" and not step.fails and name not in skipped]
    refreshed = reachable(model.refreshing(), made, through=lambda name: name not in steps or "listener" in name)
    assert statuses == {name: "skipped" if name in skipped else "failed" if step.fails else
                        "changed" if name in made or name in refreshed else "unchanged" for name, step in steps.items()}


def check_run(site, model):
    """Says which kind of case it was."""
    site.write("hieradata/global.yaml", json.dumps(model.data))
    done = site.run("apply", "--json", *(f"--class={part.name}" for part in model.classes), status=None)
    binding = model.explicit() + model.containment(of_shared_starts=False)
    assert ("cycle" in done.output) == has_cycle(binding), done.output
    if has_cycle(binding):
        return "cycle"
    report = json.loads(done.stdout)
    statuses = {step["resource"][:-1].replace("[", "/").rpartition("/")[2]: step["status"] for step in report["steps"]}
    for part in model.classes:
        if any(statuses[step.name] in ("failed", "skipped") for step in part.contents()):
            assert not {row["name"]: row["in_place"] for row in report["classes"]}[part.name]

    wished = model.explicit() + model.containment() + [(before, part.start) for before, part in model.written()]
    if not has_cycle(wished):
        check_order(wished, statuses)
        check_exactly(model, wished, statuses)
        return "exact"
    # A shared folder gives up its place before any other step does.
    firm = binding + [(before, part.start) for before, part in model.written() if part.kind != "shared"]
    check_order(binding if model.relationships else firm, statuses)
    return "contrary"


@pytest.mark.slow
def test_random_classes(site):
    kinds = Counter()
    for seed in SEEDS:
        try:
            kinds[check_run(site, RandomClasses(seed, site.out))] += 1
        except AssertionError as error:
            raise AssertionError(f"seed {seed}") from error
        shutil.rmtree(site.root / "state", ignore_errors=True)
        shutil.rmtree(site.out)
        site.out.mkdir()
    assert len(kinds) == 3
