"""Applies each listed class of StarlingX's current tree with Puppet and with the agent, and compares what they did.

Each run has a throwaway controller of its own. Puppet's results are kept, because they take half an hour to make.
"""

import argparse
import concurrent.futures
import difflib
import hashlib
import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from conformance.starlingx_one_run import CHANGES, describe
from support import controller, starlingx
from support.site import ROOT, THROWAWAY_HOST
from support.starlingx import API_SERVER_CLASS, COMMITS, Run, Tree

BEFORE_THE_FIX = "5b8c2c1c386f07e21bd38fab84143938b302efef"
ONE_RUN = Path(__file__).with_name("starlingx_one_run.py")
EXPLANATIONS = json.loads((ROOT / "tests/conformance/starlingx/run-differences.json").read_text())
LINES_SHOWN = 12
# Other runs may fail under both tools, for want of a cluster. Debian 12 is no flavour, and cannot boot as one.
MUST_SUCCEED = [API_SERVER_CLASS, *["aio", "worker", "storage", "ansible_bootstrap"] * (starlingx.DEBIAN != 12)]
# Calls that change nothing. Puppet makes more of them, since it gathers every fact and the agent only those in use.
QUERY = re.compile(r"systemctl (cat|show|status|is-\w+|list-[\w-]+|--version)\b|sysctl (-n |-e -n |-a\b)"
                   r"|openstack (complete|.*\b(list|show)\b)|(lvs|pvs|vgs|lsblk|blkid) |mount $"
                   r"|ovs-vsctl (get|--version)\b|python -c import site;|service \S+ (-- )?status\b")
FAILURE = re.compile(r"Error: (?:\S+:\d+(?::\d+)?: )?/Stage\[\w+\](?:/.*?)??/([A-Z][\w:]*\[(?:(?!\]/[A-Z]).)*?\])"
                     r"(?:/\w+)?: ")
# Puppet rewrites these whole, under a header of its own. The agent keeps the bytes that it does not own.
TABLES = re.compile(r".*/(hosts|fstab)$|/var/spool/cron/crontabs/")
HEADER = re.compile(r"# (HEADER: |\(- installed on )")
# Puppet's own folders, and the list of the machine's packages, which may have changed since Puppet's run was kept.
LEFT_OUT = {"/etc/puppet/devices", "/run/puppet", "/var/lib/dpkg/status"}
# What differs between any two runs.
VOLATILE = re.compile(r"\d{4}[_-]\d\d[_-]\d\d[T _-]\d\d[:_-]\d\d[:_-]\d\d(\.\d+)?|/tmp/tmp\.\w{10}")


def apply(tree, name, *agent):
    command = [THROWAWAY_HOST, "--changes", CHANGES, "--keep", tree.root, "--hostname", Run.named(name).host,
               sys.executable, ONE_RUN, tree.root, name]
    return subprocess.run([*command, *agent], stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, check=True).stdout


def with_failures(run):
    # Puppet logs a failed prefetch once, and only warns for each resource that it fails.
    log = re.sub(r"Warning(: .*: Skipping because provider prefetch failed)", r"Error\1", run["log"])
    return run | {"compiled": "Applied catalog" in log, "failed": sorted(set(FAILURE.findall(log))),
                  "errors": re.findall(r"^\S+ Error: (.*)", run["log"], re.MULTILINE)}


def steady(lines):
    return [VOLATILE.sub("<volatile>", line) for line in lines]


def line_differences(title, puppet, agent):
    lines = list(difflib.unified_diff(steady(puppet), steady(agent), n=0, lineterm=""))[2:]
    return [f"{title}: {'Puppet' if line[0] == '-' else 'agent'}: {line[1:]}" for line in lines if line[0] != "@"]


def file_lines(files, path):
    state = files[path] if path in files else describe(path)
    if not state:
        return ["(absent)"]
    lines = [line for line in state[1].split("\n") if not HEADER.match(line)]
    if TABLES.match(path):
        lines = [" ".join(line.split()) for line in lines]
    return [state[0], *lines]


def unmask(label, known):
    """The agent masks a secret in a resource's title too."""
    pattern = re.escape(label).replace(re.escape("[redacted]"), ".+")
    return next((other for other in known if re.fullmatch(pattern, other)), label)


