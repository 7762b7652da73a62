"""Runs the C test programs: each cmocka group, and each fuzz target for a short seeded while."""

import os
import re

import pytest

from support.machine import stock_modules
from support.site import BUILDS, ROOT, run

FUZZ_SECONDS = os.environ.get("FUZZ_SECONDS")


def programs(pattern):
    return sorted(path.stem for path in (ROOT / "tests").glob(pattern))


@pytest.mark.parametrize("name", programs("unit/test_*.c"))
def test_unit(build, folder, name):
    done = run(build / "tests" / name, cwd=folder,
               env={"PUPPET_CODE": os.environ.get("PUPPET_CODE", str(stock_modules()))})
    assert re.search(r"PASSED +\] [1-9]", done.output), done.output
    if skipped := re.search(r"(.*)\n\[ +SKIPPED \] (\w+)", done.stdout):
        pytest.skip(f"{skipped[2]}: {skipped[1]}")


@pytest.mark.parametrize("name", programs("fuzz/fuzz_*.c"))
def test_fuzz(request, folder, tmp_path, name):
    if "sanitize" not in (request.config.getoption("flavour") or []):
        pytest.skip("fuzz targets are part of the sanitize flavour")
    length = f"-max_total_time={FUZZ_SECONDS}" if FUZZ_SECONDS else "-runs=3000"
    seeds = ROOT / "tests/fuzz/seeds" / name.removeprefix("fuzz_")
    findings = os.environ.get("FUZZ_FINDINGS", tmp_path)
    done = run(BUILDS["sanitize"] / "tests" / name, length, f"-seed={0 if FUZZ_SECONDS else 1}", "-timeout=60",
               "-close_fd_mask=3", f"-artifact_prefix={findings}/{name}-", folder, seeds,
               cwd=folder, timeout=int(FUZZ_SECONDS or 0) + 300)
    summary = re.search(r"Done [1-9]\d* runs.*", done.stderr)
    assert summary, done.stderr
    print(name, summary[0])
