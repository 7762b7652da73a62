"""Compares the agent's catalog with Puppet's for a typical use of each public module, and has `agent check` judge it.

`make conformance-modules MODULES=DIR` runs this on a throwaway host, which it changes. Puppet and Facter are removed
from that host before the agent starts.
"""

import argparse
import concurrent.futures
import json
import os
import sys
import tempfile
from pathlib import Path

from support.catalogs import CERTNAME, Compilers, Job, differences, remove_puppet, require_throwaway_host
from support.modules import NAMES, manifest_of, report, require_checkouts
from support.puppet import RELEASE
from support.site import run

DEADLINE = 1200
# Some modules put these into their catalogs, and Puppet's would otherwise be temporary.
FOLDERS = ("--confdir=/etc/puppet", "--codedir=/etc/puppet/code", "--vardir=/var/cache/puppet")
# Puppet loads these once, for all the manifests.
WARM_UP = "file { '/a': } exec { '/a': } package { 'a': } service { 'a': } user { 'a': } concat { '/b': }"


def write_facts(modules, path):
    """This host's facts as Puppet finds them, the modules' own among them."""
    legacy = [] if RELEASE == "8" else ["--show-legacy"]
    facts = json.loads(run("puppet", "facts", "show", *legacy, "--modulepath", modules, "--render-as", "json",
                           "--log_level", "crit", timeout=DEADLINE).stdout)
    path.write_text(json.dumps(facts | {"clientcert": CERTNAME, "clientversion": facts["puppetversion"]}))


def judge(agent, compilers, job, reference):
    """The module's name, a word, and the lines that go below it."""
    if "error" in reference:
        return job.name, "PUPPET FAILS", [reference["error"]]
    if found := differences(reference, compilers.agent(agent, job)):
        return job.name, "DIFFERS", found
    # Some refusals come only when the agent gathers the facts itself and loads the providers.
    done = run(agent, "check", job.manifest, "--modulepath", ":".join(map(str, compilers.modulepath)),
               "--hiera_config", job.hiera_config, "--host", CERTNAME, status=None)
    if done.returncode != 0:
        return job.name, "REFUSED", [line for line in done.output.splitlines() if not line.startswith("Warning")]
    return job.name, "same", []


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("agent", type=Path)
    parser.add_argument("modules", type=Path, help="a folder with the checkouts of modules/modules.txt")
    parser.add_argument("names", nargs="*", help="only these modules")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(NAMES):
        parser.error(f"there is no manifest for {', '.join(sorted(unknown))}")
    require_throwaway_host()
    require_checkouts(arguments.modules, arguments.names)

    folder = Path(tempfile.mkdtemp())
    compilers = Compilers([arguments.modules.resolve()], facts=folder / "facts.json", settings=FOLDERS)
    write_facts(arguments.modules.resolve(), compilers.facts)
    hiera_config = folder / "hiera.yaml"
    hiera_config.write_text("version: 5\nhierarchy: []\n")
    warm_up = Job("warm-up", folder / "warm-up.pp", hiera_config)
    warm_up.manifest.write_text(WARM_UP)
    jobs = [Job(name, manifest_of(name), hiera_config) for name in arguments.names or NAMES]
    references = compilers.puppet([warm_up, *jobs])

    remove_puppet()
    agent = arguments.agent.resolve()
    with concurrent.futures.ThreadPoolExecutor(os.cpu_count()) as pool:
        return report(pool.map(lambda job: judge(agent, compilers, job, references[job.name]), jobs))


if __name__ == "__main__":
    sys.exit(main())
