"""Times the compile of StarlingX's API-server class, whole process, beside Puppet's.

`make bench-compile STX=CHECKOUT` runs this on a throwaway host. Both take their facts from one file.
"""

import json
import sys
import tempfile
from pathlib import Path

from measure import Contender, Targets, race
from support.catalogs import differences
from support.starlingx import API_SERVER_CLASS, Run, Tree, dress_host_for_compiling


def main(agent, checkout):
    dress_host_for_compiling()
    tree = Tree.lay_out(checkout, "current", Path(tempfile.mkdtemp()))
    request = Run.named(API_SERVER_CLASS)
    job, compilers = tree.job(request), tree.compilers(request)
    puppet, results = compilers.puppet_command([job], tree.root)
    catalog = compilers.agent(agent, job)
    assert "error" not in catalog, catalog["error"]

    def same_catalog():
        assert differences(json.loads(results[job.name].read_text()), catalog) == []

    times = race(f"Compiling {API_SERVER_CLASS}", [
        Contender("agent", compilers.command(agent, job), prepare=lambda: None, check=lambda: None),
        Contender("Puppet", puppet, prepare=lambda: None, check=same_catalog, rounds=5)])
    targets = Targets()
    targets.show("Puppet / agent", times["Puppet"].milliseconds / times["agent"].milliseconds, "x", least=30)
    return targets.missed


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
