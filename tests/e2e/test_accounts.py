"""The user and group types, against the real shadow suite."""

import pytest

from support.applies import on_host


def test_a_user_is_created_changed_and_removed(site, throwaway_host):
    on_host(site, r"""
        code='user { "ada": uid => 4001, gid => 4002, groups => ["crew", "adm"], comment => "Ada É", managehome => true,
                shell => "/bin/sh", password => "\$6\$salt\$hash", password_max_age => 90, expiry => "2040-02-29" }
              group { "crew": system => true; "own": gid => 4002 }'
        applies 0 "$code" --noop
        says 'User[ada]/ensure: would be created'
        fails getent passwd ada
        settles "$code"
        is "$(getent passwd ada)" 'ada:x:4001:4002:Ada É:/home/ada:/bin/sh'
        is "$(getent shadow ada | cut -d: -f2,5,8)" '$6$salt$hash:90:25626'
        is "$(id -Gn ada)" 'own adm crew'
        test -d /home/ada

        applies 0 'user { "ada": groups => "crew", gid => ["users", "own"] }'
        code='user { "ada": groups => ["users"], membership => inclusive, gid => "crew", password => "\$6\$other\$hash",
                expiry => absent, password_max_age => -1, shell => "/bin/bash", comment => "" }'
        applies 2 "$code"
        says "shell changed '/bin/sh' to '/bin/bash'"
        fails says '$hash'
        applies 0 "$code"
        is "$(getent shadow ada | cut -d: -f2,5,8)" '$6$other$hash::'
        is "$(id -Gn ada)" 'crew users'

        applies 4 'user { "ada": shell => "/no/shell" }'
        applies 4 'user { "ada": groups => "no-such-group" }'
        says 'does not exist'
        settles 'user { "ada": ensure => absent, managehome => true }'
        fails getent passwd ada
        fails test -d /home/ada
        """)


def test_a_group_is_created_changed_and_removed(site, throwaway_host):
    site.configure(puppet_version="7")
    on_host(site, """
        settles 'group { "crew": members => ["daemon"] }'
        settles 'group { "crew": gid => "4100", members => "bin" }'
        is "$(getent group crew)" crew:x:4100:bin,daemon
        settles 'group { "crew": members => [], auth_membership => true }'
        applies 4 'group { "twin": gid => 4100 }'
        settles 'group { "twin": gid => 4100, allowdupe => true } user { "twin": ensure => present }'
        is "$(id -g twin)" 4100
        settles 'user { "twin": ensure => absent } -> group { "crew": ensure => absent }'
        fails getent group crew
        """)


def test_a_step_that_failed_halfway_still_owes_its_refresh(site, throwaway_host):
    on_host(site, """
        handler='~> exec { "/bin/touch /run/refreshed": refreshonly => true }'
        applies 4 "user { 'games': comment => 'new', groups => 'no-such-group' } $handler"
        settles "user { 'games': comment => 'new' } $handler"
        test -e /run/refreshed
        """)


def test_later_steps_see_a_new_account(site, throwaway_host):
    on_host(site, """
        applies 2 'exec { "/usr/bin/id -un >/tmp/who": user => "ada" }
                   file { "/tmp/hers": ensure => file, owner => "ada" }
                   user { "ada": ensure => present }'
        is "$(cat /tmp/who) $(stat -c %U /tmp/hers)" 'ada ada'
        """)


@pytest.mark.parametrize("code, cause", [
    ("user { '-o': }", "start with '-'"), ('user { "a": password => "x\\nroot:y" }', "one line"),
    ("user { 'a': groups => 'b,c' }", "cannot hold ','"), ("user { 'a': expiry => '2041-02-29' }", "YYYY-MM-DD"),
    ("user { 'a': purge_ssh_keys => 'b' }", "takes true"), ("user { 'a': roles => 'b' }", "not supported"),
    ("group { 'a': gid => -1 }", "from 0"), ("group { 'a': provider => 'ldap' }", "not supported"),
])
def test_what_can_never_work_is_refused(site, code, cause):
    assert cause in site.apply_code(code, "--noop", status=1).stderr
