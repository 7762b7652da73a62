"""On a throwaway host: dresses it, applies one class or listed run, and prints what that did, as JSON."""

import json
import os
import re
import stat
import subprocess
import sys
from pathlib import Path

from support import controller
from support.starlingx import Run

CHANGES = "/run/changes"
DEADLINE = 1200
# The tools' own books, the dressing, and what records the time of day.
IGNORED = re.compile(
    r"/(run/(changes|stand-ins|lock|puppet\.lock|mount|xtables\.lock)|tmp/(puppet|runtime\.yaml)"
    r"|var/log/(lastlog|faillog)|var/(cache|lib|log)/(puppet|manifest-agent|apt)"
    r"|usr/(share/puppet|lib/ruby|bin/(puppet|facter))"
    r"|etc/(facter|puppet/ssl)|opt/puppetlabs|root/\.(puppetlabs|cache))(/|$)")


def describe(path):
    """A file's kind, mode, owner and content; None if it does not exist."""
    try:
        status = os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    content = ""
    if stat.S_ISREG(status.st_mode):
        content = Path(path).read_bytes().decode(errors="backslashreplace")
    elif stat.S_ISLNK(status.st_mode):
        content = os.readlink(path)
    return [f"{stat.filemode(status.st_mode)} {status.st_uid}:{status.st_gid}", content]


def written_files():
    paths = (os.path.join(folder, name).removeprefix(CHANGES)
             for folder, folders, files in os.walk(CHANGES) for name in folders + files)
    return {path: describe(path) for path in paths if not IGNORED.match(path) and "/__pycache__" not in path}


def firewall():
    """The rules, which the real iptables has put in this host's own network namespace, as if they were files."""
    return {f"/{command}": ["", re.sub(r"(?m)^#.*\n| \[\d+:\d+\]$", "", subprocess.check_output(command, text=True))]
            for command in ("iptables-save", "ip6tables-save")}


def main(tree, name, agent=None):
    run = Run.named(name)
    controller.dress(Path(tree), run)
    # The manifests give `|&` and arrays to /bin/sh.
    subprocess.run(["ln", "-sf", "bash", "/bin/sh"], check=True)
    if agent:
        os.remove("/usr/bin/puppet")
    else:
        controller.patch_facter(run)
    program = [agent, "manifest-apply"] if agent else [controller.SCRIPT]
    # A throwaway host shares the clock and the kernel with the real one.
    done = subprocess.run(["setpriv", "--bounding-set=-sys_time,-sys_module,-sys_boot", *program,
                           *controller.script_arguments(run)], stdout=subprocess.PIPE, text=True, timeout=DEADLINE)
    log = re.sub(r"\033\[[\d;]*m", "", controller.LOG.read_text(errors="replace"))
    json.dump({
        "verdict": re.search(r"\[[A-Z]+\]", done.stdout)[0],
        "calls": controller.CALLS.read_text().splitlines(),
        "files": written_files() | firewall(),
        "log": log,
    }, sys.stdout)


if __name__ == "__main__":
    main(*sys.argv[1:])
