"""The benchmarks are not run here, but they must load and be complete."""

import re
import sys

from support.site import ROOT, run


def test_each_type_has_a_row_in_the_growth_benchmark():
    types = re.findall(r"^## `(.*)`$", (ROOT / "docs/resources.md").read_text(), re.MULTILINE)
    assert {"file", "concat::fragment"} <= set(types)
    listing = "import growth; print(*(name for row in growth.ROWS.values() for name in row.types))"
    covered = run(sys.executable, "-B", "-c", listing, cwd=ROOT / "tests/bench", env={"PYTHONPATH": ".."}).stdout
    assert set(covered.split()) == set(types)


def test_an_unknown_benchmark_is_refused():
    assert "unknown benchmark: growth/none" in run(ROOT / "tests/bench/run", "growth/none", status=2).stderr
