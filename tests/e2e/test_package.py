"""The package type, against the real apt and dpkg, with a repository and a database of the test's own."""

import os
import re
from pathlib import Path

import pytest

from support.applies import on_host

SUPPORT = Path(__file__).parents[1] / "support"
FUNCTIONS = r"""
    # has 'NAME ii VERSION'...: dpkg's database is exactly that, beside dpkg itself.
    has() {
        is "$(dpkg-query -W -f '${binary:Package} ${db:Status-Abbrev} ${Version}\n' |
              sed "/^dpkg /d; s/:$native / /; s/  */ /g" | LC_ALL=C sort)" "$(printf '%s\n' "$@")"
    }
    native=$(dpkg --print-architecture)
    # put NAME_VERSION...
    put() { (cd /repository && dpkg -i "${@/%/.deb}") >/dev/null; }
    hold() { printf '%s hold\n' "$@" | dpkg --set-selections; }
    # with FLAG COMMAND...: see debs.py.
    with() { touch "/run/$1"; "${@:2}" || true; rm "/run/$1"; }
    transactions() { grep -c ^Start-Date /var/log/apt/history.log; }
    # failed NAME...: exactly those steps have an error.
    failed() { is "$(sed -n 's/^Error: .*Package\[\(.*\)\]: .*/\1/p' output | LC_ALL=C sort | xargs)" "$*"; }
    await() { for _ in {1..1200}; do "$@" && return; sleep 0.05; done; false; }
    # lock FILE: holds it until `unlock`.
    lock() {
        rm -f /run/locked
        mkdir -p "${1%/*}"
        python3 -c 'import fcntl, sys, time; file = open(sys.argv[1], "w"); fcntl.lockf(file, fcntl.LOCK_EX)
open("/run/locked", "w"); time.sleep(600)' "$1" &
        holder=$!
        await test -e /run/locked
    }
    unlock() { kill -9 "$holder"; wait "$holder" || true; }
    subscriber='exec { "/bin/touch /run/refreshed": refreshonly => true }'
"""
SAMPLE = "\n".join(f"sample {version}; Provides: any-sample" for version in ["1.0", "1.5", "2.0"])
# Each is installable at 1 only with its partner: apt would pick the partner's newest.
PINNED = "\n".join(f"{name} {version}; Depends: {partner} (= {version})"
                   for name, partner in [("left", "right"), ("right", "left")] for version in [1, 2])


@pytest.fixture
def offering(site, throwaway_host):
    """Runs a script on a host where nothing is installed, and these packages are on offer."""
    def run(packages, script):
        site.write("packages", re.sub(r"^ +", "", packages, flags=re.M))
        return on_host(site, f"python3 -B {SUPPORT}/debs.py <packages\n" + FUNCTIONS + script)
    return run


@pytest.mark.once
def test_apt_installs_upgrades_holds_and_removes(offering):
    offering(SAMPLE, """
    applies 0 'package { "sample": }' --noop
    has
    settles 'package { "sample": ensure => ">=1.0 <2", mark => hold }'
    has 'sample hi 1.5'
    applies 0 'package { "sample:all": ensure => ["1.0", "1.5"]; "any-sample": allow_virtual => true; "Sample": }'
    echo edited >/etc/made-up/sample.all
    apt-mark auto sample
    settles 'package { "sample": ensure => latest, mark => none, install_options => ["--no-install-recommends"] }'
    has 'sample ii 2.0'
    is "$(cat /etc/made-up/sample.all) $(apt-mark showmanual sample)" 'edited sample'
    settles 'package { "sample": ensure => "1.0", configfiles => replace }'
    is "$(cat /opt/sample/all /etc/made-up/sample.all | xargs)" '1.0 1.0'
    settles 'package { "sample": ensure => absent }'
    has 'sample rc 1.0'
    settles 'package { "sample": ensure => purged }'
    fails test -e /etc/made-up/sample.all
    """)


