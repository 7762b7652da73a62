"""The augeas type, with the real library. tests/conformance compares its commands and tests with Puppet's."""

import pytest

from support.applies import on_host

HOSTS = "127.0.0.1 localhost\n10.0.0.1 one a b\n"
LENS = r"""
    module Pairs =
    autoload xfm
    let lns = ([ key /[a-z]+/ . Util.del_str "%s" . store /[0-9]+/ . Util.eol ] | Util.empty)*
    let xfm = transform lns (incl "/pairs")
"""


def edit(changes, more=""):
    return f"augeas {{ 'a': incl => '@OUT@/hosts', lens => 'Hosts.lns', changes => {changes}, {more} }}"


@pytest.fixture
def hosts(site):
    return site.write("out/hosts", HOSTS, 0o640)


def test_an_edit_is_previewed_rehearsed_watched_and_undone(site, throwaway_host):
    on_host(site, r"""
        # A /tmp of its own, since the machine's has the folders of tests that run beside this one.
        install -d -m 1777 /srv/tmp
        mount -o X-mount.mkdir,bind "$PWD" "/srv$PWD"
        mount --rbind /srv/tmp /tmp
        echo 'Port 22' | install -D -m 600 /dev/stdin /etc/ssh/sshd_config
        code='augeas { "port": context => "/files/etc/ssh/sshd_config", changes => "set Port 2222" }
           -> augeas { "root": changes => "set /files/etc/ssh/sshd_config/PermitRootLogin no" }'
        for option in --noop --rehearse; do
            agent apply $option -e "$code" >output
            says '+Port 2222'
            says '+PermitRootLogin no'
            is "$(cat /etc/ssh/sshd_config)" 'Port 22'
        done
        applies 2 "$code"
        is "$(stat -c %a /etc/ssh/sshd_config)" 600
        agent rollback
        is "$(cat /etc/ssh/sshd_config)" 'Port 22'
        settles "$code"
        echo 'UseDNS no' >>/etc/ssh/sshd_config
        agent drift
        sed -i s/2222/22/ /etc/ssh/sshd_config
        fails agent drift
        is "$(find /tmp -maxdepth 2 -name '?x?' -type l)" ''
        """)


def test_a_yaml_step(site, hosts):
    site.define("demo", {"augeas": {"title": "a", "incl": hosts, "lens": "Hosts.lns", "changes": ["rm 2/alias"]}})
    site.apply("demo")
    assert hosts.read_text() == "127.0.0.1 localhost\n10.0.0.1 one\n"


@pytest.mark.parametrize("code", [
    edit("Sensitive('set 2/canonical private')"), edit("['set 2/canonical private']", "show_diff => false"),
    edit("['rm 1', Sensitive('set 2/canonical private')]"), edit("Sensitive('set 2/alias private')"),
    edit("'set 2/canonical private'") + " file { '@OUT@/hosts': show_diff => false }",
])
@pytest.mark.parametrize("option", ["--noop", "--show_diff"])
def test_what_is_hidden_is_in_no_output(site, hosts, code, option):
    done = site.apply_code(code, option, status=None)
    assert "Augeas[a]" in done.output and "10.0.0.1" not in done.output
    assert "private" not in done.output


def test_force_reports_a_change_that_others_can_subscribe_to(site, hosts):
    site.apply_code(edit("'set 2/canonical one'", "force => true"), status=2)
    site.apply_code(edit("'set 2/canonical one'", "force => true, onlyif => 'match 9 size > 0'"), status=0)
    assert hosts.read_text() == HOSTS


@pytest.mark.parametrize("changes, after", [
    ("['defvar v 2/canonical', 'mv 1 2', 'rm $v', 'set 2/alias c']", "127.0.0.1 localhost c\n"),
    ("['set 1/x/ipaddr ::1', 'set 1/x/canonical six', 'rm 2', 'mv 1/x 1']", "::1 six\n"),
])
def test_a_move_may_replace_what_a_variable_holds_or_its_own_parent(site, hosts, changes, after):
    site.apply_code(edit(changes), status=2)
    assert hosts.read_text().split() == after.split()


