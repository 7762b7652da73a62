"""Expressions give the value that real Puppet gives, or fail where it fails.

EXPRESSION_SEEDS=FIRST:COUNT runs more of the generated ones.
"""

import json
import os
import shutil
from pathlib import Path

import pytest

from support.expression_generator import generate_expression
from support.site import ROOT, run

pytestmark = [pytest.mark.once, pytest.mark.skipif(not shutil.which("puppet"), reason="Puppet is not installed")]

FIRST_SEED, SEED_COUNT = map(int, os.environ.get("EXPRESSION_SEEDS", "0:1000").split(":"))
SHOWN = '"${result} of ${type($result)}"'


def written_cases():
    """One a line, where ⏎ stands for a line break."""
    lines = Path(__file__).with_name("expressions.txt").read_text(encoding="utf-8").splitlines()
    return [line.replace("⏎", "\n") for line in lines if line and not line.startswith("# ")]


def assignment(case):
    return f"$result = with() || {{\n{case}\n}}\n"


def puppet_results(throwaway_host, cases):
    programs = json.dumps([assignment(case) + SHOWN for case in cases])
    done = run(throwaway_host, "ruby", "-W0", ROOT / "tests/support/puppet_evaluate.rb", input=programs,
               timeout=120 + len(cases) // 10)
    return json.loads(done.stdout)


def agent_result(site, facts, case):
    code = assignment(case) + f"notify {{ result: message => {SHOWN} }}"
    done = site.run("compile", "--facts", facts, "-e", code, status=None)
    assert done.returncode in (0, 1), f"exit {done.returncode}: {case}"
    if done.returncode:
        return {"error": done.stderr.strip()}
    return {"value": json.loads(done.stdout)["resources"][-1]["parameters"]["message"]}


def test_expressions_agree_with_puppet(site, throwaway_host):
    cases = written_cases() + [generate_expression(seed) for seed in range(FIRST_SEED, FIRST_SEED + SEED_COUNT)]
    facts = site.write("facts.json", "{}")
    expected = puppet_results(throwaway_host, cases)
    differences = []
    for case, theirs in zip(cases, expected, strict=True):
        ours = agent_result(site, facts, case)
        if ours.get("value") != theirs.get("value"):
            differences.append(f"{case}\n    puppet: {str(theirs)[:300]}\n    agent:  {str(ours)[:300]}")
    values = sum("value" in result for result in expected)
    print(f"{len(cases)} expressions, {values} with values, {len(differences)} differ")
    assert len(cases) / 2 < values < len(cases)
    if differences:
        pytest.fail("\n".join(sorted(differences, key=len)), pytrace=False)
