"""Compares the agent's catalog with that of this Debian's Puppet, for StarlingX's boot manifests and listed classes.

`make conformance STX=CHECKOUT` runs this on a throwaway host, which it changes. Puppet and Facter are removed
from that host before the agent compiles.
"""

import argparse
import concurrent.futures
import dataclasses
import os
import sys
import tempfile
from pathlib import Path

from support.catalogs import differences, remove_puppet
from support.starlingx import API_SERVER_CLASS, COMMITS, FLAVOUR, SHIPPED_MODULES, Run, Tree, dress_host_for_compiling

DIFFERENCES_SHOWN = 5


def puppet_catalogs(tree, runs):
    """By name. Puppet starts once for each set of facts, with a run of no classes that loads what the others share."""
    groups, catalogs = {}, {}
    for run in runs:
        groups.setdefault(tree.compilers(run).facts, []).append(run)
    for group in groups.values():
        base = [dataclasses.replace(group[0], name="base", classes="")] if len(group) > 1 else []
        catalogs |= tree.compilers(group[0]).puppet([tree.job(run) for run in base + group])
    return catalogs


def compare(agent, tree, runs, references):
    """Prints a line for each run, and returns its word."""
    def judge(run):
        reference = references[run.name]
        if found := differences(reference, tree.compilers(run).agent(agent, tree.job(run))):
            return "DIFFERS", found[:DIFFERENCES_SHOWN]
        if "error" in reference:
            # If even this one fails, the fault is in the set-up, and the others' failures prove nothing.
            return "BROKEN" if run.name == API_SERVER_CLASS else "both refuse", [reference["error"][:200]]
        return "same", []

    words = []
    with concurrent.futures.ThreadPoolExecutor(os.cpu_count()) as pool:
        for run, (word, lines) in zip(runs, pool.map(judge, runs)):
            print(f"{tree.name:8}{word:12}{run.name}", *lines, sep="\n    ", flush=True)
            words.append(word)
    return words


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("agent", type=Path)
    parser.add_argument("checkout", type=Path, help="a clone of starlingx/stx-puppet")
    parser.add_argument("names", nargs="*", help="only these classes and listed runs")
    arguments = parser.parse_args()

    dress_host_for_compiling()
    work = []
    # The older tree has no trixie flavour.
    for name in COMMITS if FLAVOUR == "bullseye" else ["current"]:
        tree = Tree.lay_out(arguments.checkout, name, Path(tempfile.mkdtemp()))
        runs = [run for run in tree.runs if not arguments.names or run.name in arguments.names]
        print(f"{name}, {FLAVOUR}: Puppet is compiling {len(runs)} catalogs", flush=True)
        work.append((tree, runs, puppet_catalogs(tree, runs)))

    remove_puppet()
    results = {item[0].name: compare(arguments.agent.resolve(), *item) for item in work}
    for name, words in results.items():
        print(f"{name}, {FLAVOUR}: of {len(words)} catalogs, "
              + ", ".join(f"{words.count(word)} {word}" for word in sorted({"same", *words})))
    if not SHIPPED_MODULES:
        print(f"SKIPPED: the boot manifests and other runs of runs.txt ({len(Run.listed())}) need MODULES=<folder>")
    words = {word for words in results.values() for word in words}
    return 0 if "same" in words and not any(map(str.isupper, words)) else 1


if __name__ == "__main__":
    sys.exit(main())
