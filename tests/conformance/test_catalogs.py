"""The agent's catalogs against Puppet's: for written manifests, generated ones, and Debian's modules.

CATALOG_SEEDS=N compares N generated manifests in place of the usual few.
"""

import json
import os
import re
from pathlib import Path

import pytest

from support.catalogs import DEBIAN_MODULES, LAX, REMOVE_PUPPET, STRICT, Compilers, Job, differences
from support.manifest_generator import generate
from support.puppet import RELEASE
from support.site import run

pytestmark = pytest.mark.xdist_group("catalogs")

HERE = Path(__file__).parent
# One of the two has the version's own defaults.
LANGUAGE = Compilers([HERE / "language/modules"], settings=LAX if RELEASE == "8" else ())
STRICT_LANGUAGE = Compilers(LANGUAGE.modulepath, settings=() if RELEASE == "8" else STRICT)
MODULES = Compilers([DEBIAN_MODULES])
SEEDS = range(int(os.environ.get("CATALOG_SEEDS", 100)))
# Puppet 5.5 crashes with this when it matches some values.
PUPPETS_FAULT = "undefined local variable or method `default'"
# Puppet loads these once, for all the manifests.
WARM_UP = "file { '/a': } exec { '/a': } package { 'a': } service { 'a': } user { 'a': } notify { lookup('list'): }"


def read_cases(*paths):
    """From each manifest's name to its mark, which language/README.md explains, and its code."""
    return {name: (mark, code) for path in paths
            for mark, name, code in re.findall(r"^#([:!?]) (.*?)\n(.*?)(?=^#[:!?] |\Z)", path.read_text(), re.M | re.S)}


WRITTEN = read_cases(*sorted(HERE.glob("language/*.pp")))
BY_VERSION = {name: code for name, (mark, code) in WRITTEN.items() if mark == "?"}
OF_MODULES = read_cases(HERE / "debian_modules.pp")


def write_jobs(folder, manifests):
    jobs = {}
    for index, (name, code) in enumerate({"warm-up": WARM_UP, **manifests}.items()):
        jobs[name] = Job(name, folder / f"{index}.pp", HERE / "language/hiera.yaml")
        jobs[name].manifest.write_text(code)
    return jobs


@pytest.fixture(scope="module")
def language(tmp_path_factory, throwaway_host):
    manifests = {name: code for name, (_, code) in WRITTEN.items()} | {f"seed {n}": generate(n) for n in SEEDS}
    jobs = write_jobs(tmp_path_factory.mktemp("language"), manifests)
    return jobs, LANGUAGE.puppet(jobs.values(), throwaway_host)


@pytest.fixture(scope="module")
def strict_language(tmp_path_factory, throwaway_host):
    jobs = write_jobs(tmp_path_factory.mktemp("strict"), BY_VERSION)
    return jobs, STRICT_LANGUAGE.puppet(jobs.values(), throwaway_host)


@pytest.fixture(scope="module")
def modules(tmp_path_factory, throwaway_host):
    jobs = write_jobs(tmp_path_factory.mktemp("modules"), {name: code for name, (_, code) in OF_MODULES.items()})
    return jobs, MODULES.puppet(jobs.values(), throwaway_host)


@pytest.mark.parametrize("name", WRITTEN)
def test_written_manifest(language, agent, name):
    jobs, references = language
    assert WRITTEN[name][0] in ("?", "!" if "error" in references[name] else ":"), references[name].get("error")
    assert differences(references[name], LANGUAGE.agent(agent, jobs[name])) == []


@pytest.mark.once
@pytest.mark.parametrize("name", BY_VERSION)
def test_strict_manifest(strict_language, agent, name):
    jobs, references = strict_language
    if "It will be converted to the String" in references[name].get("error", ""):
        pytest.skip("Puppet compiles it, but will not print it")
    assert differences(references[name], STRICT_LANGUAGE.agent(agent, jobs[name])) == []


def test_generated_manifests(language, agent):
    jobs, references = language
    names = [f"seed {seed}" for seed in SEEDS if PUPPETS_FAULT not in references[f"seed {seed}"].get("error", "")]
    for name in names:
        found = differences(references[name], LANGUAGE.agent(agent, jobs[name]))
        assert found == [], f"{name}:\n{jobs[name].manifest.read_text()}"
    compiled = sum("error" not in references[name] for name in names)
    assert len(names) / 3 < compiled < len(names), "the generator must give both catalogs and errors"


@pytest.mark.parametrize("name", OF_MODULES)
def test_debian_module(modules, agent, throwaway_host, name):
    jobs, references = modules
    assert "error" not in references[name], references[name]["error"]
    assert differences(references[name], MODULES.agent(agent, jobs[name], [throwaway_host])) == []


@pytest.mark.once
def test_modules_compile_with_puppet_and_facter_removed(modules, agent, throwaway_host):
    jobs, references = modules
    done = run(throwaway_host, "sh", "-c", f'({REMOVE_PUPPET}) >&2 && exec "$@"', "-",
               *MODULES.command(agent, jobs["postgresql"]))
    assert differences(references["postgresql"], json.loads(done.stdout)) == []