def test_a_file_is_installed_only_if_it_is_what_is_declared(offering):
    offering(SAMPLE + "\n" + PINNED, """
    settles 'package { "sample": provider => dpkg, source => "/repository/sample_1.0.deb" }'
    applies 4 'package { "other": provider => dpkg, source => "/repository/sample_1.5.deb";
                         "sample": ensure => "2.0", source => "/repository/sample_1.5.deb" }'
    says "holds sample:all 1.5, so 'other' is not installed"
    says "so 'sample' is not installed at '2.0'"
    has 'sample ii 1.0'
    cp /repository/sample_1.5.deb new.deb
    put sample_2.0
    applies 2 'package { "sample": source => "new.deb", ensure => latest } -> exec { "/bin/rm new.deb": }'
    settles 'package { default: provider => dpkg; "left": source => "/repository/left_1.deb";
                       "right": source => "/repository/right_1.deb"; "sample": ensure => purged }'
    has 'left ii 1' 'right ii 1'
    """)


@pytest.mark.parametrize("code, cause", [
    ("'a': provider => pacman", "not supported"), ("'lib*':", "cannot hold"), ("'bash-':", "end with"),
    ("'?installed':", "cannot hold"), ("'~nfoo':", "cannot hold"), ("'desktop^':", "cannot hold"),
    ("'a:linux-any':", "one architecture"), ("'a:i386+':", "one architecture"), ("'a:':", "one architecture"),
    ("'a': ensure => absent, mark => hold", "'mark'"), ("'a': ensure => ['1', '']", "'ensure' must be"),
])
def test_what_apt_would_misread_is_refused(site, code, cause):
    assert cause in site.apply_code(f"package {{ {code} }}", "--noop", status=1).stderr


def test_a_pattern_that_is_to_be_absent_is_only_checked(offering):
    offering("driver-a 1", """
    put driver-a_1
    applies 4 'package { ["driver-*", "other-*"]: ensure => absent }'
    failed 'driver-*'
    says 'name these packages instead: driver-a'
    has 'driver-a ii 1'
    """)


def test_a_name_is_never_a_pattern_or_an_action(offering):
    offering("demo3.1-server 1\n libdemo301 1\n libdemo301 2\n tool 1\n g++ 1\n kept 1\n kept 2", """
    put libdemo301_1 kept_1
    applies 4 'package { "demo3.1": ; "tool+": ; "g+": ensure => latest; "demo3.": ensure => ">=1";
                         "tool": ensure => "1+"; "kept": ensure => "2-"; "libdemo3.1": ensure => purged }'
    failed demo3. demo3.1 g+ kept tool tool+
    says 'Unable to locate package demo3.1'
    has 'kept ii 1' 'libdemo301 ii 1'
    settles 'package { "g++": mark => hold }'
    settles 'package { "tool": ; "g++": ensure => absent, mark => none }'
    has 'g++ rc 1' 'kept ii 1' 'libdemo301 ii 1' 'tool ii 1'
    """)


UNFINISHED = {
    "iHR": "with cut-sample-preinst put sample_1.5",
    "iU ": "dpkg --unpack /repository/sample_1.5.deb",
    "iF ": "with cut-sample-postinst put sample_1.5",
    "rH ": "put sample_1.5; with fail-sample-postrm dpkg -r sample",
    "iW ": "put watcher_1; dpkg --no-triggers -i /repository/sample_1.5.deb",
    "it ": "put sample_1.5; dpkg-trigger --no-await --by-package nobody poke",
}


@pytest.mark.once
@pytest.mark.parametrize("state", UNFINISHED)
def test_a_package_in_any_state_is_finished_or_removed(offering, state):
    offering("sample 1.5; triggers: interest poke\n sample 2.0\n watcher 1; triggers: interest /opt/sample", f"""
    spoil() {{ {UNFINISHED[state]}; is "$(dpkg-query -W -f '${{db:Status-Abbrev}}' sample)" '{state}'; }}
    spoil
    settles "package {{ 'sample': ensure => '1.*' }} ~> $subscriber"
    is "$(dpkg-query -W -f '${{Status}} ${{Version}}' sample) $(cat /opt/sample/all)" 'install ok installed 1.5 1.5'
    test -e /run/refreshed
    spoil
    settles 'package {{ "sample": ensure => absent }}'
    fails test -e /opt/sample/all
    """)


