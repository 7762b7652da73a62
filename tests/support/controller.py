"""Dresses a throwaway host as StarlingX's controller-0, with stand-ins for what needs a real cluster."""

import shutil
import subprocess
from pathlib import Path

from support.catalogs import DEBIAN_MODULES, require_throwaway_host
from support.starlingx import DATA, dress_host_for_compiling

HIERADATA = Path("/opt/platform/puppet/22.06/hieradata")
SCRIPT = Path("/usr/local/bin/puppet-manifest-apply.sh")
CALLS = Path("/var/log/calls")
LOG = Path("/var/log/puppet/latest/puppet.log")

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
    "/etc/platform/platform.conf": "nodetype=controller\nsubfunction=controller,worker\nsystem_type=All-in-one\n"
                                   "system_mode=duplex\nUUID=00000000-0000-4000-8000-0000000000c0\n",
    "/etc/puppet/puppet.conf": "strict_variables = true\n",
    "/etc/syslog-ng/syslog-ng.conf": "",
    "/etc/tuned/starlingx/tuned.conf": "",
    "/opt/platform/sysinv/26.09/sysinv.conf.default": "",
    "/run/comm": "systemd\n",
}
# What StarlingX's patched Facter reads from platform.conf. Debian's needs to be told; the agent does not.
PATCHED_FACTS = ("personality: controller\nsubfunction: controller,worker\nis_controller_subfunction: true\n"
                 "is_worker_subfunction: true\nis_storage_subfunction: false\nis_lowlatency_subfunction: false\n")


def put(path, text, mode=0o644):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    path.write_text(text)
    path.chmod(mode)


def install_tree(tree):
    for module in Path(DEBIAN_MODULES).iterdir():
        if module.name not in MODULES and not module.name.endswith("_core"):
            subprocess.run(["rm", "-rf", module], check=True)
    shutil.copytree(tree / "modules", DEBIAN_MODULES, dirs_exist_ok=True)
    shutil.copytree(tree / "manifests", "/etc/puppet/manifests", dirs_exist_ok=True)
    shutil.copytree(DATA / "hieradata", HIERADATA)
    put("/etc/puppet/hieradata/global.yaml", (tree / "hieradata/global.yaml").read_text())
    put("/etc/puppet/hieradata/controller.yaml", (tree / "hieradata/personality.yaml").read_text())
    put("/etc/puppet/hiera.yaml", (tree / "hiera.yaml").read_text().replace("datadir: ", "datadir: /tmp/puppet/"))
    # Debian's packages of StarlingX install the lenient script under the plain name.
    lenient = tree / "bin/puppet-manifest-apply-ignore-warnings.sh"
    put(SCRIPT, (lenient if lenient.exists() else tree / "bin" / SCRIPT.name).read_text(), 0o755)


def dress(tree):
    """`tree` is the root of a starlingx.Tree."""
    require_throwaway_host()
    dress_host_for_compiling()
    install_tree(tree)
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


def patch_facter():
    put("/etc/facter/facts.d/starlingx.yaml", PATCHED_FACTS)


def runtime_arguments(name):
    """What sysinv passes to the script for a request that names this class."""
    put("/tmp/runtime.yaml", f"classes: [{name}]\n")
    return [HIERADATA, "controller-0", "controller", "runtime", "/tmp/runtime.yaml"]
