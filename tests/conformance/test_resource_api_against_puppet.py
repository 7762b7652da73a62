"""Providers of the Resource API get the same calls, in the same order, as from Puppet and its gem."""

import json
import shutil
from pathlib import Path

import pytest
from support.resource_api import add_types

GEM = Path("/usr/lib/ruby/vendor_ruby/puppet/resource_api.rb")
pytestmark = [pytest.mark.once, pytest.mark.skipif(
    not GEM.exists(), reason="Puppet needs ruby-puppet-resource-api, which Debian 11 does not have")]

FIRST = """
    exec { 'told': command => '/bin/sh -c "echo [1] >>@OUT@/calls"', refreshonly => true }
    memo {
      'a': text => 'one', beside => ['c', 'b'], labels => ['x'], shelf => 'top';
      'b': text => 'two', pinned => true, size => 3, secret => Sensitive('hunter2hunter2'), shelf => 'top';
      'c': text => '', labels => ['y', 'x'];
      'never': ensure => absent;
    }
    shared_gem { 'rake@a': version => '1'; 'rake@b': ; 'json': manager => 'b' }
    alias_name { 'WWW': target => 'Web'; 'mail': host => 'MX', target => 'post', via => 'hosts' }
    quota { 'disk': least => 5, unit => 'GB' }
    chore { 'sweep': until => '@OUT@/swept' }
    """
SECOND = """
    memo {
      'a': text => 'one', pinned => true, labels => [];
      'b': text => 'two', pinned => false, secret => Sensitive('hunter3hunter3');
      'c': ensure => absent;
      'full': text => 'too much';
      'after the full one': text => 'skipped', beside => 'full';
      'without its text': ;
      'held': text => 'back', noop => true;
    }
    shared_gem { 'rake@a': version => '2'; 'json@b': }
    alias_name { 'www': target => 'WEB'; 'mx': target => 'Other' }
    quota { 'disk': least => 4, unit => 'GB'; 'huge': least => 101 }
    resources { 'shared_gem': purge => true }
    """
SCRIPT = """
    number=0
    for options in "$@"; do
        number=$((number + 1))
        $APPLY --detailed-exitcodes $options >>out/log 2>&1 && status=0 || status=$?
        echo "[$number, $status]" >>out/calls
    done
    """


def outcome(site, throwaway, command, runs):
    throwaway(f"APPLY='{command}'\nset -- {' '.join(map(repr, runs))}\n" + site.expand(SCRIPT))
    calls = [json.loads(line) for line in (site.out / "calls").read_text().splitlines()]
    stores = {path.name: json.loads(path.read_text()) for path in site.out.glob("*.json")}
    log = (site.out / "log").read_text()
    shutil.rmtree(site.out)
    site.out.mkdir()
    return calls, stores, log


def compare(site, throwaway, *runs):
    add_types(site)
    calls, stores, log = outcome(site, throwaway, "agent apply", runs)
    *expected, puppet_log = outcome(site, throwaway, f"puppet apply --color false --modulepath {site.modules}", runs)
    assert [calls, stores] == expected, log + puppet_log
    assert "hunter" not in log
    return [call[1] for call in calls if isinstance(call[0], int) and len(call) == 2]


def test_creating_changing_failing_and_purging(site, throwaway):
    site.write("first.pp", FIRST)
    site.write("second.pp", SECOND)
    assert compare(site, throwaway, "--noop first.pp", "first.pp", "first.pp", "second.pp") == [0, 2, 0, 6]


@pytest.mark.skipif(GEM.exists() and "custom_generate" not in GEM.read_text(),
                    reason="custom_generate came with the gem's release 1.9")
def test_generating(site, throwaway):
    site.write("first.pp", FIRST)
    site.write("second.pp", "memo { 'b': text => 'changed' } binder { 'top': }")
    assert compare(site, throwaway, "first.pp", "second.pp") == [2, 2]