def differences(puppet, agent):
    found = line_differences("verdict", [puppet["verdict"]], [agent["verdict"]])
    if puppet["compiled"] != agent["compiled"]:
        return [f"only {'Puppet' if puppet['compiled'] else 'the agent'} started: "
                f"{(agent if puppet['compiled'] else puppet)['errors'][0]}"]
    found += line_differences("failed", puppet["failed"],
                              sorted(unmask(label, set(puppet["failed"]) - set(agent["failed"]))
                                     for label in agent["failed"]))
    found += line_differences("calls", *([call for call in run["calls"] if not QUERY.match(call)]
                                         for run in (puppet, agent)))
    files = [{VOLATILE.sub("<volatile>", path): state for path, state in run["files"].items()}
             for run in (puppet, agent)]
    for path in sorted((files[0].keys() | files[1].keys()) - LEFT_OUT):
        found += line_differences(path, file_lines(files[0], path), file_lines(files[1], path))
    return found


def reason(difference):
    """None if the difference is not a known one."""
    return next((text for pattern, text in EXPLANATIONS.items() if re.search(pattern, difference)), None)


def dressing_digest():
    """Of all that a kept result of Puppet's depends on, but the commit."""
    sources = [ONE_RUN, Path(controller.__file__), Path(starlingx.__file__), *controller.STAND_INS.iterdir(),
               *starlingx.DATA.rglob("*.yaml"), starlingx.DATA / "runs.txt"]
    setting = f"{starlingx.DEBIAN} {starlingx.SHIPPED_MODULES}".encode()
    return hashlib.sha256(setting + b"".join(path.read_bytes() for path in sorted(sources))).hexdigest()[:12]


class Comparison:
    def __init__(self, agent, results):
        self.agent, self.results = agent, results
        self.dressing = dressing_digest()

    def runs(self, tree, name):
        """What Puppet did, and what the agent did. Both stay in the results folder."""
        stem = f"{COMMITS.get(tree.name, tree.name)[:12]}-{name}"
        reference, ours = self.results / f"{stem}.puppet-{self.dressing}.json", self.results / f"{stem}.agent.json"
        if not reference.exists():
            reference.write_bytes(apply(tree, name))
        ours.write_bytes(apply(tree, name, self.agent))
        return [with_failures(json.loads(path.read_text())) for path in (reference, ours)]

    def judge(self, tree, name):
        """A word for the class, and the lines that go below it."""
        puppet, agent = self.runs(tree, name)
        found = differences(puppet, agent)
        reasons = set(map(reason, found))
        if None in reasons:
            return "DIFFERS", found[:LINES_SHOWN]
        if name in MUST_SUCCEED and agent["verdict"] != "[DONE]":
            return "FAILS", agent["failed"] or agent["errors"][:1]
        if found:
            return "explained", sorted(reasons)
        if agent["verdict"] == "[DONE]":
            return "same", []
        return "same failure", agent["failed"] or agent["errors"][:1]

    def bug_is_fixed(self, tree):
        puppet, agent = self.runs(tree, API_SERVER_CLASS)
        applied = "/etc/platform/.config_applied" in agent["files"]
        print(f"Before the upstream fix, the API-server request gives {puppet['verdict']} with Puppet and "
              f"{agent['verdict']} with the agent, which {'writes' if applied else 'DOES NOT WRITE'} .config_applied")
        return agent["verdict"] == "[DONE]" and applied


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("agent", type=Path)
    parser.add_argument("checkout", type=Path, help="a clone of starlingx/stx-puppet")
    parser.add_argument("results", type=Path, help="a folder for what each run did")
    parser.add_argument("classes", nargs="*", help="only these")
    arguments = parser.parse_args()
    arguments.results.mkdir(parents=True, exist_ok=True)
    comparison = Comparison(arguments.agent.resolve(), arguments.results)

    # Many classes spend their time waiting, so there are more runs at once than cores.
    with tempfile.TemporaryDirectory() as folder, concurrent.futures.ThreadPoolExecutor(2 * os.cpu_count()) as pool:
        tree, old_tree = (Tree.lay_out(arguments.checkout, name, Path(folder, name))
                          for name in ("current", BEFORE_THE_FIX))
        names, words = arguments.classes or [run.name for run in tree.runs], []
        for name, (word, lines) in zip(names, pool.map(lambda name: comparison.judge(tree, name), names)):
            print(f"{word:14}{name}", *(line[:200] for line in lines), sep="\n    ", flush=True)
            words.append(word)
        fixed = bool(arguments.classes) or comparison.bug_is_fixed(old_tree)
    print(f"Of {len(names)} classes: " + ", ".join(f"{words.count(word)} {word}" for word in sorted(set(words))))
    return 0 if fixed and not any(map(str.isupper, words)) else 1


if __name__ == "__main__":
    sys.exit(main())
