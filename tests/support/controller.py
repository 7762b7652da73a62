"""Dresses a throwaway host as one of StarlingX's, by default controller-0, with stand-ins for what needs a real cluster."""

import json
import shutil
import subprocess
from pathlib import Path

from support.catalogs import DEBIAN_MODULES, require_throwaway_host
from support.starlingx import API_SERVER_CLASS, FLAVOUR, Run, dress_host_for_compiling

HIERADATA = Path("/opt/platform/puppet/22.06/hieradata")
SCRIPT = Path("/usr/local/bin/puppet-manifest-apply.sh")
CALLS = Path("/var/log/calls")
LOG = Path("/var/log/puppet/latest/puppet.log")
REQUEST = Run.named(API_SERVER_CLASS)

# Of Debian's modules, those that a controller has.
MODULES = {"stdlib", "concat", "inifile", "firewall", "haproxy", "postgresql", "translate", "keystone", "barbican",
           "oslo", "openstacklib", "ceph", "kmod", "sysctl", "sssd"}
STAND_INS = {
    "/usr/bin": ["ceph", "curl", "docker-registry", "helm", "kill", "kubeadm", "kubectl", "ldapmodify", "openstack",
                 "pidof", "python", "systemctl",
                 *("sm-" + verb for verb in ["configure", "deprovision", "dump", "manage", "provision", "query",
                                             "restart", "restart-safe", "unmanage"])],
    "/usr/sbin": ["ethtool", "lvcreate", "lvextend", "lvremove", "lvresize", "lvs", "modprobe", "pmc", "pvdisplay",
                  "pvs", "resize2fs", "software-agent-restart", "sysctl", "update-ca-certificates", "vgchange",
                  "vgextend", "vgs"],
    "/usr/lib/ocf/resource.d/openstack": ["dcdbsync-api"],
    "/usr/local/sbin": ["pmon-restart", "pmon-start", "pmon-stop"],
    "/usr/local/bin": ["remotelogging_tc_setup.sh"],
}
ANSWERS = {"systemctl": "case $1 in is-enabled) echo enabled ;; is-active) echo active ;; esac"}
PACKAGES = ["barbican-api", "barbican-keystone-listener", "fm-rest-api", "nfv-plugins", "nfv-vim", "postgresql-13",
            "python-psycopg2", "python3-barbicanclient", "python3-openstackclient", "stalld", "sysinv"]
FOLDERS = ["/boot/1", "/opt/platform/config/26.09", "/run/systemd/system",
           *("/etc/" + name for name in ["barbican", "collectd", "docker-distribution/registry", "fm", "keystone",
                                         "kubernetes/pki", "ldap/certs", "ldapscripts", "linuxptp", "modules-load.d",
                                         "nfv/vim", "pmon.d", "postgresql/13/main", "software", "sssd", "sysinv",
                                         "systemd/coredump.conf.d"]),
           *("/etc/nfv/nfv_plugins/" + name for name in ["alarm_handlers", "event_log_handlers", "nfvi_plugins"]),
           *("/var/" + name for name in ["lib/ceph/osd", "lib/kubelet/pki", "lib/kubernetes", "log/puppet"])]
FILES = {
    "/boot/1/kernel.env": "apparmor=1\n",
    "/etc/barbican/gunicorn-config.py": "",
    "/etc/build.info": 'SW_VERSION="22.06"\n',
    "/etc/ceph/ceph.conf": "",
    "/etc/init.d/openldap": "",
    "/etc/kdump.conf": "",
    "/etc/kubernetes/manifests/kube-apiserver.yaml": "    - --advertise-address=192.168.206.2\n",
    "/etc/kubernetes/manifests/kube-controller-manager.yaml": "",
    "/etc/kubernetes/pki/ca_new.crt": "",
    "/etc/kubernetes/pki/ca_new.key": "",
    "/etc/lvm/lvm.conf": 'devices {\n    global_filter = [ "a|.*|" ]\n}\n',
    "/etc/platform/.initial_config_complete": "",
    "/etc/puppet/puppet.conf": "[main]\nstrict_variables = true\n" if FLAVOUR == "bullseye" else "",
    "/etc/syslog-ng/syslog-ng.conf": "",
    "/etc/tuned/starlingx/tuned.conf": "",
    "/opt/platform/sysinv/26.09/sysinv.conf.default": "",
    "/run/comm": "systemd\n",
}


def put(path, text, mode=0o644):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    path.write_text(text)
    path.chmod(mode)


def install_tree(tree):
    shipped = tree / "shipped"
    for module in DEBIAN_MODULES.glob("*"):
        if shipped.exists() or not (module.name in MODULES or module.name.endswith("_core")):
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


def dress(tree, run=REQUEST):
    """`tree` is the root of a starlingx.Tree."""
    require_throwaway_host()
    dress_host_for_compiling()
    install_tree(tree)
    run.write_site(HIERADATA)
    put("/etc/platform/platform.conf",
        f"nodetype={run.personality}\nsubfunction={run.subfunctions}\n"
        f"system_type={'All-in-one' if ',' in run.subfunctions else 'Standard'}\n"
        "system_mode=duplex\nUUID=00000000-0000-4000-8000-0000000000c0\n")
    subprocess.run(["groupadd", "--system", "sys_protected"], check=True)
    for user in ("barbican", "openldap", "sysadmin", "sysinv"):
        subprocess.run(["useradd", "--create-home", user], check=True)
    with open("/var/lib/dpkg/status", "a") as status:
        status.writelines(f"Package: {name}\nStatus: install ok installed\nMaintainer: nobody\nArchitecture: all\n"
                          "Version: 1\nDescription: stand-in\n\n" for name in PACKAGES)
    for folder in FOLDERS:
        Path(folder).mkdir(parents=True, exist_ok=True)
    for path, text in FILES.items():
        put(path, text)
    # With /run/systemd/system, this is how programs tell that systemd is running.
    subprocess.run(["mount", "--bind", "/run/comm", "/proc/1/comm"], check=True)

    put(CALLS, "", 0o666)
    put("/usr/bin/logger", "#!/bin/sh\n", 0o755)
    helpers = [path.name for path in (tree / "bin").iterdir() if not path.name.startswith(SCRIPT.stem)]
    for folder, names in [*STAND_INS.items(), (SCRIPT.parent, helpers)]:
        for name in names:
            put(f"{folder}/{name}", f'#!/bin/sh\necho "{name} $*" >>{CALLS}\n{ANSWERS.get(name, "")}\n', 0o755)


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