@pytest.mark.once
def test_finishing_keeps_the_version_unless_only_apt_can_help(offering):
    offering(SAMPLE + "\n app 1; Depends: sample\n bad 1; postinst: false\n bad 2\n gone 1", """
    with cut-sample-postinst put sample_1.0
    settles 'package { "sample": }'
    has 'sample ii 1.0'
    dpkg --purge sample
    fails put app_1
    settles 'package { "app": }'
    fails put bad_1
    hold bad
    applies 4 'package { "bad": }'
    says 'post-installation script'
    settles 'package { "bad": mark => none }'
    has 'app ii 1' 'bad ii 2' 'sample ii 2.0'

    # apt-get cannot deal with a broken package that it has no archive of.
    put gone_1
    with cut-gone-preinst put gone_1
    : >/repository/Packages
    apt-get -qq update
    applies 4 'package { "gone": }'
    settles 'package { "gone": ensure => purged }'
    has 'app ii 1' 'bad ii 2' 'sample ii 2.0'
    """)


@pytest.mark.once
@pytest.mark.parametrize("cut", ["base-preinst", "lib-preinst", "app-preinst", "lib-postinst"])
def test_an_installation_is_finished_wherever_it_was_cut_off(offering, cut):
    offering("base 1\n lib 1; Depends: base\n app 1; Depends: lib\n other 1", f"""
    with cut-{cut} put lib_1 base_1 app_1
    applies 2 'package {{ "other": ; "app": }}'
    has 'app ii 1' 'base ii 1' 'lib ii 1' 'other ii 1'
    """)


def test_a_change_that_is_only_in_the_journal_of_dpkg_is_seen(offering):
    offering(SAMPLE, """
    put sample_1.0
    touch /run/cut-sample-prerm
    applies 2 'package { "other": ensure => absent }
        -> exec { "/usr/bin/dpkg -r sample; /bin/rm /run/cut-sample-prerm": provider => shell }
        -> package { "sample": ensure => "1.0" }'
    says 'Recovering the database of an interrupted dpkg'
    has 'sample ii 1.0'
    """)


@pytest.mark.once
def test_architectures(offering):
    offering("""lib:native 1; Multi-Arch: same
                lib:i386 1; Multi-Arch: same
                game:i386 1
                game:i386 2
                data 1""", """
    put lib_i386_1
    applies 0 'package { "lib": ensure => absent; "lib:i386": ; "lib:any": }'
    settles "package { 'lib': mark => hold; 'game': ensure => '1'; 'data:$native': }"
    has 'data ii 1' 'game:i386 ii 1' 'lib hi 1' 'lib:i386 ii 1'
    applies 0 'package { "lib:native": ; "data:native": ; "data:all": ; "data:i386": ensure => absent }'
    settles 'package { "game": ensure => latest; "lib": ensure => purged, mark => none }'
    has 'data ii 1' 'game:i386 ii 2' 'lib:i386 ii 1'
    put lib_native_1
    settles 'package { "lib:any": ensure => purged; "game": ensure => purged }'
    has 'data ii 1'
    : >/var/lib/dpkg/status
    put lib_native_1
    applies 0 'package { "lib": }'
    """)


@pytest.mark.once
def test_virtual_names(offering):
    offering("""imaging8 8.1; Provides: imaging (= 1)
                imaging8 8.2; Provides: imaging (= 2)
                mail-a 1; Provides: mail, editor
                mail-b 1; Provides: mail
                editor 1""", """
    with cut-imaging8-preinst put imaging8_8.1
    settles 'package { "imaging": ensure => "1" }'
    has 'imaging8 ii 8.1'
    settles 'package { "imaging": ensure => latest, mark => hold }'
    applies 0 'package { "imaging": ensure => ">=2 <3", allow_virtual => false }'
    applies 4 'package { "mail": ; "imaging": ensure => "<2" }'
    says 'virtual package provided by'
    says "'imaging8' is on hold"
    put mail-a_1 mail-b_1
    applies 0 "package { 'mail': ; 'editor': allow_virtual => true; 'imaging': ensure => absent } ~> $subscriber"
    settles 'package { "editor": ; "mail": ensure => purged, allow_virtual => true }'
    has 'editor ii 1' 'imaging8 hi 8.2'
    fails test -e /run/refreshed
    """)


