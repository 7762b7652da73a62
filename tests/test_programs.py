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


def repeatable(program, seeds, folder):
    """A short run that tries the same inputs each time, so that it fails for a change to the code and never by luck.
    Beside its seed, libFuzzer goes by addresses, the order of a folder, the clock, and the values that the target
    compares, such as the name of a temporary folder. The arguments and variables move the stack's addresses."""
    (folder / "fuzzer").symlink_to(program)
    (folder / "seeds").symlink_to(seeds)
    inputs = ",".join(f"seeds/{name}" for name in sorted(os.listdir(seeds)))
    variables = [f"{name}={os.environ[name]}" for name in ("PATH", "LANG", "ASAN_OPTIONS", "UBSAN_OPTIONS")]
    return ["setarch", "--addr-no-randomize", "env", "-i", *variables,
            "./fuzzer", "-runs=3000", "-seed=1", "-reload=0", "-use_cmp=0", f"-seed_inputs={inputs}", "corpus"]


@pytest.mark.parametrize("name", programs("fuzz/fuzz_*.c"))
def test_fuzz(request, folder, name):
    if "sanitize" not in (request.config.getoption("flavour") or []):
        pytest.skip("fuzz targets are part of the sanitize flavour")
    program, seeds = BUILDS["sanitize"] / "tests" / name, ROOT / "tests/fuzz/seeds" / name.removeprefix("fuzz_")
    (folder / "corpus").mkdir()
    findings = os.environ.get("FUZZ_FINDINGS", ".")
    command = ([program, f"-max_total_time={FUZZ_SECONDS}", "corpus", seeds] if FUZZ_SECONDS
               else repeatable(program, seeds, folder))
    done = run(*command, "-timeout=60", "-close_fd_mask=3", f"-artifact_prefix={findings}/{name}-",
               cwd=folder, timeout=int(FUZZ_SECONDS or 0) + 300)
    summary = re.search(r"Done [1-9]\d* runs.*", done.stderr)
    assert summary, done.stderr
    print(name, summary[0])
