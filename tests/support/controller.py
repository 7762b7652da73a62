"""Dresses a throwaway host as one of StarlingX's, with stand-ins for what needs real hardware or a cluster."""

import json
import os
import pwd
import shutil
import subprocess
from pathlib import Path

import yaml

from support.catalogs import DEBIAN_MODULES, require_throwaway_host
from support.site import ROOT
from support.starlingx import API_SERVER_CLASS, DATA, FLAVOUR, Run, dress_host_for_compiling

HIERADATA = Path("/opt/platform/puppet/22.06/hieradata")
SCRIPT = Path("/usr/local/bin/puppet-manifest-apply.sh")
CALLS = Path("/run/stand-ins/calls")
LOG = Path("/var/log/puppet/latest/puppet.log")
REQUEST = Run.named(API_SERVER_CLASS)
IMAGE = DATA / "image.yaml"
STAND_INS = ROOT / "tests/support/stand-ins/starlingx"


def put(path, text, mode=0o644):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    path.write_text(text)
    path.chmod(mode)


def install_tree(tree, debian_modules):
    shipped = tree / "shipped"
    for module in DEBIAN_MODULES.glob("*"):
        if shipped.exists() or not (module.name in debian_modules or module.name.endswith("_core")):
            subprocess.run(["rm", "-rf", module], check=True)
    if shipped.exists():
        shutil.copytree(shipped, DEBIAN_MODULES, dirs_exist_ok=True)
    shutil.copytree(tree / "modules", DEBIAN_MODULES, dirs_exist_ok=True)
    shutil.copytree(tree / "manifests", "/etc/puppet/manifests", dirs_exist_ok=True)
    shutil.copytree(tree / "hieradata", "/etc/puppet/hieradata", dirs_exist_ok=True)
    put("/etc/puppet/hiera.yaml", (tree / "hiera.yaml").read_text().replace("datadir: ", "datadir: /tmp/puppet/"))
    # Debian's packages of StarlingX install the lenient script under the plain name.
    lenient = tree / "bin/puppet-manifest-apply-ignore-warnings.sh"
    put(SCRIPT, (lenient if lenient.exists() else tree / "bin" / SCRIPT.name).read_text(), 0o755)


def install_image(image):
    for group in image["groups"]:
        subprocess.run(["groupadd", "--force", "--system", group], check=True)
    for user in sorted(set(image["users"]) - {entry.pw_name for entry in pwd.getpwall()}):
        subprocess.run(["useradd", "--create-home", "--uid", str(image["users"][user]), user], check=True)
    installed = subprocess.run(["dpkg-query", "--show", "--showformat", "${Package} "], stdout=subprocess.PIPE,
                               text=True, check=True).stdout.split()
    with open("/var/lib/dpkg/status", "a") as status:
        status.writelines(f"Package: {name}\nStatus: install ok installed\nMaintainer: nobody\nArchitecture: all\n"
                          "Version: 1\nDescription: stand-in\n\n"
                          for name in image["packages"] if name not in installed)
    for folder in image["folders"]:
        Path(folder).mkdir(parents=True, exist_ok=True)
    for path, text in image["files"].items():
        put(path, text)
    for path, target in image["links"].items():
        Path(path).symlink_to(target)
    for folder in Path("/run/sys").iterdir():
        subprocess.run(["mount", "--bind", folder, f"/sys/{folder.name}"], check=True)


def install_stand_ins(image, helpers):
    """Each records its call, and then gives its answer, if it has one."""
    answers = image["answers"] | {name: (STAND_INS / script).read_text()
                                  for script, names in image["scripts"].items() for name in names}
    put(CALLS, "", 0o666)
    put("/usr/bin/logger", "#!/bin/sh\n", 0o755)
    for name in [*image["real"], *image["partly_real"]]:
        shutil.copy(shutil.which(name), CALLS.parent)
    for name, pattern in image["partly_real"].items():
        put(os.path.realpath(shutil.which(name)), f'#!/bin/sh\ncase $* in {pattern}) echo "{name} $*" >>{CALLS} ;; '
            f'*) exec {CALLS.parent}/{name} "$@" ;; esac\n', 0o755)
    for folder, names in [*image["commands"].items(), (SCRIPT.parent, helpers)]:
        for name in names:
            put(f"{folder}/{name}", f'#!/bin/sh\necho "{name} $*" >>{CALLS}\n{answers.get(name, "")}\n', 0o755)


def dress(tree, run=REQUEST):
    """`tree` is the root of a starlingx.Tree."""
    require_throwaway_host()
    image = yaml.safe_load(IMAGE.read_text())
    dress_host_for_compiling()
    install_tree(tree, image["modules"])
    install_image(image)
    run.write_site(HIERADATA)
    put("/etc/puppet/puppet.conf", "[main]\nstrict_variables = true\n" if FLAVOUR == "bullseye" else "")
    put("/etc/platform/platform.conf",
        f"nodetype={run.personality}\nsubfunction={run.subfunctions}\n"
        f"system_type={'All-in-one' if ',' in run.subfunctions else 'Standard'}\n"
        "system_mode=duplex\nUUID=00000000-0000-4000-8000-0000000000c0\n")
    if run.manifest != "ansible_bootstrap":
        put("/etc/platform/.initial_config_complete", "")
    if run.manifest in ("aio", "controller"):
        put("/etc/platform/.initial_k8s_config_complete", "")
    # With /run/systemd/system, this is how programs tell that systemd is running.
    put("/run/comm", "systemd\n")
    subprocess.run(["mount", "--bind", "/run/comm", "/proc/1/comm"], check=True)
    install_stand_ins(image, [path.name for path in (tree / "bin").iterdir() if not path.name.startswith(SCRIPT.stem)])


def patch_facter(run=REQUEST):
    """Debian's Facter needs to be told what StarlingX's reads from platform.conf. The agent does not."""
    put("/etc/facter/facts.d/starlingx.json", json.dumps(run.subfunction_facts))


def script_arguments(run=REQUEST):
    """What sysinv, Ansible or the boot passes to the script."""
    arguments = [HIERADATA, run.host, run.subfunctions if run.manifest == "aio" else run.personality, run.manifest]
    if not run.runtime_data:
        return arguments
    put("/tmp/runtime.yaml", run.runtime_data)
    return [*arguments, "/tmp/runtime.yaml"]
