"""Types' hooks, and providers for the built-in types, get the same calls in the same order as from Puppet."""

import shutil

import pytest
from support.hooks import add_hooks, calls
from support.ruby import module

pytestmark = pytest.mark.once

GROUPS = """
    Puppet::Type.type(:group).provide(:told, parent: :groupadd) do
      def addcmd; File.write('@OUT@/calls', "add the group #{name}\n", mode: 'a'); super; end
    end"""
# The state that the manifest finds, so that one run both creates and changes.
BEFORE = """
    cd out
    printf 1 | tee old.package stale.package gone.package >/dev/null
    touch busy.up idle.up idle.on
    groupadd -g 4100 elders
    cat >gem <<'END'
#!/bin/sh
case $1 in
--version) echo 3.3.0 ;;
list) case $* in *rack*) ;; *) echo 'rake (13.0.1, default: 12.3.3)' ;; esac ;;
*) echo "gem $*" >>@OUT@/calls ;;
esac
END
    chmod +x gem
    cd ..
    """
CODE = """
    ahead { 'tardy': }
    exec { '/bin/echo b a >@OUT@/words': } -> tree { '@OUT@/tree': owner => root } ~> mark { 'told': ensure => present }
    file { '@OUT@/a.txt': ensure => file, notify => Mark['told'] }
    census { 'all': }
    mark { 'last': ensure => present }

    package { default: provider => shelf;
      'new': install_options => ['-v', { '--at' => 'once' }], shelf => low;
      'old': ensure => '2'; 'stale': ensure => latest; 'gone': ensure => absent; 'never': ensure => absent }
    package { 'bash': provider => careful; 'no-such-package': provider => careful, ensure => '1.0' }
    package { default: provider => own_gem;
      'rake': ensure => '>= 13'; 'rack': ensure => '2.2', install_options => '-N' }

    service { default: provider => flag, subscribe => Package['new'];
      'fresh': ensure => running, enable => true; 'busy': ensure => running;
      'idle': ensure => stopped, enable => false }
    exec { default: provider => bash, cwd => '@OUT@';
      'echo {a,b}$X >>calls; exit 3': returns => [3], environment => 'X=1', onlyif => '[[ -e calls ]]';
      'echo unless >>calls': unless => '[[ 1 ]]';
      'echo refreshed >>calls': refreshonly => true, subscribe => Service['fresh'];
      'echo try >>calls; false': tries => 2 }

    group { 'crew': gid => 4200; 'elders': ensure => absent }

    schedule { 'past': period => never; 'all day': range => '0 - 0', weekday => [0, '1', 'Tues', wed, thu, 5, 6] }
    mark { 'unscheduled': ensure => present, schedule => past; 'scheduled': ensure => present, schedule => 'all day' }
    """
AFTER = '{ echo "status $status"; grep -E "^(crew|elders):" /etc/group || true; } >>out/calls'


def outcome(site, throwaway, command):
    run = f"\n{command} --detailed-exitcodes --modulepath modules site.pp >output 2>&1 && status=0 || status=$?\n"
    throwaway(site.expand(BEFORE + run + AFTER))
    seen = calls(site)
    files = {str(path.relative_to(site.out)): path.is_file() and path.read_text() for path in site.out.rglob("*")}
    shutil.rmtree(site.out)
    site.out.mkdir()
    return seen, {**files, "calls": None}, (site.root / "output").read_text()


def test_the_same_calls(site, throwaway):
    add_hooks(site)
    module(site, {"lib/puppet/provider/group/told.rb": GROUPS})
    site.write("site.pp", CODE)
    theirs, ours = (outcome(site, throwaway, command) for command in ("puppet apply", "agent apply"))
    assert ours[0] == theirs[0], f"{ours[2]}\n{theirs[2]}"
    assert ours[1] == theirs[1]
    assert {"add the group crew", "after all marks", "refresh census", "status 6"} <= set(ours[0]), theirs[2]
