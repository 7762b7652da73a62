"""Times StarlingX's API-server request through puppet-manifest-apply.sh, and through the agent in its place.

`make bench STX=CHECKOUT` runs this on a throwaway host, with stand-ins for the cluster's commands.
"""

import sys
import tempfile
from pathlib import Path

from measure import Contender, Targets, keep_on_disk, race
from support import controller
from support.starlingx import Tree

APPLIED = Path("/etc/platform/.config_applied")


def main(agent, checkout, disk):
    controller.dress(Tree.lay_out(checkout, "current", Path(tempfile.mkdtemp())).root)
    controller.patch_facter()
    keep_on_disk(disk, "/etc/platform", "/var/lib/manifest-agent", "/var/log/puppet")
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
                 least=70)
    return targets.missed


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
