"""Keeps from the tests what else this machine has: its Puppet modules, settings, facts and variables.

The agent, Puppet and Facter read some folders without being told to. The stock is those folders with nothing
but what the packages of scripts/packages/test.txt bring. A test session has it mounted over the machine's
own, and a throwaway host has it copied in. `python3 machine.py FOLDER` makes one.
"""

import ctypes
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

PACKAGE_LIST = Path(__file__).resolve().parents[2] / "scripts/packages/test.txt"
MODULES = "usr/share/puppet/modules"
FOLDERS = """usr/share/puppet/modules usr/share/puppet/vendor_modules usr/share/openstack-puppet
etc/puppet etc/puppetlabs etc/facter opt/puppetlabs var/cache/puppet
etc/manifest-agent run/manifest-agent var/lib/manifest-agent var/log/manifest-agent
etc/platform opt/platform etc/kubernetes""".split()
# Runs of manifests leave their summary and backups here, so the tests get an empty one that can be written.
VARDIR = "var/cache/puppet"
# The machine's copies of these may have been edited. Debian's say as little.
SETTINGS = {"etc/puppet/puppet.conf": "", "etc/puppet/hiera.yaml": "version: 5\nhierarchy: []\n"}
# For the tests' throwaway hosts only: what measures Puppet's speed must get it as it is.
QUICK_RUBY = {"usr/local/lib/site_ruby/3.1.0/rubygems/defaults/ruby.rb": Path(__file__).with_name("quick_features.rb")}
VARIABLES = re.compile(r"(?i:facter)\w*|RUBY\w*|GEM_\w+|BUNDLE\w+|AGENT_RUBY_TIMEOUT|OS_\w+|KUBECONFIG|SUDO_\w+|XDG_\w+"
                       r"|NOTIFY_SOCKET|LISTEN_\w+|WATCHDOG_\w+|LC_\w+|LANGUAGE|TZ|NO_COLOR|BASH_ENV|CDPATH|GIT_DIR")
CLONE_NEWNS = 0x20000


def output_of(*command):
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def module_packages(lists):
    """The installed packages of modules that the lists name, and those that they depend on."""
    fields = "${db:Status-Status} ${Package} ${Depends}\n"
    needs = {words[1]: words[2:] for line in output_of("dpkg-query", "--show", "--showformat", fields).splitlines()
             if (words := re.findall(r"[\w.+-]+", line))[0] == "installed" and words[1].startswith("puppet-module-")}
    chosen, waiting = set(), [word for path in lists for word in path.read_text().split()]
    while waiting:
        if (name := waiting.pop()) in needs and name not in chosen:
            chosen.add(name)
            waiting += needs[name]
    return sorted(chosen)


def shipped_files(lists=(PACKAGE_LIST,)):
    """From each path in the stock to what it holds."""
    if not shutil.which("dpkg-query"):
        return {f"{MODULES}/{module.name}": module for module in Path("/", MODULES).glob("*")}
    packages = module_packages(lists)
    paths = set(output_of("dpkg-query", "--listfiles", *packages).splitlines() if packages else [])
    files = {path[1:]: Path(path) for path in paths if path.startswith("/etc/facter/") and os.path.isfile(path)}
    # A module's name is an alternative, which another package may have taken.
    for name in re.findall(r"^puppet-module-\S+", output_of("update-alternatives", "--get-selections"), re.M):
        answer = output_of("update-alternatives", "--query", name)
        for folder in paths.intersection(re.findall(r"^Alternative: (.*)", answer, re.M)):
            files[re.search(r"^Link: /(.*)", answer, re.M)[1]] = Path(folder)
    return files


def make_stock(stock, more):
    """Its file `folders` names the paths that it stands for. Folders that would be empty are left out."""
    listing = "".join(f"{name}\n" for name in [*FOLDERS, *more])
    for name, content in {**shipped_files(), **SETTINGS, **more, "folders": listing}.items():
        path = stock / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str):
            path.write_text(content)
        elif content.is_dir():
            path.symlink_to(content.resolve())
        else:
            shutil.copy(content, path)


def mount_stock(stock, empty):
    """For this process and its children only. False if it may not have mounts of its own."""
    if ctypes.CDLL(None).unshare(CLONE_NEWNS) != 0 or subprocess.run(["mount", "--make-rslave", "/"]).returncode:
        return False
    for name in FOLDERS:
        if name == VARDIR:
            output_of("mount", "-t", "tmpfs", "-o", "X-mount.mkdir,mode=0755", "tmpfs", f"/{name}")
        elif os.path.isdir(f"/{name}"):
            output_of("mount", "-o", "bind,ro", stock / name if (stock / name).exists() else empty, f"/{name}")
    return True


def isolate(folder):
    """Gives this process and its children the stock, a new home and Debian's programs, all kept in `folder`.
    False if the machine's folders stay in sight."""
    stock, home, empty = folder / "stock", folder / "home", folder / "empty"
    home.mkdir()
    empty.mkdir()
    os.environ.update(CALLERS_PATH=os.environ.get("PATH", ""), CALLERS_HOME=str(Path.home()),
                      CALLERS_CACHE=os.environ.get("XDG_CACHE_HOME", str(Path.home() / ".cache")))
    for name in list(filter(VARIABLES.fullmatch, os.environ)):
        del os.environ[name]
    no_proxy = ",".join(filter(None, [os.environ.get("no_proxy"), "localhost,127.0.0.1,::1"]))
    os.environ.update(PATH="/usr/sbin:/usr/bin:/sbin:/bin", HOME=str(home), LANG="C.UTF-8", no_proxy=no_proxy,
                      TEST_STOCK=str(stock))
    make_stock(stock, QUICK_RUBY)
    return mount_stock(stock, empty)


def stock_modules():
    """The folder of modules in the stock."""
    return Path(os.environ["TEST_STOCK"], MODULES)


if __name__ == "__main__":
    os.umask(0o022)
    make_stock(Path(sys.argv[1]), {})
