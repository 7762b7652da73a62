"""Packages, services, accounts and commands, and the types that change nothing on the host."""

import subprocess
from pathlib import Path

from growth import applying, row
from support import debs

FIRST_ID = 5000


def output(*command):
    return subprocess.check_output(command, text=True)


def manifest(site, count, each, once=""):
    """`each` is declared for every `$i` from 1 to `count`."""
    return site.write("site.pp", f"{once}\nInteger[1, {count}].each |$i| {{\n{each}\n}}\n")


def counted(site, code, prepare=lambda: None, check=lambda: None, rounds=5, **expected):
    """The last run in the history must have these counts of steps."""
    def check_all():
        counts = site.json("runs")[0]["counts"]
        assert {name: number for name, number in counts.items() if number} == expected, counts
        check()
    return applying(site, code, prepare=prepare, check=check_all, rounds=rounds)


@row("packages", 300, types=("package",))
def packages(site, count):
    index = "".join(f"Package: demo{number}\nVersion: 1\nArchitecture: all\nMaintainer: nobody\nDescription: demo\n\n"
                    for number in range(1, count + 1))
    debs.publish([])

    def prepare():
        debs.forget_installed()
        with (debs.DATABASE / "status").open("a") as status:
            status.write("\n" + index.replace("Version:", "Status: install ok installed\nVersion:"))
    return counted(site, manifest(site, count, 'package { "demo$i": }'), prepare, unchanged=count)


@row("packages-new", 6, types=("package",))
def new_packages(site, count):
    # The two sizes share the host, so each offers enough for both.
    debs.publish((f"demo{number}", "1", {}) for number in range(1, 61))

    def check():
        assert output("dpkg-query", "-W", "-f", "${db:Status-Status} ", "demo*").split() == ["installed"] * count
    return counted(site, manifest(site, count, 'package { "demo$i": }'), debs.forget_installed, check, rounds=3,
                   changed=count)


def define_units(count):
    Path("/etc/systemd/system/demo@.service").write_text(
        "[Service]\nType=exec\nExecStart=/bin/sleep infinity\n[Install]\nWantedBy=multi-user.target\n")
    subprocess.run(["systemctl", "daemon-reload"], check=True)
    return [f"demo@{count}-{number}" for number in range(1, count + 1)]


@row("services", 20, types=("service",), systemd=True)
def services(site, count):
    subprocess.run(["systemctl", "start", *define_units(count)], check=True)
    code = manifest(site, count, f'service {{ "demo@{count}-$i": ensure => running, enable => false }}')
    return counted(site, code, unchanged=count)


@row("services-started", 5, types=("service",), systemd=True)
def started_services(site, count):
    site.configure(verify={"settle_ms": 0})
    units = define_units(count)

    def check():
        assert output("systemctl", "is-active", *units).split() == ["active"] * count
    return counted(site, manifest(site, count, f'service {{ "demo@{count}-$i": ensure => running }}'),
                   lambda: subprocess.run(["systemctl", "stop", *units], check=True), check, rounds=3, changed=count)


def with_accounts(count):
    """Gives a function that leaves, beside the host's own, `count` users with a group each, and one for all."""
    numbers = range(1, count + 1)
    members = ",".join(f"demo{number}" for number in numbers)
    added = {
        "passwd": [f"demo{number}:x:{FIRST_ID + number}:{FIRST_ID + number}::/:/bin/sh" for number in numbers],
        "shadow": [f"demo{number}:!:19000:0:99999:7:::" for number in numbers],
        "group": [*(f"demo{number}:x:{FIRST_ID + number}:demo{number}" for number in numbers),
                  f"demoall:x:{FIRST_ID}:{members}"],
        "gshadow": [*(f"demo{number}:!::demo{number}" for number in numbers), f"demoall:!::{members}"]}

    def prepare():
        for name, lines in added.items():
            path = Path("/etc", name)
            own = [line for line in path.read_text().splitlines() if not line.startswith("demo")]
            path.write_text("\n".join([*own, *lines, ""]))
    return prepare


USER = f'user {{ "demo$i": uid => {FIRST_ID} + $i, gid => {FIRST_ID} + $i, groups => demoall, password => "!" }}'
GROUP = f'group {{ "demo$i": gid => {FIRST_ID} + $i }}'


@row("users", 300, types=("user",))
def users(site, count):
    return counted(site, manifest(site, count, USER), with_accounts(count), unchanged=count)


@row("groups-and-members", 300, types=("group",))
def groups(site, count):
    everyone = f'group {{ demoall: members => Integer[1, {count}].map |$i| {{ "demo$i" }}, auth_membership => true }}'
    each = f'{USER} group {{ "demo$i": gid => {FIRST_ID} + $i, members => "demo$i" }}'
    return counted(site, manifest(site, count, each, everyone), with_accounts(count), unchanged=2 * count + 1)


@row("accounts-new", 4, types=("user", "group"))
def new_accounts(site, count):
    def check():
        assert output("id", "-Gn", f"demo{count}").split() == [f"demo{count}", "demoall"]
    return counted(site, manifest(site, count, f"{USER} {GROUP}"), with_accounts(0), check, rounds=3, changed=2 * count)


@row("owners", 300)
def owners(site, count):
    prepare = with_accounts(count)
    prepare()
    code = manifest(site, count, 'file { "@OUT@/$i": ensure => file, owner => "demo$i", group => demoall }')
    site.run("apply", code)
    return counted(site, code, prepare, unchanged=count)


@row("execs", 40, types=("exec",))
def execs(site, count):
    """For each: a guard that says no, one that says yes, and a refresh."""
    code = manifest(site, count, """
        exec { "skipped $i": command => '/bin/false', unless => '/bin/true' }
        exec { "run $i": command => '/bin/true', onlyif => '/bin/true' }
        ~> exec { "refreshed $i": command => '/bin/true', refreshonly => true }""")
    return counted(site, code, rounds=3, unchanged=count, changed=2 * count)


@row("execs-idle", 1000, types=("exec",))
def idle_execs(site, count):
    code = manifest(site, count, """
        exec { "created $i": command => '/bin/false', creates => '/' }
        ~> exec { "refreshed $i": command => '/bin/false', refreshonly => true }""")
    return counted(site, code, unchanged=2 * count)


@row("notifies", 1000, types=("notify",))
def notifies(site, count):
    return counted(site, manifest(site, count, 'notify { "message $i": }'), changed=count)


@row("anchors", 1000, types=("anchor",))
def anchors(site, count):
    code = manifest(site, count, 'anchor { "a$i": require => Anchor["a${$i - 1}"] }', "anchor { a0: }")
    return counted(site, code, unchanged=count + 1)


@row("schedules", 300, types=("schedule",))
def schedules(site, count):
    """Each round is the first in which these steps are taken."""
    def prepare():
        subprocess.run(["rm", "-rf", site.root / "state"], check=True)
    code = manifest(site, count, 'schedule { "s$i": period => daily } notify { "n$i": schedule => "s$i" }')
    return counted(site, code, prepare, unchanged=count, changed=count)
