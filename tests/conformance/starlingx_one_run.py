"""On a throwaway host: dresses it, applies one class or listed run, and prints what that did, as JSON."""

import hashlib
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
LONGEST_CONTENT = 1 << 20
# The tools' own books, the dressing, and what records the time of day.
IGNORED = re.compile(
    r"/(run/(changes|stand-ins|lock|puppet\.lock|mount|xtables\.lock)|tmp/(puppet|runtime\.yaml)"
    r"|var/log/(lastlog|faillog)|var/(cache|lib|log)/(puppet|manifest-agent|apt)"
    r"|usr/(share/puppet|lib/ruby|bin/(puppet|facter))"
    r"|etc/(facter|puppet/ssl)|opt/puppetlabs|root/\.(puppetlabs|cache))(/|$)")


def describe(path):
    """A file's kind, mode, owner and content or its digest; None if it does not exist."""
    try:
        status = os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    content = ""
    if stat.S_ISREG(status.st_mode):
        data = Path(path).read_bytes()
        is_long = len(data) > LONGEST_CONTENT
        content = hashlib.sha256(data).hexdigest() if is_long else data.decode(errors="backslashreplace")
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


def dress(tree, run, agent):
    """Returns the command that applies the run. Without an agent, that is StarlingX's script."""
    controller.dress(tree, run)
    # The manifests give `|&` and arrays to /bin/sh.
    subprocess.run(["ln", "-sf", "bash", "/bin/sh"], check=True)
    if agent:
        os.remove("/usr/bin/puppet")
    else:
        controller.patch_facter(run)
    program = [agent, "manifest-apply"] if agent else [controller.SCRIPT]
    # A throwaway host shares the clock and the kernel with the real one.
    return ["setpriv", "--bounding-set=-sys_time,-sys_module,-sys_boot", *program, *controller.script_arguments(run)]


def outcome(printed):
    return {
        "verdict": re.search(r"\[[A-Z]+\]", printed)[0],
        "calls": controller.CALLS.read_text().splitlines(),
        "files": written_files() | firewall(),
        "log": re.sub(r"\033\[[\d;]*m", "", controller.LOG.read_text(errors="replace")),
    }


def main(tree, name, agent=None):
    done = subprocess.run(dress(Path(tree), Run.named(name), agent), stdout=subprocess.PIPE, text=True,
                          timeout=DEADLINE)
    json.dump(outcome(done.stdout), sys.stdout)


if __name__ == "__main__":
    main(*sys.argv[1:])
