"""Times a site of 20 public modules that is already right, beside Puppet, with real packages under a real systemd.

    modules_site.py AGENT MODULES ARCHIVE

MODULES holds checkouts, as docs/modules.md describes. The packages are downloaded into ARCHIVE, and kept there.
"""

import os
import shutil
import sys
import tempfile
from pathlib import Path

from measure import Contender, Targets, keep_on_disk, on_throwaway_host, race, shares, show_floor
from support.modules import DEADLINE, HOSTS, boot, download, is_booted, manifest_of, require_checkouts
from support.site import run

NAMES = ["accounts", "alternatives", "apt", "augeasproviders_sysctl", "concat", "cron", "haproxy", "inifile", "kmod",
         "limits", "logrotate", "memcached", "nftables", "nginx", "redis", "stdlib", "sudo", "systemd", "timezone",
         "unattended_upgrades"]
DEPENDENCIES = ["augeas_core", "augeasproviders_core", "cron_core", "debconf", "sshkeys_core"]
HOST = {"setup": HOSTS["web"]["setup"],
        "packages": ["nginx", "haproxy", "memcached", "redis-server", "logrotate", "nftables", "sudo", "tzdata", "cron",
                     "unattended-upgrades", "gnupg", "debconf-utils"]}


def make_right(agent, checkouts):
    """Applies the site, and returns the arguments that apply it again."""
    site = Path(tempfile.mkdtemp())
    # Puppet loads the facts of every module in sight, so it sees no other.
    for name in NAMES + DEPENDENCIES:
        shutil.copytree(Path(checkouts, name), site / "modules" / name, symlinks=True,
                        ignore=shutil.ignore_patterns(".git", "spec"))
    (site / "site.pp").write_text("".join(manifest_of(name).read_text() for name in NAMES))
    arguments = ["apply", site / "site.pp", "--modulepath", site / "modules", "--vendormoduledir", site / "none",
                 "--detailed-exitcodes"]
    run(agent, *arguments, status=2, timeout=DEADLINE)
    return arguments


def measure(agent, checkouts, disk):
    keep_on_disk(disk, "/var/lib/manifest-agent")
    arguments = make_right(agent, checkouts)
    # With --detailed-exitcodes, only a run that changes nothing and fails nowhere exits with 0.
    times = race(f"A site of {len(NAMES)} modules, already right", [
        Contender("agent", [agent, *arguments], rounds=7), Contender("Puppet", ["puppet", *arguments], rounds=3)])
    targets = Targets()
    ratio = times["Puppet"].milliseconds / times["agent"].milliseconds
    targets.show("Puppet / agent", ratio, "x", least=20)
    show_floor(shares(agent), ratio)
    return targets.missed


def main(agent, checkouts, archive, disk=None):
    if not disk:
        require_checkouts(Path(checkouts), NAMES + DEPENDENCIES)
        download(HOST["packages"], Path(archive))
        return on_throwaway_host([sys.executable, __file__, agent, checkouts, archive], "--hostname", "node",
                                 "--keep", checkouts).returncode
    return measure(agent, checkouts, disk) if is_booted() else boot(HOST, archive)


if __name__ == "__main__":
    sys.exit(main(*map(os.path.abspath, sys.argv[1:])))