def test_a_modules_lens_is_found_and_comes_before_the_usual_one(site, hosts):
    site.write("modules/m/lib/augeas/lenses/pairs.aug", LENS % "=")
    site.write("modules/m/lib/augeas/lenses/hosts.aug",
               (LENS % ":").replace("Pairs", "Hosts").replace("/pairs", "/etc/hosts"))
    (site.out / "etc").mkdir()
    site.apply_code("augeas { 'a': root => '@OUT@', changes => ['set pairs/a 1', 'set etc/hosts/b 2'] }", status=2)
    assert [(site.out / name).read_text() for name in ("pairs", "etc/hosts")] == ["a=1\n", "b:2\n"]


def test_many_files_with_lenses_of_their_own(site):
    settings = ["sysctl.conf/a.b 1", "login.defs/UMASK 027", "environment/A 1", "shells/1 /bin/sh", "securetty/1 tty1",
                "hostname/hostname a", "resolv.conf/domain a", "default/grub/A 1", "mke2fs.conf/defaults/blocksize 1",
                "ssh/sshd_config/Port 22"]
    for folder in ("default", "ssh"):
        (site.out / "etc" / folder).mkdir(parents=True)
    code = "".join(f"augeas {{ '{setting}': root => '@OUT@', changes => 'set etc/{setting}' }}" for setting in settings)
    site.apply_code(code, status=2)
    site.apply_code(code, status=0)
    assert sum(path.is_file() for path in site.out.rglob("*")) == len(settings)


@pytest.mark.parametrize("code, cause", [
    (edit("'rm 1'").replace("Hosts", "Nosuch"), "Nosuch.lns; the usual lenses are in the package augeas-lenses"),
    (edit("'rm 1'").replace("Hosts", "Json"), "hosts' with the lens Json.lns: line 1, column"),
    (edit("'set 3/ipaddr ::1'"), "hosts/3 as the changes leave it"),
    (edit("['rm 1', 'set 2/alias c']"), "change 2 (set 2/alias c) failed"),
    ("augeas { 'a': changes => 'rm /files@OUT@/hosts/1' }", "no lens of this step is for"),
    ("augeas { 'a': changes => 'set /files@OUT@/new/1 a' }", "is in no file"),
])
def test_a_change_that_cannot_be_made_fails_and_leaves_the_file(site, hosts, code, cause):
    assert cause in site.apply_code(code, status=4).stderr
    assert hosts.read_text() == HOSTS


@pytest.mark.parametrize("code, cause", [
    (edit("'frob 1'"), "change 1: expected set,"), (edit("['rm 1', 'set 1']"), "change 2: a value is missing"),
    (edit("'rm 1'", "onlyif => 'match 1 sighs > 0'"), "cannot read 'onlyif'"),
    (edit("'set /augeas/save backup'"), "not supported"),
    ("augeas { 'a': incl => '/a', changes => 'rm a' }", "together"),
    (edit(f"'rm a{'[a' * 101}{']' * 101}'"), "nested more than 100"),
    (edit(f"'rm {'a/' * 5000}'"), "longer than 8 KiB"),
    (edit(f"'set a {'b' * 2**20}'"), "longer than 1 MiB"),
    (edit("Integer[0, 100000].map |$n| { 'rm a' }"), "more than 100000"),
], ids=lambda value: value[-30:])
def test_what_cannot_be_read_stops_the_run(site, code, cause):
    assert cause in site.apply_code(code, status=1).stderr


def test_a_missing_library_or_lenses_name_their_package(site, throwaway_host):
    on_host(site, r"""
        code='augeas { "a": context => "/files/etc/hosts", changes => "rm 1" }'
        rm -r /usr/share/augeas/lenses
        applies 4 "$code"
        says 'install the package augeas-lenses'
        rm /usr/lib/*/libaugeas.so.0*
        applies 4 "$code"
        says 'install the package libaugeas0'
        """)


@pytest.mark.parametrize("change", ["ins files before /files", "ins augeas before /files", "rename /* files"])
def test_a_step_that_spoils_the_tree_fails_alone(site, hosts, change):
    spoiler = f"augeas {{ 'first': incl => '@OUT@/none', lens => 'Hosts.lns', changes => '{change}' }}"
    done = site.apply_code(spoiler + edit("'rm 2'"), status=None)
    assert hosts.read_text() == "127.0.0.1 localhost\n", done.output