@pytest.mark.once
def test_versions_patterns_and_ranges(offering):
    offering("\n".join(f"app {version}" for version in ["1.2-1", "1.2-10", "1.2-11", "1.3~rc1-1", "1:0.9+"]), """
    printf '%s\\n' 'Package: app' 'Pin: version 1.2-11' 'Pin-Priority: -1' >/etc/apt/preferences
    settles 'package { "app": ensure => "1.2-*" }'
    has 'app ii 1.2-10'
    applies 0 "package { 'app': ensure => '1.2*'; 'app:all': ensure => '0:1.2-10'; 'app:any': ensure => '1.?-1[0-9]' }
               ~> $subscriber"
    settles 'package { "app": ensure => ">1.2-11 <1.3" }'
    has 'app ii 1.3~rc1-1'
    applies 4 'package { "app": ensure => "0.9*"; "app:all": ensure => ">=1 2"; "app:any": ensure => "7" }'
    says "no version of 'app' that fits '0.9*'; it has 1:0.9+, 1.3~rc1-1"
    says 'is not a range'
    says "Version '7' for 'app' was not found"
    settles 'package { "app": ensure => ["1:0.9+", "1.2-1"] }'
    has 'app ii 1:0.9+'
    """)


@pytest.mark.once
def test_latest_goes_by_the_options_and_by_the_lists_of_its_turn(offering):
    offering(SAMPLE, """
    printf '%s\\n' 'Package: sample' 'Pin: version 1.5' 'Pin-Priority: 900' >/run/preferences
    settles 'package { "sample": ensure => latest,
                       install_options => ["-o", "Dir::Etc::Preferences=/run/preferences"] }'
    cp /run/preferences /etc/apt/preferences
    applies 2 'package { "sample": ensure => latest } -> file { "/etc/apt/preferences": ensure => absent }'
    has 'sample ii 1.5'
    """)


@pytest.mark.once
def test_the_hold_of_an_operator_stands(offering):
    offering(SAMPLE + "\n app 1; Depends: sample (>= 2)\n rival 1; Conflicts: sample\n unwanted 1", """
    put sample_1.0
    apt-mark hold sample unwanted
    applies 0 'package { "sample": ; "sample:all": ensure => "1.0" }'
    applies 4 'package { "sample": ensure => latest; "sample:all": ensure => "1.5"; "sample:any": ensure => absent;
        "sample:native": ensure => latest, provider => dpkg, source => "/repository/sample_2.0.deb";
        "app": ; "rival": ; "unwanted": }'
    failed app rival sample sample:all sample:any sample:native unwanted
    says "'sample' is on hold at 1.0, so it is not made '2.0'"
    is "$(apt-mark showhold | xargs) $(cat /opt/*/all)" 'sample unwanted 1.0'

    with fail-sample-preinst applies 4 'package { "sample": ensure => "1.5", mark => hold }'
    failed sample
    is "$(apt-mark showhold | xargs)" 'sample unwanted'
    settles 'package { "sample": ensure => "1.5", mark => hold }'
    settles 'package { "sample": ensure => latest, install_options => "--allow-change-held-packages" }'
    is "$(apt-mark showhold | xargs) $(cat /opt/*/all)" 'sample unwanted 2.0'
    """)


@pytest.mark.parametrize("file, attributes, result", [
    ("/var/lib/dpkg/lock-frontend", "ensure => latest", "ii 2.0"),
    ("/var/lib/dpkg/lock", "mark => hold", "hi 1.0"),
    ("/var/cache/apt/archives/lock", "ensure => absent, provider => dpkg", "rc 1.0"),
])
def test_a_step_waits_for_the_lock(offering, file, attributes, result):
    offering(SAMPLE, f"""
    put sample_1.0
    lock {file}
    applies 2 'package {{ "sample": {attributes} }}' &
    run=$!
    await says "Waiting up to 300 s, because process $holder (python3) holds {file}"
    unlock
    wait $run
    has 'sample {result}'
    """)


