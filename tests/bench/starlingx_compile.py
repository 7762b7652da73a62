"""Times the compile of StarlingX's API-server class, and with MODULES that of `aio`, whole process, beside Puppet's.

`make bench-compile STX=CHECKOUT` runs this on a throwaway host. Both take their facts from one file.
"""

import json
import sys
import tempfile
from pathlib import Path

from measure import Contender, Targets, race
from support.catalogs import differences
from support.starlingx import API_SERVER_CLASS, SHIPPED_MODULES, Run, Tree, dress_host_for_compiling


def measure(agent, tree, request, targets, least):
    job, compilers = tree.job(request), tree.compilers(request)
    puppet, results = compilers.puppet_command([job], tree.root)
    catalog = compilers.agent(agent, job)
    assert "error" not in catalog, catalog["error"]

    def same_catalog():
        assert differences(json.loads(results[job.name].read_text()), catalog) == []

    times = race(f"Compiling {request.name}", [Contender("agent", compilers.command(agent, job), rounds=11),
                                               Contender("Puppet", puppet, check=same_catalog, rounds=3)])
    targets.show("Puppet / agent", times["Puppet"].milliseconds / times["agent"].milliseconds, "x", least=least)


def main(agent, checkout):
    dress_host_for_compiling()
    tree = Tree.lay_out(checkout, "current", Path(tempfile.mkdtemp()))
    targets = Targets()
    measure(agent, tree, Run.named(API_SERVER_CLASS), targets, least=30)
    if SHIPPED_MODULES:
        measure(agent, tree, Run.named("aio"), targets, least=15)
    return targets.missed


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
