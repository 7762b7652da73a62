"""Times StarlingX's API-server request through puppet-manifest-apply.sh, and through the agent in its place.

`make bench STX=CHECKOUT` runs this on a throwaway host, with stand-ins for the cluster's commands.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import Contender, Targets, race
from support import controller
from support.starlingx import Tree

APPLIED = Path("/etc/platform/.config_applied")


def main(agent, checkout, disk):
    controller.dress(Tree.lay_out(checkout, "current", Path(tempfile.mkdtemp())).root)
    controller.patch_facter()
    # The throwaway host keeps its writes in memory, so what the agent must sync is put on the real disk.
    for folder in map(Path, ["/etc/platform", "/var/lib/manifest-agent", "/var/log/puppet"]):
        folder.mkdir(exist_ok=True)
        subprocess.run(["mount", "--bind", shutil.copytree(folder, Path(disk, folder.name)), folder], check=True)
    arguments = controller.script_arguments()

    def prepare():
        APPLIED.unlink(missing_ok=True)
        controller.CALLS.write_text("")

    def check():
        assert APPLIED.exists() and "change_k8s_control_plane_params.py" in controller.CALLS.read_text()

    times = race("StarlingX's API-server request", [
        Contender("agent", [agent, "manifest-apply", *arguments], prepare, check),
        Contender("the script, with Puppet", [controller.SCRIPT, *arguments], prepare, check, rounds=5)])
    targets = Targets()
    targets.show("Puppet / agent", times["the script, with Puppet"].milliseconds / times["agent"].milliseconds, "x",
                 least=30)
    return targets.missed


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
