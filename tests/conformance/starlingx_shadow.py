"""Runs StarlingX's own script and Puppet in shadow mode, each run on a throwaway controller.

    starlingx_shadow.py AGENT CHECKOUT [CLASS_OR_RUN...]

Each is run twice: on a new host, where much changes, and on the host that this leaves, where little can excuse a
difference. It fails if a run was not compared or has a difference. With no names it runs the API-server class, whose
runs must also end in [DONE], and the second with no open point.
"""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from support import controller
from support.site import ROOT, THROWAWAY_HOST
from support.starlingx import API_SERVER_CLASS, Run, Tree

DEADLINE = 1200
TIMES = 2


def shadow_one(agent, tree, name):
    """On a throwaway host."""
    run = Run.named(name)
    controller.dress(Path(tree), run)
    controller.patch_facter(run)
    # The manifests give `|&` and arrays to /bin/sh.
    subprocess.run(["ln", "-sf", "bash", "/bin/sh"], check=True)
    # The stand-ins write even when they are only asked, and beside Puppet the agent may write to few folders.
    controller.CALLS.parent.symlink_to(shutil.move(str(controller.CALLS.parent), "/run/lock"))
    Path("/dev/cgts-vg").mkdir(exist_ok=True)
    controller.SCRIPT.rename(f"{controller.SCRIPT}.puppet")
    shutil.copy(ROOT / "packaging" / controller.SCRIPT.name, controller.SCRIPT)
    subprocess.run(["ln", "-sf", agent, "/usr/bin/agent"], check=True)
    controller.put("/etc/manifest-agent/agent.conf", "shadow = true;\n")

    # A throwaway host shares the clock and the kernel with the real one.
    call = ["setpriv", "--bounding-set=-sys_time,-sys_module,-sys_boot", controller.SCRIPT,
            *controller.script_arguments(run)]
    statuses = [subprocess.run(call, timeout=DEADLINE).returncode for _ in range(TIMES)]
    subprocess.run(["grep", "--max-count=5", "Error: ", controller.LOG])
    subprocess.run([agent, "shadow", "--all"])
    summary = json.loads(subprocess.run([agent, "shadow", "--json"], stdout=subprocess.PIPE).stdout)
    if (summary["compared"], summary["differ"]) != (TIMES, 0):
        return False
    # Some other classes fail under Puppet too, for want of a cluster.
    return name != API_SERVER_CLASS or (not any(statuses) and summary["runs"][-1]["verdict"] == "agrees")


def main(agent, checkout, *names):
    failed = []
    with tempfile.TemporaryDirectory() as folder:
        Tree.lay_out(checkout, "current", Path(folder))
        for name in names or [API_SERVER_CLASS]:
            print(f"== {name}", flush=True)
            if subprocess.run([THROWAWAY_HOST, "--keep", folder, "--hostname", Run.named(name).host, sys.executable,
                               __file__, "--one", Path(agent).resolve(), folder, name]).returncode != 0:
                failed.append(name)
    print(f"Shadow mode did not pass: {' '.join(failed)}" if failed else "Shadow mode found no difference.")
    return not failed


if __name__ == "__main__":
    sys.exit(not (shadow_one(*sys.argv[2:]) if sys.argv[1] == "--one" else main(*sys.argv[1:])))
