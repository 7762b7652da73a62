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
BATCH_SIZE = 32


def written_cases(name):
    """One a line, where ⏎ stands for a line break."""
    lines = Path(__file__).with_name(name).read_text(encoding="utf-8").splitlines()
    return [line.replace("⏎", "\n") for line in lines if line and not line.startswith("# ")]


def parsed_only(manifest):
    """Both programs parse and validate a heredoc of this syntax, and evaluate nothing in it."""
    return f"@(MANIFEST:pp)\n{manifest}\nMANIFEST"


def shown(case):
    return f'with() || {{\n{case}\n}}.with |$result| {{ "${{result}} of ${{type($result)}}" }}'


def puppet_results(throwaway_host, cases):
    done = run(throwaway_host, "ruby", "-W0", ROOT / "tests/support/puppet_evaluate.rb",
               input=json.dumps([shown(case) for case in cases]), timeout=120 + len(cases) // 10)
    return json.loads(done.stdout)


def agent_results(site, cases):
    """Evaluates the cases in one run. If that fails, it halves them to find which did."""
    code = "notify { result: message => {values => [" + ", ".join(map(shown, cases)) + "]} }"
    done = site.run("compile", "--facts", "facts.json", "-e", code, status=None)
    assert done.returncode in (0, 1), f"exit {done.returncode}: {code}"
    if done.returncode == 0:
        message = json.loads(done.stdout)["resources"][-1]["parameters"]["message"]
        return [{"value": value} for value in message["values"]]
    if len(cases) == 1:
        return [{"error": done.stderr.strip()}]
    return agent_results(site, cases[:len(cases) // 2]) + agent_results(site, cases[len(cases) // 2:])


def agree(ours, theirs):
    """Two documented differences are let through: integers of more than 64 bits, and Puppet's fault on Float('0')."""
    if "does not fit in an Integer" in ours.get("error", "") or "undefined method `casecmp'" in theirs.get("error", ""):
        return True
    return ours.get("value") == theirs.get("value")


def paired(cases, results):
    assert len(results) == len(cases)
    return zip(cases, results)


def test_expressions_agree_with_puppet(site, throwaway_host):
    cases = written_cases("expressions.txt") + [parsed_only(case) for case in written_cases("syntax.txt")]
    cases += [generate_expression(seed) for seed in range(FIRST_SEED, FIRST_SEED + SEED_COUNT)]
    site.write("facts.json", "{}")
    expected = dict(paired(cases, puppet_results(throwaway_host, cases)))
    valid = [case for case, result in expected.items() if "value" in result]
    batches = [valid[start:start + BATCH_SIZE] for start in range(0, len(valid), BATCH_SIZE)]
    batches += [[case] for case, result in expected.items() if "error" in result]

    differences = [f"{case}\n    puppet: {expected[case]}\n    agent:  {ours}"
                   for batch in batches for case, ours in paired(batch, agent_results(site, batch))
                   if not agree(ours, expected[case])]
    print(f"{len(expected)} expressions, {len(valid)} with values, {len(differences)} differ")
    assert len(expected) / 2 < len(valid) < len(expected)
    if differences:
        pytest.fail("\n".join(sorted(differences, key=len)), pytrace=False)