@pytest.mark.once
def test_the_wait_for_the_lock_ends_at_its_limit_or_at_a_signal(offering):
    offering(SAMPLE + "\n other 1", """
    lock /var/lib/dpkg/lock-frontend
    applies 0 'package { "sample": ensure => absent }'
    env --default-signal "$AGENT" apply --config agent.conf -e 'package { ["sample", "other"]: }' >output 2>&1 &
    run=$!
    await says Waiting
    kill $run
    fails wait $run
    says 'interrupted by SIGTERM'
    echo 'DPkg::Lock::Timeout "1";' >/etc/apt/apt.conf
    applies 4 'package { ["sample", "other"]: }'
    failed other sample
    says "gave up after 1 s, because process $holder"
    is "$(grep -c Waiting output)" 1
    has
    """)


@pytest.mark.once
def test_a_tool_that_loses_the_race_for_the_lock_is_run_again(offering):
    offering(SAMPLE, """
    mkdir bin
    cat >bin/apt-get <<'END'
#!/usr/bin/python3
import fcntl, os, subprocess, sys
lock = open("/var/lib/dpkg/lock-frontend", "w")
fcntl.lockf(lock, fcntl.LOCK_EX)
os.rename(sys.argv[0], sys.argv[0] + ".done")
sys.exit(subprocess.call(["/usr/bin/apt-get", *sys.argv[1:]]))
END
    chmod +x bin/apt-get
    PATH=$PWD/bin:$PATH applies 2 'package { "sample": }'
    test -e bin/apt-get.done
    has 'sample ii 2.0'
    """)


def test_unrelated_steps_share_one_transaction(offering):
    offering(PINNED + "\n new 1\n old:native 1\n stale 1\n stale 2\n last 1", """
    put old_native_1 stale_1
    settles 'class first { package { "left": ensure => "1", mark => hold; "old": ensure => absent; "new": } }
             include first
             package { "stale": ensure => latest; "right": ensure => "1" }'
    is "$(transactions)" 1
    has 'left hi 1' 'new ii 1' 'old rc 1' 'right ii 1' 'stale ii 2'
    settles 'package { "old": } -> package { "last": }'
    is "$(transactions)" 3
    """)


def package(title, **attributes):
    return {"package": {"title": title, **attributes}}


def test_the_written_order_of_a_yaml_class_is_no_relationship(site, offering):
    site.define("pinned", package("left", ensure="1"), package("right", ensure="1"), package("new"))
    site.define("related", package("one"), package("two", require="Package[one]"))
    offering(PINNED + "\n new 1\n one 1\n two 1", """
    agent apply --class pinned
    is "$(transactions)" 1
    agent apply --class related
    is "$(transactions)" 3
    has 'left ii 1' 'new ii 1' 'one ii 1' 'right ii 1' 'two ii 1'
    """)


@pytest.mark.once
@pytest.mark.parametrize("bad", [package("missing"), package("missing", ensure="latest"), package("needy")])
def test_a_failed_package_still_skips_the_rest_of_its_yaml_class(site, offering, bad):
    site.define("demo", package("left", ensure="1"), package("right", ensure="1"), bad, package("one"), package("two"))
    offering(PINNED + "\n needy 1; Depends: nothing\n one 1\n two 1", f"""
    fails agent apply --class demo >output 2>&1
    failed {bad["package"]["title"]}
    says '2 changed, 1 failed, 2 skipped'
    has 'left ii 1' 'right ii 1'
    """)


