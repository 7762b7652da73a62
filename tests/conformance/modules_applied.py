"""Applies public modules with Puppet and with the agent, with Debian's packages under systemd, and compares the hosts.

The packages and Puppet's results are kept in the results folder. Remove it after upgrading this machine.
"""

import argparse
import concurrent.futures
import hashlib
import itertools
import json
import re
import sys
from pathlib import Path

from conformance.modules_one_host import CHANGES, IGNORED, PROBES
from conformance.starlingx_runs import file_lines, line_differences
from support.modules import DATA, DEADLINE, HOSTS, download, manifest_of, report, require_checkouts
from support.site import THROWAWAY_HOST, run

ONE_HOST = Path(__file__).with_name("modules_one_host.py")
EXPLANATIONS = json.loads((DATA / "run-differences.json").read_text())
UNCHANGED, CHANGED = 0, 2


class Comparison:
    def __init__(self, agent, modules, results):
        self.agent, self.modules, self.results = agent, modules, results

    def apply(self, host, *agent):
        archive = download(HOSTS[host]["packages"], self.results / f"{host}.packages")
        return run(THROWAWAY_HOST, "--changes", CHANGES, "--hostname", "node", sys.executable, ONE_HOST, host,
                   self.modules, archive, *agent, timeout=4 * DEADLINE).stdout

    def puppet(self, host):
        inputs = [json.dumps(HOSTS[host]), (DATA / "modules.txt").read_text(),
                  *(manifest_of(name).read_text() for name in HOSTS[host]["modules"])]
        kept = self.results / f"{host}.puppet-{hashlib.sha256(''.join(inputs).encode()).hexdigest()[:12]}.json"
        if not kept.exists() or any(map(failed, json.loads(kept.read_text()).values())):
            kept.write_text(self.apply(host))
        return json.loads(kept.read_text())

    def judge(self, host):
        """For each of the host's modules: its name, a word, and the lines that go below it."""
        puppet = self.puppet(host)
        ours = self.results / f"{host}.agent.json"
        ours.write_text(self.apply(host, self.agent))
        states = {}, {}
        return [(name, *verdict(puppet[name], agent, states)) for name, agent in json.loads(ours.read_text()).items()]


def failed(result):
    return result["first"]["status"] not in (UNCHANGED, CHANGED)


def errors(outcome):
    return [f"exit {outcome['status']}", *re.findall(r"^Error: .*", outcome["log"], re.MULTILINE)]


def outcome_lines(result, state, key):
    """A file as the module left it. Of the lists of packages and units, only what the module changed, since this
    machine's may have changed after Puppet's result was kept."""
    if key not in PROBES:
        return file_lines(state, key)
    before, after = (result[moment][key][1].splitlines() if key in result["after"] else []
                     for moment in ("before", "after"))
    return [line for line in after if line not in before] + [f"no more {line}" for line in before if line not in after]


def verdict(puppet, agent, states):
    """`states` gather what each tool has left on its host so far."""
    for result, state in zip((puppet, agent), states):
        state.update(result["after"])
    for tool, result in ("PUPPET", puppet), ("AGENT", agent):
        if failed(result):
            return f"{tool} FAILS", errors(result["first"])
    found = [line for key in sorted({*puppet["after"], *agent["after"]}) if not IGNORED.match(key)
             for line in line_differences(key, *map(outcome_lines, (puppet, agent), states, (key, key)))]
    reasons = [next((reason for pattern, reason in EXPLANATIONS.items() if re.search(pattern, line)), None)
               for line in found]
    if None in reasons:
        return "DIFFERS", [line for line, reason in zip(found, reasons) if not reason]
    if agent["second"]["status"] != UNCHANGED:
        return "CHANGES AGAIN", agent["second"]["log"].splitlines()
    return "same", sorted(set(reasons))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("agent", type=Path)
    parser.add_argument("modules", type=Path, help="a folder with the checkouts of modules/modules.txt")
    parser.add_argument("results", type=Path, help="a folder for the packages, and for what each run did")
    parser.add_argument("hosts", nargs="*", metavar="host", help=f"only these of: {', '.join(HOSTS)}")
    arguments = parser.parse_args()
    if unknown := set(arguments.hosts) - set(HOSTS):
        parser.error(f"modules/hosts.yaml has no host {', '.join(sorted(unknown))}")
    require_checkouts(arguments.modules)
    comparison = Comparison(*(path.resolve() for path in (arguments.agent, arguments.modules, arguments.results)))

    with concurrent.futures.ThreadPoolExecutor(len(HOSTS)) as pool:
        return report(itertools.chain.from_iterable(pool.map(comparison.judge, arguments.hosts or HOSTS)))


if __name__ == "__main__":
    sys.exit(main())
