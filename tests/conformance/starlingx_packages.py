"""Tries the Debian packages on throwaway controllers of this release's flavour, whose /usr is read-only.

    starlingx_packages.py FOLDER_OF_PACKAGES CHECKOUT [TRIAL...]

without-puppet  With Puppet and Facter removed, the API-server request goes through the apply script and the socket.
migration       Each command of docs/migration.md is run, in order.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from support import controller
from support.daemon import Client, apply_call
from support.site import ROOT, THROWAWAY_HOST, run, wait_until
from support.starlingx import API_SERVER_CLASS, DEBIAN, Tree

DEADLINE = 1800
WORK = Path("/root/packages")
APPLIED = Path("/etc/platform/.config_applied")
SOCKET = Path("/run/manifest-agent/agent.sock")
# The usual names are stand-ins on a controller.
MOUNT, UMOUNT = (controller.CALLS.with_name(name) for name in ("mount", "umount"))
# An ostree changes only by a new deployment, for which this stands.
APT_GET = f"""
apt-get() {{
    {MOUNT} -o remount,bind,rw /usr
    DEBIAN_FRONTEND=noninteractive command apt-get -qq -y "$@" >/dev/null
    {MOUNT} -o remount,bind,ro /usr
}}
"""
# A reader has one shell for all blocks.
KEEP_DEFINITIONS = "{ declare -p $(compgen -v | grep '^[a-z]'); declare -f; } >/run/definitions"
SETTINGS = f"""
paths = {{ hieradata = "{controller.HIERADATA}"; modules = ["/usr/share/puppet/modules"];
          entry_manifest = "/etc/puppet/manifests/runtime.pp"; }};