@pytest.mark.once
@pytest.mark.parametrize("bad", [["missing", "needy", "lost", "unknown"], ["refusing"], ["failing"]])
def test_a_bad_step_keeps_no_pinned_partners_apart(offering, bad):
    steps = "; ".join(f'"{name}": ensure => {"present" if name == "missing" else repr("1")}'
                      for name in ["left", *bad, "right", "good"])
    offering(PINNED + """
        good 1
        needy 1; Depends: nothing
        lost 1
        refusing 1; preinst: false
        failing 1; postinst: false""", f"""
    rm /repository/lost_1.deb
    applies 6 'package {{ {steps} }}'
    failed {" ".join(sorted(bad))}
    is "$(dpkg-query -W -f '${{db:Status-Abbrev}}${{Version}} ' good left right)" 'ii 1 ii 1 ii 1 '
    """)


@pytest.mark.once
def test_a_transaction_ends_as_the_sequence_would(offering):
    offering(PINNED + """
                old 1; postrm: [ $1 != purge ] || rm -f /run/data
                new 1; postinst: touch /run/data
                lib 1
                lib 2
                app 1; Depends: lib (>= 2)""", """
    put old_1 lib_1
    settles 'package { "left": ensure => "1"; "old": ensure => purged; "new": ; "right": ensure => "1" }'
    test -e /run/data
    applies 6 'package { "lib": mark => hold; "app": }'
    failed app
    settles 'package { "lib": mark => none; "app": }'
    has 'app ii 1' 'left ii 1' 'lib ii 2' 'new ii 1' 'right ii 1'
    """)


@pytest.mark.once
def test_each_step_keeps_its_own_options_and_answers(offering):
    asks = "postinst: echo GET shared/{0} | debconf-communicate >/run/{0}"
    offering(f"""a 1; Recommends: a-extra; {asks.format("a")}
                 b 1; Recommends: b-extra
                 c 1; {asks.format("c")}
                 a-extra 1
                 b-extra 1""", """
    for name in a c; do echo "$name shared/$name string for-$name" >/run/answers-$name; done
    applies 2 'package { "b": install_options => "--no-install-recommends";
        "a": responsefile => "/run/answers-a"; "c": responsefile => "/run/answers-c" }'
    has 'a ii 1' 'a-extra ii 1' 'b ii 1' 'c ii 1'
    is "$(transactions) $(cat /run/a /run/c | xargs)" '2 0 for-a 0 for-c'
    """)


@pytest.mark.once
def test_each_step_keeps_its_own_sandbox(site, offering):
    for name, sandbox in [("a", "standard"), ("b", "standard"), ("c", "no-network")]:
        site.define(name, {"package": {"title": name}}, sandbox=sandbox)
    opens_socket = "postinst: if python3 -c 'import socket;socket.socket()';then echo {0} >>/run/opened;fi"
    offering("\n".join(f"{name} 1; {opens_socket.format(name)}" for name in "abc"), """
    agent apply --class a --class b --class c
    has 'a ii 1' 'b ii 1' 'c ii 1'
    is "$(transactions) $(sort /run/opened | xargs)" '2 a b'
    """)


@pytest.mark.once
def test_a_package_that_a_later_step_removes_fails_the_run(offering):
    offering("lib 1\n app 1; Depends: lib", """
    applies 6 'package { "app": } -> package { "lib": ensure => absent }'
    failed app
    says 'at the end of the run'
    applies 6 'package { "app": ; "lib": ensure => absent }'
    failed app
    """)


@pytest.mark.once
@pytest.mark.parametrize("partner", ["", '"new":'])
def test_a_package_that_changed_refreshes_although_apt_failed_over_another(offering, partner):
    offering(SAMPLE + "\n other 1\n new 1", f"""
    put sample_1.0
    touch /run/fail-other-postinst
    fails put other_1
    code='package {{ "sample": ensure => "2.0"; {partner} }} Package["sample"] ~> '$subscriber
    applies 4 "$code"
    is "$(cat /opt/sample/all)" 2.0
    applies 2 "$code"
    rm /run/refreshed
    applies 0 "$code"
    """)


