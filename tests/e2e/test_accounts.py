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


def test_users_leave_a_group_before_it_goes(site, throwaway_host):
    on_host(site, """
        groupadd -g 4100 temps
        for name in named unnamed mover; do useradd -g temps $name; done
        useradd own
        settles 'group { ["temps", "own"]: ensure => absent; "heirs": gid => 4100 }
                 user { "named": ensure => absent, gid => temps; ["unnamed", "own"]: ensure => absent;
                        "mover": gid => users }'
        is "$(getent group temps own heirs) $(id -gn mover)" 'heirs:x:4100: users'

        usermod -g heirs mover
        applies 4 'group { "heirs": ensure => absent } -> notify { "between": withpath => false, noop => true }
                   -> user { "mover": ensure => absent }'
        says 'primary group'
        """)


def test_a_declared_group_outlives_the_user_of_its_name(site, throwaway_host):
    on_host(site, """
        useradd -u 4200 own
        settles 'group { "own": ensure => present } user { "own": ensure => absent, gid => own }'
        is "$(getent group own)" own:x:4200:
        """)


def test_what_belongs_to_a_user_goes_before_them(site, throwaway_host):
    on_host(site, """
        things='cron { "job": user => ada, command => "/bin/true" }
                ssh_authorized_key { "laptop": user => ada, type => rsa, key => "AAAAa" }'
        settles "user { 'ada': ensure => present, managehome => true } $things"
        settles "user { 'ada': ensure => absent } ${things//user =>/ensure => absent, user =>}"
        fails grep -e /bin/true -e laptop /var/spool/cron/crontabs/ada /home/ada/.ssh/authorized_keys
        """)


def test_members_may_be_made_after_their_group(site, throwaway_host):
    site.configure(puppet_version="8")
    on_host(site, """
        code='group { "crew": members => [kit, lee, max], auth_membership => true }
              user { "kit": ensure => present; "lee": gid => crew; "max": groups => crew }'
        applies 0 "$code" --noop
        applies 4 "$code" --tags group
        says "'kit' does not exist"
        settles "$code"
        is "$(getent group crew | cut -d: -f4)" kit,lee,max

        settles 'group { "late": members => pat } exec { "/usr/sbin/useradd pat": unless => "/usr/bin/id pat" }
                 user { "pat": ensure => present }'
        is "$(getent group late | cut -d: -f4)" pat

        sed -i '/^crew:/s/$/,ghost/' /etc/group
        settles 'group { "crew": members => daemon }'
        is "$(getent group crew | cut -d: -f4)" kit,lee,max,ghost,daemon

        for user in 'kit: ensure => absent' 'kit: groups => [], membership => inclusive' 'max: groups => crew'; do
            applies 4 "group { 'crew': members => kit, auth_membership => true } -> user { $user }"
            says "among the 'members'"
        done
        """)


def test_expiry_is_the_declared_day_in_every_time_zone(site, throwaway_host):
    on_host(site, """
        unset TZ
        for zone in Pacific/Kiritimati Etc/GMT+12; do
            ln -sf /usr/share/zoneinfo/$zone /etc/localtime
            settles 'User { expiry => "2036-01-20" } user { "plain": ; "system": system => true; "games": }'
            is "$(getent shadow plain system games | cut -d: -f8 | xargs)" '24125 24125 24125'
            userdel plain && userdel system && usermod -e '' games
        done
        useradd -D -e 2030-01-01
        settles 'user { "lasting": expiry => absent }'
        is "$(getent shadow lasting | cut -d: -f8)" ''
        """)


def test_a_tool_that_only_claims_success_fails_the_step(site, throwaway_host):
    on_host(site, """
        mkdir /srv/tools
        for tool in chpasswd groupadd crontab; do ln -s /bin/true /srv/tools/$tool; done
        for code in 'user { "games": password => "hash-of-a-secret" }' 'group { "crew": }' \\
            'cron { "job": command => x }'; do
            PATH=/srv/tools:$PATH applies 4 "$code"
            says 'not as declared'
            fails says hash-of-a-secret
        done
        """)


def test_a_password_settles_without_a_shadow_file(site, throwaway_host):
    on_host(site, """
        pwunconv
        settles 'user { "games": password => "hash-of-a-secret" }'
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
    ("user { 'a': purge_ssh_keys => 'b' }", "takes true"), ("user { 'a': role_membership => 'b' }", "one of"),
    ("group { 'a': gid => -1 }", "from 0"), ("group { 'a': provider => 'ldap' }", "not supported"),
])
def test_what_can_never_work_is_refused(site, code, cause):
    assert cause in site.apply_code(code, "--noop", status=1).stderr
