"""On a throwaway host: boots systemd, applies some modules' manifests in turn, and prints what each left, as JSON.

    modules_one_host.py HOST MODULEPATH ARCHIVE [AGENT]

Without AGENT, Puppet applies them. The agent runs with Puppet removed, and applies each manifest twice.
"""

import functools
import hashlib
import json
import os
import re
import subprocess
import sys

from conformance.starlingx_one_run import describe
from support.catalogs import require_throwaway_host
from support.modules import DEADLINE, HOSTS, boot, is_booted, manifest_of
from support.site import run

CHANGES = "/mnt/changes"
LONGEST_TEXT = 100_000
# Logs, caches, and the books of the two tools and of dpkg. The probes look into the servers' own data.
IGNORED = re.compile(r"/(mnt/changes|tmp|run|var/(tmp|log|cache|backups|spool/postfix)|opt/puppetlabs|etc/puppet"
                     r"|var/lib/(puppet|manifest-agent|apt|dpkg(?!/alternatives)|ucf|systemd/timers|chrony|snmp|ldap)"
                     r"|var/lib/(mysql|postgresql|redis|postfix)/.*|etc/ldap/slapd\.d/.*|.*/(\.git|__pycache__)/.*"
                     r"|root/\.(puppetlabs|cache|rpmdb))(/|$)")
PROBES = {
    "packages": "dpkg-query --show --showformat '${Package} ${Version} ${Status}\\n'",
    "unit files": "systemctl list-unit-files --no-legend | awk '{print $1, $2}'",
    "units": "systemctl list-units --type=service,timer,socket --no-legend --plain | awk '{print $1, $3}'",
}


@functools.cache
def file_state(path, _changed_at):
    state = describe(path)
    if state and (len(state[1]) > LONGEST_TEXT or "\0" in state[1]):
        state[1] = hashlib.sha256(state[1].encode()).hexdigest()
    return state


def written_files():
    paths = (os.path.join(folder, name) for folder, folders, files in os.walk(CHANGES) for name in folders + files)
    return {name: file_state(name, os.lstat(path).st_ctime_ns) for path in paths
            if not IGNORED.match(name := path.removeprefix(CHANGES))}


def host_state(probes):
    """The files by path, and each probe's output as if it were a file."""
    return written_files() | {name: ["", run("sh", "-c", probe, status=None).output] for name, probe in probes.items()}


def apply(program, modulepath, name):
    done = subprocess.run([program, "apply", manifest_of(name), "--modulepath", modulepath, "--detailed-exitcodes"],
                          stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True,
                          errors="replace", timeout=DEADLINE)
    return {"status": done.returncode, "log": re.sub(r"\033\[[\d;]*m", "", done.stdout)}


def prepare(host, _modulepath, archive, agent=None):
    require_throwaway_host()
    if agent:
        # Not through dpkg, since apt would not work beside the modules' packages that depend on Puppet.
        run("sh", "-c", "rm -r /usr/bin/puppet /usr/bin/facter /usr/lib/ruby/vendor_ruby/puppet*")
    boot(HOSTS[host], archive)


def apply_all(host, modulepath, _archive, agent=None):
    results, before = {}, host_state(PROBES)
    for name in HOSTS[host]["modules"]:
        result = results[name] = {"first": apply(agent or "puppet", modulepath, name)}
        own_probes = {key: probe for key, probe in HOSTS[host].get("probes", {}).items() if key == name}
        after = host_state(PROBES | own_probes)
        result["before"] = {key: before[key] for key in PROBES}
        result["after"] = {key: state for key, state in after.items() if key not in before or before[key] != state}
        before = after
        if agent:
            result["second"] = apply(agent, modulepath, name)
    json.dump(results, sys.stdout)


if __name__ == "__main__":
    (apply_all if is_booted() else prepare)(*sys.argv[1:])
