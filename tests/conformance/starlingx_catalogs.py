"""Compares the agent's catalog with Puppet's, for each listed class of both StarlingX trees.

`make conformance STX=CHECKOUT` runs this on a throwaway host, which it changes. Puppet and Facter are removed
from that host before the agent compiles.
"""

import argparse
import concurrent.futures
import os
import sys
import tempfile
from pathlib import Path

from support.catalogs import differences, remove_puppet
from support.starlingx import COMMITS, Tree, dress_host_for_compiling

DIFFERENCES_SHOWN = 5


def compare(agent, tree, jobs, references):
    """Prints a line for each class, and returns how many differ."""
    def check(job):
        reference = references[job.name]
        if "error" in reference:
            return [f"Puppet does not compile it: {reference['error']}"]
        return differences(reference, tree.compilers.agent(agent, job))

    failures = 0
    with concurrent.futures.ThreadPoolExecutor(os.cpu_count()) as pool:
        for job, found in zip(jobs, pool.map(check, jobs)):
            print(f"{tree.name:8}{'DIFFERS' if found else 'same':8}{job.name}", flush=True)
            for line in found[:DIFFERENCES_SHOWN]:
                print(f"    {line}")
            failures += bool(found)
    return failures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("agent", type=Path)
    parser.add_argument("checkout", type=Path, help="a clone of starlingx/stx-puppet")
    parser.add_argument("classes", nargs="*", help="only these")
    arguments = parser.parse_args()

    dress_host_for_compiling()
    work = []
    for name in COMMITS:
        tree = Tree.lay_out(arguments.checkout, name, Path(tempfile.mkdtemp()))
        jobs = [tree.job(item) for item in tree.classes if item in (arguments.classes or tree.classes)]
        print(f"{name}: Puppet is compiling {len(jobs)} classes", flush=True)
        work.append((tree, jobs, tree.compilers.puppet([tree.job(), *jobs])))

    remove_puppet()
    failures = [compare(arguments.agent.resolve(), *item) for item in work]
    for (tree, jobs, _), failed in zip(work, failures):
        print(f"{tree.name}: {len(jobs) - failed} of {len(jobs)} catalogs are the same as Puppet's")
    return 1 if any(failures) or not any(jobs for _, jobs, _ in work) else 0


if __name__ == "__main__":
    sys.exit(main())
