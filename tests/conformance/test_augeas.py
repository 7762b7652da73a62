"""Puppet and the agent apply the same augeas resources twice, and must change, fail and leave the same."""

import json
import re
import shutil

import pytest

from support.trees import snapshot

pytestmark = [pytest.mark.once, pytest.mark.slow,
              pytest.mark.skipif(not shutil.which("puppet"), reason="needs Puppet")]

FILES = {
    "etc/hosts": "# Ours\n127.0.0.1 localhost\n10.0.0.1\tone a b # first\n10.0.0.2 two\n",
    "etc/fstab": "/dev/a / ext4 defaults 0 1\n",
    "etc/vars": "A=1\nB='x y'\nN=10\nD=1\nD=2\nexport E=\n",
    "etc/unended": "A=1",
    "etc/empty": "",
    "etc/with space": "A=1\n",
    "etc/broken": "A=1\n)(\n",
    "etc/v.d/a.conf": "A=1\n", "etc/v.d/b.conf": "A=2\nB=2\n", "etc/v.d/.hidden.conf": "A=3\n",
    "etc/modules": "# At boot\nloop\n",
    "etc/modprobe.d/m.conf": "options kvm nested=0\nblacklist pcspkr\noptions twice a=1\noptions twice b=1\n",
    "etc/sysctl.conf": "net.ipv4.ip_forward = 0\n",
    "etc/default/grub": 'GRUB_CMDLINE_LINUX="quiet splash"\n',
    "etc/ssh/sshd_config": "Port 22\nMatch User ada\n  X11Forwarding no\n",
    "etc/policy.json": '{\n    "old": "rule:admin"\n}\n',
}
# Puppet compiles the lens again for each resource, so most cases use a small one.
LENS = r"""
    module Vars =
    let lns = [ [ label "export" . del "export " "export " ]? . key /[A-Z]+/ . del "=" "=" . store /[^\n()]*/
                . del "\n" "\n" ]*
"""


def edit(path, lens, *changes, **more):
    return {"incl": path, "lens": f"{lens}.lns", "changes": list(changes), **more}


def shell(*changes, **more):
    return edit("/etc/vars", "Vars", *changes, **{"load_path": "@LENSES@", **more})


def hosts(*changes, **more):
    return edit("/etc/hosts", "Hosts", *changes, **more)


def modprobe(*changes):
    return edit("/etc/modprobe.d/m.conf", "Modprobe", *changes)