"""


def passed(what):
    print(f"ok  {what}", flush=True)


def shell(script):
    return run("bash", "-euc", APT_GET + script, cwd=WORK, timeout=DEADLINE).stdout


def make_controller(packages, tree):
    """Afterwards the checkout is out of sight, so only installed files can serve."""
    shutil.copytree(packages, WORK)
    puppet = re.findall(r"^installed (puppet|puppet-agent|facter)$",
                        run("dpkg-query", "--show", "--showformat", "${db:Status-Status} ${Package}\n").stdout, re.M)
    run(ROOT / "tests/support/local-archive", "/srv/archive", *puppet, timeout=DEADLINE)
    controller.dress(tree)
    # StarlingX's image has this too.
    run("ln", "-sf", "bash", "/bin/sh")
    arguments = controller.script_arguments()
    os.chdir(WORK)
    run(MOUNT, "-t", "tmpfs", "tmpfs", ROOT)
    run(MOUNT, "-o", "bind,ro", "/usr", "/usr")
    return arguments


def assert_it_applied(action):
    """Returns the action's result, once it has run the API server's tool and noted its config."""
    assert not os.access("/usr", os.W_OK)
    APPLIED.unlink(missing_ok=True)
    controller.CALLS.write_text("")
    result = action()
    assert "change_k8s_control_plane_params.py" in controller.CALLS.read_text() and APPLIED.exists(), result
    return result


def apply_by_script(arguments):
    """Returns which tool did the run."""
    before = agent_runs()
    done = assert_it_applied(lambda: run(controller.SCRIPT, *arguments, status=None, timeout=DEADLINE))
    assert (done.returncode, done.stdout.split()[-1]) == (0, "[DONE]"), done.output + controller.LOG.read_text()
    return "the agent" if agent_runs() > before else "Puppet"


def agent_runs():
    has_run = Path("/var/lib/manifest-agent/state.db").exists()
    return len(json.loads(run("agent", "runs", "--json").stdout)) if has_run else 0


def call(message):
    with Client(SOCKET) as client:
        reply = client.send(message).reply()
    assert reply["failure"] is None, reply
    return reply["result"]


def request_over_socket():
    """The daemon starts before /opt/platform is there, so the alarm can be seen before the run clears it."""
    Path("/etc/manifest-agent/agent.conf").write_text(SETTINGS)
    run(MOUNT, "-t", "tmpfs", "tmpfs", "/opt/platform")
    daemon = subprocess.Popen(["agent", "serve"], stdout=subprocess.DEVNULL)
    wait_until(SOCKET.exists, "the daemon to listen")
    number = call(apply_call(API_SERVER_CLASS, wait=False))["request"]
    wait_until(lambda: call({"method": "status"})["waiting"], "the daemon to wait for its data")
    assert [alarm["alarm_id"] for alarm in call({"method": "alarms"})] == ["250.001"]
    run(UMOUNT, "/opt/platform")
    outcome = call({"method": "request_status", "wait": True, "args": {"request": number}})
    assert outcome["state"] == "applied" and call({"method": "alarms"}) == [], outcome
    daemon.terminate()
    assert daemon.wait() == 0


def without_puppet(arguments, _):
    shell("""
        apt-get install ./manifest-agent{,-starlingx,-puppet}_*.deb
        apt-mark auto ruby ruby-augeas ruby-shadow $(apt-mark showmanual | grep -x ruby-puppet-resource-api)
        apt-get autoremove
        for library in puppet facter hiera puppet/resource_api; do ! ruby -r$library -e 1 || exit 1; done""")
    passed("the packages install, and Puppet, Facter and the libraries that only they need are gone")
    assert apply_by_script(arguments) == "the agent"
    passed("the API-server request prints [DONE] through the apply script")
    assert_it_applied(request_over_socket)
    passed("a request to the socket raises the alarm, and clears it")

    assert shell("facter is_virtual") in ("true\n", "false\n")
    assert shell("FACTERLIB=/usr/share/puppet/modules/platform/lib/facter/ facter | grep ^personality") == \
        "personality => controller\n"
    assert shell("puppet lookup platform::params::hostname") == "--- controller-0\n"
    passed("facter and puppet answer StarlingX's calls")


def migration(arguments, page):
    """After each block of commands comes a request, as sysinv would send them meanwhile."""
    controller.patch_facter()
    assert apply_by_script(arguments) == "Puppet"
    definitions = ""
    for section in re.split(r"^## ", page, flags=re.M)[1:]:
        title = section.partition("\n")[0]
        for block in re.findall(r"^```sh\n(.*?)^```", section, re.M | re.S):
            output = shell(f"{definitions}\n{block}\n{KEEP_DEFINITIONS}")
            assert not re.search(r"^unsupported (platform|openstack)::", output, re.M), output
            definitions = Path("/run/definitions").read_text()
            if "apt-get" in block or "agent.conf" in block:
                tool = apply_by_script(arguments)
                is_switched = title[0] in "45" or "manifest-agent-puppet-" in block
                assert tool == ("the agent" if is_switched else "Puppet"), f"{tool} applied after:\n{block}"
            passed(f"{title}: {block.splitlines()[0][:70]}")


TRIALS = {"without-puppet": without_puppet, "migration": migration}


def main(packages, checkout, *trials):
    failed = []
    with tempfile.TemporaryDirectory() as folder:
        tree = Tree.lay_out(checkout, "current", Path(folder, "tree"))
        copy = shutil.copytree(packages, Path(folder, "packages"))
        for trial in trials or TRIALS:
            print(f"== Debian {DEBIAN}: {trial}", flush=True)
            # A throwaway host shares the clock and the kernel with the real one.
            host = [THROWAWAY_HOST, "--keep", folder, "setpriv", "--bounding-set=-sys_time,-sys_module,-sys_boot"]
            if subprocess.run([*host, sys.executable, __file__, "--one", trial, copy, tree.root]).returncode != 0:
                failed.append(trial)
    print(f"The packages did not pass: {' '.join(failed)}" if failed else "The packages pass.")
    return bool(failed)


def try_one(trial, packages, tree):
    """On a throwaway host."""
    page = (ROOT / "docs/migration.md").read_text()
    TRIALS[trial](make_controller(packages, Path(tree)), page)


if __name__ == "__main__":
    sys.exit(try_one(*sys.argv[2:]) if sys.argv[1] == "--one" else main(*sys.argv[1:]))
