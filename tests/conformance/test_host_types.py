"""Puppet and the agent apply the same manifests to like hosts, and must make the same state-changing calls."""

import re
import shutil

import pytest

from support.puppet import RELEASE

pytestmark = [pytest.mark.once, pytest.mark.skipif(not shutil.which("puppet"), reason="needs Puppet")]

MANIFEST = """
    group { 'crew': gid => 4100; 'staff': gid => 4101; 'floppy': ensure => absent, attributes => ['a=b'];
            'ada': system => true }
    user {
      'ada': uid => 4001, groups => ['crew', 'adm'], comment => 'Ada', shell => '/bin/sh', home => '/srv/ada',
             password => '!!', password_max_age => -1, password_min_age => 2, expiry => '2040-01-01';
      'games': gid => 'crew', groups => 'adm', shell => '/bin/sh', password_warn_days => 3, password => '!';
      'news': ensure => absent;
      'undeclared': ;
      'elsewhere': ensure => present, uid => 4002, gid => 'crew', salt => 'ab', iterations => 10, roles => ['r'],
                   role_membership => inclusive, attributes => ['a=b'], loginclass => 'c', project => 'p';
      'only elsewhere': salt => 'ab', name => 'salted';
    }
    cron {
      'new': command => '/bin/new', minute => ['05', 10], month => 'feb', environment => 'A=1';
      'old': hour => 3;
    }
    mount { '/mnt': ensure => mounted, device => none, fstype => tmpfs, atboot => yes }
    notify { 'event': message => ['one', 'two'] }
    Service { provider => systemd }
    service {
      'off-a': ensure => running, enable => true, subscribe => Notify['event'];
      'on-a': ensure => stopped, enable => false, flags => ['-a', '-b'], manifest => '/a';
      'on-b': enable => mask, subscribe => Notify['event'];
      'off-b': subscribe => Notify['event'], notify => Exec['after a needless refresh'];
    }
    exec {
      'guarded': command => '/bin/false', refreshonly => true, unless => '/bin/true', subscribe => Notify['event'];
      'after a guarded refresh': command => '/usr/bin/record guarded', refreshonly => true,
                                 subscribe => Exec['guarded'];
      'after a needless refresh': command => '/usr/bin/record needless', refreshonly => true;
      'runs, and is refreshed': command => '/usr/bin/record twice', subscribe => Notify['event'];
    }
"""

HOST = r"""
    printf '# Puppet Name: old\n1 2 * * * /bin/old\n' | crontab -
    echo systemd >/run/comm && mount --bind /run/comm /proc/1/comm
    : >/etc/fstab
    record() {
        printf '#!/bin/sh\n[ $# = 0 ] || echo "%s $*" >>/run/calls\n%s\n' "${1##*/}" "$2" >"$1"
        chmod +x "$1"
    }
    for tool in useradd usermod userdel groupadd groupmod groupdel chage chpasswd mount umount; do
        path=$(command -v $tool)
        install -D "$path" /real/$tool
        record "$path" "exec /real/$tool \"\$@\""
    done
    record /usr/bin/record ''
    record /usr/bin/systemctl 'case $1$3 in
        is-activeon*) echo active ;; is-active*) echo inactive; exit 3 ;;
        is-enabledstatic*) echo static ;; is-enabledon*) echo enabled ;; is-enabled*) echo disabled; exit 1 ;; esac'

    "$APPLIER" apply site.pp | grep -o 'Notice: .\?one.*' | tr -d '\033' | sed 's/\[0m//'
    grep -Ev '^systemctl (is-|show|cat|list-)' /run/calls
    dpkg --get-selections sed
    cat /etc/{passwd,shadow,group,fstab} <(crontab -l) | grep -v '^# HEADER'
"""


# What Puppet's versions disagree on.
BY_VERSION = """
    group { 'games': members => 'news' }
    package { 'sed': ensure => if versioncmp($puppetversion, '6') < 0 { held } else { present } }
    service { 'static-a': provider => systemd, enable => mask }
    exec { '/usr/bin/record ${EMPTY-unset}.': environment => 'EMPTY=' }
"""


def test_the_same_calls_and_files_as_puppet(site, throwaway):
    site.write("site.pp", MANIFEST + BY_VERSION)
    theirs, ours = (throwaway(HOST, env={"APPLIER": str(applier)}).stdout for applier in ("puppet", site.agent))
    assert "useradd" in theirs
    if RELEASE == "5.5":
        # It shows a password's hash on the command line, which the agent never does. /etc/shadow is compared.
        theirs, ours = (re.sub(r"^(chpasswd|usermod -p) .*\n| -p !!", "", text, flags=re.M) for text in (theirs, ours))
    assert ours.splitlines() == theirs.splitlines()