COMMANDS = [
    shell("set A 2"), shell("set A 1"), shell("set NEW x"), shell("rm A"), shell("remove NONE"), shell("rm D"),
    shell("set A é"), shell("set A/ 2"), shell("  set   A   2  ", ""), shell("set A 2 3"), shell("set 'A' '2'"),
    shell("""set A '"p q"'"""), shell(r'''set A "\"p q\""'''), shell(r"""set A '\'p q\''"""), shell(r"set A 'p\ q'"),
    shell("set A '2"), shell("set A ''"), shell("set /files/etc/vars/A 2"), shell("set D[2] 3"),
    shell("clear E/export"),
    shell("set *[. = \"'x y'\"] z"), shell("set A 2\nset N 2"), {**shell(), "changes": "\nset A 2\n\n  set N 2\n"},
    shell("set ../vars/A 2"), shell("set A 2", "set A 1"), shell("set vars/A 2", context="/files/etc/"), shell(),
    shell("set A 2", type_check=False, show_diff=False, returns=0), shell("set A 1", force=False),
    shell("set A 2", force=True, onlyif="get A == 5"), shell("set A 2", noop=True),
    hosts("setm *[ipaddr] alias[1] z"), hosts("setm 2 alias z"), hosts("clearm 9 alias"), hosts("touch 1/ipaddr"),
    shell("touch A/export"),
    hosts("ins alias before 2/alias[1]", "set 2/alias[1] new", onlyif="match 2/alias size < 3"),
    hosts("insert 01 after 1", "set 01/ipaddr ::1", "set 01/canonical six"), shell("mv A Z"), shell("move A N"),
    shell("rename A Z"), hosts("defvar h *[canonical = 'two']", "set $h/alias deux"),
    hosts("defnode h 2/alias c", "set $h d"), hosts("defnode h 1/canonical c", "set $h d"),
    hosts("rm *[canonical = 'one']/alias[. = 'a']"),
    hosts("set *[ipaddr = ../2/ipaddr]/canonical uno"), shell("set /scratch 1", "rm /scratch"),
]
FAILURES = [
    shell("set A (p)"), shell("clear D"), shell("ins X after D"), shell("ins X after NONE"), shell("mv NONE Z"),
    shell("rm A[["), shell("rm $none"), shell("defvar v A[["), shell("setm A[[]] b c"),
    hosts("set 9/ipaddr 10.0.0.9"), shell("set A 2", onlyif="match A[[]] size == 0"),
    edit("/etc/broken", "Shellvars", "set A 2"), edit("/etc/vars", "Nosuch", "set A 2"),
    edit("/etc/none/vars", "Shellvars", "set A 2"), edit("/etc/v.d", "Shellvars", "set A 2"),
]
# Puppet does not do these, and succeeds.
IGNORED = [
    shell("rename A a/b"), shell("rm /files/etc/hosts/1"), shell("set D 3", "set A 2"),
    shell("set A[[]] 3"), shell("set /files/etc/hosts/1/canonical x"),
    edit("/etc/broken", "Shellvars", "rm A"), edit("/etc/vars", "Nosuch", "rm A"),
    {"context": "/files/etc/hosts", "changes": "set /files/etc/fstab/1/passno 2"},
]
TESTS = [shell("set NEW x", onlyif=test) for test in (
    "", "get A == 1", "get A == 1.0", "get A != 1", "get NONE == ''", "get D == 1", "get D != 1", "get N > 9",
    "get N < 9", "get N >= 10.0", "get N <= +10", "get N > 9a", "get B =~ 'x.y'", r"get N =~ ^\d$",
    "get B == \"'x y'\"", "match D size == 2", "match D size != 2", "match D size>1", "match D size >= 3",
    "match NONE size < 1", "match NONE size <= 0", "match D size > many", "match D include /files/etc/vars/D[2]",
    "match A not_include /files/etc/vars/A", "match NONE == []", "match A == ['/files/etc/vars/A']",
    'match D != ["/files/etc/vars/D[1]"]', "values D include 2", "values D not_include 2", "values D include 3",
    "values D == ['1', \"2\",]", "values D == ['2', '1']", "values D != [ ]", r'values D == ["\x31", "\062"]',
    r'values D == ["\u0031", "\u{32}"]', r"values B == ['\'x y\'']", "values E/export == ['']",
    "get A == 1\nget A == 2", ["get A == 2", "get A == 1"], "match /augeas/files/etc/vars/error size == 0",
)]
PLACES = [
    edit("/etc/new", "Shellvars", "set A 1"), edit("/etc/new", "Shellvars", "rm A"),
    edit("/etc/unended", "Shellvars", "set A 1"), edit("/etc/unended", "Shellvars", "set A 2"),
    edit("/etc/empty", "Shellvars", "set A 1"), edit("/etc/empty", "Shellvars", "rm A"), shell("rm *"),
    edit("/etc/link", "Shellvars", "set A 2"), edit("/etc/with space", "Shellvars", "set A 2"),
    edit("etc/vars", "Shellvars", "set A 2", context="/files/etc/vars"),
    edit("/etc/v.d/*.conf", "Shellvars", "setm * A 5", context="/files/etc/v.d"),
    edit("/etc/v.d/*", "Shellvars", "set c.conf/C 1", "rm /files//B", context="/files/etc/v.d"),
    shell("set A 2", load_path=["/none", "/also/none:@LENSES@"], type_check=True),
    {"context": "/files/etc/ssh/sshd_config",
     "changes": "set Match[Condition/User = 'ada']/Settings/X11Forwarding yes"},
    {"changes": ["set /files/etc/hosts/1/alias l", "set etc/fstab/1/passno 2",
                 "set etc/modprobe.d/n.conf/blacklist x"]},
    {"context": "/files/etc", "changes": "rm hosts/*[count(/files/etc/fstab/*) = 1][canonical = 'two']"},
]
# As the kmod, openstacklib and postgresql modules write them, and the usual edits of sysctl and GRUB.
IN_MODULES = [
    edit("/etc/modules", "Modules", "clear 'vfio-pci'"), edit("/etc/modules", "Modules", "rm 'loop'"),
    modprobe("set options[. = 'kvm'] kvm", "set options[. = 'kvm']/nested 1"),
    modprobe("set options[. = 'twice'] twice"), modprobe("rm blacklist[. = 'pcspkr']"),
    modprobe("set install[. = 'a'] a", "set install[. = 'a']/command /bin/true"),
    modprobe("set alias[. = 'b'] b", "set alias[. = 'b']/modulename bonding"),
    edit("/etc/policy.json", "Json", 'set dict/entry[last()+1] "a:b"',
         'set dict/entry[last()]/string "role:x or role:y"',
         onlyif='match dict/entry[*][.="a:b"] size == 0'),
    edit("/etc/policy.json", "Json", 'set dict/entry[*][.="old"]/string "\'x\':%(y)s"'),
    edit("/etc/default/grub", "Shellvars_list", "set GRUB_CMDLINE_LINUX/value[.='iommu=pt'] 'iommu=pt'"),
    edit("/etc/sysctl.conf", "Sysctl", "set net.ipv4.ip_forward 1"),
]
CASES = COMMANDS + FAILURES + IGNORED + TESTS + PLACES + IN_MODULES