@pytest.mark.once
def test_yaml_classes_share_a_transaction_and_fail_apart(site, offering):
    site.define("first", package("new"))
    site.define("pinned", package("left", ensure="1"), package("right", ensure="1"))
    site.define("faulty", package("missing"), package("skipped"))
    offering(PINNED + "\n new 1\n skipped 1", """
    fails agent apply --class first --class faulty --class pinned >output 2>&1
    says '3 changed, 1 failed, 1 skipped'
    is "$(transactions)" 1
    has 'left ii 1' 'new ii 1' 'right ii 1'
    agent profile --limit 100 >output
    says 'transaction of '
    says '(shared work)'
    """)


@pytest.mark.once
def test_a_skipped_step_of_a_yaml_class_leaves_holds_alone(site, offering):
    site.define("demo", package("missing"), package("sample", ensure="latest", mark="none"),
                package("held", mark="none"), package("free", mark="hold"))
    offering(SAMPLE + "\n held 1\n free 1", """
    put sample_1.0 held_1 free_1
    hold sample held
    fails agent apply --class demo
    has 'free ii 1' 'held hi 1' 'sample hi 1.0'
    """)


@pytest.mark.once
def test_a_yaml_class_removes_nothing_after_a_failed_installation(site, offering):
    site.define("demo", package("left", ensure="1"), package("old", ensure="absent"), package("right", ensure="1"))
    offering(PINNED + "\n old 1", """
    put old_1
    with fail-left-postinst agent apply --class demo
    test -e /opt/old/all
    dpkg --purge left right
    agent apply --class demo
    has 'left ii 1' 'old rc 1' 'right ii 1'
    """)


@pytest.mark.once
def test_a_step_that_only_its_neighbour_makes_possible_fails_nothing(offering):
    offering("mail-a 1; Provides: mail\n mail-b 1; Provides: mail", """
    settles 'package { "mail-a": ; "mail": ensure => ">=1" }'
    has 'mail-a ii 1'
    """)


@pytest.mark.once
def test_a_repair_goes_by_the_options(offering):
    offering("app 1; Depends: lib\n lib 1; Recommends: extra\n extra 1", """
    fails put app_1
    settles 'package { "app": install_options => ["--no-install-recommends", "--reinstall"] }'
    has 'app ii 1' 'lib ii 1'
    """)


@pytest.mark.once
def test_reading_back_waits_for_the_upgrade_that_another_program_is_making(offering):
    offering("app 1\n app 2; postinst: touch /run/begun && sh /run/pause", """
    put app_1
    echo "until grep -q 'Waiting\\|Steps:' $PWD/output; do sleep 0.05; done" >/run/pause
    applies 2 'package { "app": } -> exec { "upgrade": provider => shell,
        command => "dpkg -i /repository/app_2.deb >/dev/null 2>&1 & until test -e /run/begun; do sleep 0.05; done" }'
    has 'app ii 2'
    """)


@pytest.mark.once
def test_a_stand_in_for_dpkg_query_may_give_only_the_first_fields(offering):
    offering(SAMPLE, """
    mkdir bin
    printf '#!/bin/sh\\necho install ok installed sample all 1.0 any-sample\\n' >bin/dpkg-query
    chmod +x bin/dpkg-query
    PATH=$PWD/bin:$PATH applies 0 'package { "sample": ensure => "1.0"; "any-sample": allow_virtual => true }'
    """)


@pytest.mark.once
def test_an_interrupt_lets_the_steps_of_a_transaction_end(offering):
    offering("one 1; postinst: kill $(cat /run/agent.pid)\n two 1", """
    fails sh -c 'echo $$ >/run/agent.pid; exec env --default-signal "$@"' - "$AGENT" apply --config agent.conf \\
        -e 'package { ["one", "two"]: } notify { "later": }' >output 2>&1
    says '2 changed, 1 skipped'
    has 'one ii 1' 'two ii 1'
    """)


@pytest.mark.once
def test_random_hosts_end_as_declared(site, throwaway_host):
    seeds = 300 if os.environ.get("LONG_TESTS") else 8
    site.throwaway(f"PYTHONPATH={SUPPORT.parent} python3 -B -m support.package_hosts 0 {seeds} "
                   f'"$AGENT" apply --config {site.config}', timeout=3000)