def literal(value):
    if isinstance(value, list):
        return f"[{', '.join(map(literal, value))}]"
    return "'" + re.sub(r"([\\'])", r"\\\1", value) + "'" if isinstance(value, str) else json.dumps(value)


def lay_out(site, side):
    """Gives each case a root of its own."""
    manifest = ""
    for number, case in enumerate(CASES):
        root = site.out / side / str(number)
        for name, text in FILES.items():
            site.write(root / name, text.encode(), 0o640)
        (root / "etc/link").symlink_to("vars")
        attributes = ", ".join(f"{name} => {literal(value)}" for name, value in {**case, "root": str(root)}.items())
        manifest += f"augeas {{ 'case {number}': {attributes} }}\n"
    site.write(f"{side}.pp", manifest.replace("@LENSES@", str(site.root / "lenses")).encode())


def outcomes(site, side):
    logs = [(site.root / f"{side}-{turn}.log").read_text() for turn in (1, 2)]
    assert all("Applied catalog" in log for log in logs), logs[0]
    for number in range(len(CASES)):
        step = rf"\S*Augeas\[case {number}\]"
        yield {
            "failed": [bool(re.search(rf"(?m)^Error: .*{step}", log)) for log in logs],
            "changed": [bool(re.search(rf"(?m){step}\S*: executed successfully$", log)) for log in logs],
            "warned": [bool(re.search(rf"(?m)^(Error|Warning): .*{step}", log)) for log in logs],
            **snapshot(site.out / side / str(number)),
        }


def test_the_same_results_as_puppet(site, throwaway):
    site.write("lenses/vars.aug", LENS)
    for side in ("puppet", "agent"):
        lay_out(site, side)
    throwaway("""
        # On StarlingX the agent goes on wherever Puppet does.
        mkdir -p /etc/platform && : >/etc/platform/platform.conf
        export LANG=C.UTF-8
        for turn in 1 2; do
            puppet apply --color=false puppet.pp >puppet-$turn.log 2>&1 || :
            agent apply agent.pp >agent-$turn.log 2>&1 || :
        done
    """, timeout=600)
    differences = []
    for case, theirs, ours in zip(CASES, outcomes(site, "puppet"), outcomes(site, "agent")):
        if theirs["failed"][0] != (case in FAILURES):
            differences.append(f"{case}: Puppet does not end as expected")
        differences += [f"{case}: {key} is {ours.get(key)}, and under Puppet {theirs.get(key)}"
                        for key in sorted({*theirs, *ours}) if theirs.get(key) != ours.get(key)]
    assert not differences, "\n".join(differences)
