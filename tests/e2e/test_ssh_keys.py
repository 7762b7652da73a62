"""ssh_authorized_key, sshkey and purge_ssh_keys. tests/conformance compares their usual uses with Puppet."""

import pytest

from support.applies import on_host

ANN = """
useradd -m ann
keys=/home/ann/.ssh/authorized_keys
key='ssh_authorized_key { "laptop": user => ann, type => rsa, key => "AAAAnew" }'
purge='user { "ann": purge_ssh_keys => true }'
as_ann() { setpriv --reuid ann --regid ann --clear-groups sh -c "cd /home/ann && $1"; }
"""


def with_ann(site, script):
    return on_host(site, ANN + site.expand(script))


def test_a_new_users_key_is_previewed_applied_watched_and_undone(site, throwaway_host):
    with_ann(site, r"""
        code="${key/ann/bob} user { 'bob': ensure => present, managehome => true, purge_ssh_keys => true }"
        applies 0 "$code" --noop
        says 'Ssh_authorized_key[laptop]/ensure'
        settles "$code"
        is "$(stat -c '%U %a' /home/bob/.ssh{,/authorized_keys})" $'bob 700\nbob 600'

        applies 0 "$key" --noop
        says '+ssh-rsa AAAAnew laptop'
        fails test -e /home/ann/.ssh
        applies 2 "$key"
        agent rollback
        fails test -e /home/ann/.ssh
        applies 2 "$key"
        agent drift
        : >$keys
        fails agent drift
        """)


def test_a_key_behind_a_byte_order_mark_is_no_success(site, throwaway_host):
    with_ann(site, r"""
        settles "$key"
        sed -i '1s/^/\xef\xbb\xbf/' $keys
        applies 4 "$key"
        says 'byte order mark'
        printf '\xef\xbb\xbfgit ssh-rsa AAAAa\n' >/srv/known
        applies 4 'sshkey { "git": type => rsa, key => "AAAAa", target => "/srv/known" }'
        says 'byte order mark'
        """)


def test_absent_options_are_none(site, throwaway_host):
    with_ann(site, r"""
        settles "${key/rsa,/rsa, options => no-pty,}"
        settles "${key/rsa,/rsa, options => absent,}"
        is "$(cat $keys)" 'ssh-rsa AAAAnew laptop'
        """)


def test_a_purge_finds_every_key_that_sshd_would_take(site, throwaway_host):
    with_ann(site, r"""
        useradd -m bob
        as_ann 'mkdir .ssh && touch .ssh/authorized_keys other'
        printf '%s\n' '# ssh-rsa AAAA kept' 'ssh-rsa AAAArogue laptop' 'ssh-rsa AAAAnew laptop' 'ssh-rsa AAAAa' \
            'ssh-rsa AAAAb' 'rsa-sha2-512 AAAAc newer' 'future AAAAd newest' 'ssh-rsa AAAAe bobs' \
            $'ssh-rsa AAAAf \e[2J' \
            'command="x ssh-rsa AAAAnew laptop" ssh-rsa AAAAg hidden' "ssh-rsa AAAAh $keys:unmanaged" \
            'ssh-rsa AAAAi twice' 'ssh-rsa AAAAj twice' 'no key' >$keys
        echo 'ssh-rsa AAAAk twice' >/home/ann/other
        settles "$key ssh_authorized_key { 'bobs': user => bob, type => rsa, key => 'AAAAe' }
                 user { 'ann': purge_ssh_keys => ['%h/.ssh/authorized_keys', '~/other'] }"
        is "$(cat $keys /home/ann/other)" $'# ssh-rsa AAAA kept\nssh-rsa AAAAnew laptop\nno key'

        seq -f 'ssh-rsa AAAA key-%g' 100000 >$keys
        settles "$purge"
        fails test -s $keys
        """)


@pytest.mark.parametrize("trap", [
    "ln -s /root/.ssh .ssh", "ln -s /etc/made .ssh", "ln -s /tmp .ssh",
    *(f"mkdir .ssh && ln -s {target} .ssh/authorized_keys"
      for target in ("/root/.ssh/authorized_keys", "/etc/made", "/none/../etc/made", "/dev/zero")),
    "mkdir .ssh && mkfifo .ssh/authorized_keys", "mkdir .ssh && truncate -s 5M .ssh/authorized_keys",
    "mkdir .ssh && mv roots .ssh/authorized_keys",
])
def test_what_a_user_puts_in_their_home_fails_only_their_own_keys(site, throwaway_host, trap):
    with_ann(site, f"""
        mkdir -p /root/.ssh
        echo 'ssh-rsa AAAAroot admin' | tee /root/.ssh/authorized_keys >/home/ann/roots
        as_ann '{trap}'
        applies 6 "$key $purge file {{ '/srv/other': content => a }}"
        is "$(cat /root/.ssh/authorized_keys)" 'ssh-rsa AAAAroot admin'
        is "$(find /etc/made /none /tmp/authorized_keys; find /root -maxdepth 2 -user ann)" ''
        is "$(grep -rls AAAAnew /home/ann)" ''
        """)


def test_a_folder_of_roots_needs_drop_privileges_off(site, throwaway_host):
    with_ann(site, r"""
        mkdir /srv/keys
        applies 4 "Ssh_authorized_key { target => '/srv/keys/ann' } $key"
        says 'drop_privileges => false'
        settles "Ssh_authorized_key { target => '/srv/keys/ann', drop_privileges => false } $key"
        is "$(stat -c '%U %a' /srv/keys/ann)" 'ann 600'
        as_ann 'mkdir .ssh'
        applies 4 "${key/user/drop_privileges => false, user}"
        fails test -e $keys
        """)


def test_host_keys_are_purged_but_for_managed_and_marked_ones(site, throwaway_host):
    on_host(site, r"""
        mkdir -p /etc/ssh
        code='sshkey { "kept": type => rsa, key => "AAAAa" } resources { "sshkey": purge => true }'
        for version in 5.5 7; do
            printf '%s\n' 'kept ssh-rsa AAAAa' 'old,alias future AAAAb' '@revoked * ssh-rsa AAAAc' \
                >/etc/ssh/ssh_known_hosts
            applies 2 "$code" --puppet-version $version
            applies 0 "$code" --puppet-version $version
            is "$(cat /etc/ssh/ssh_known_hosts)" $'kept ssh-rsa AAAAa\n@revoked * ssh-rsa AAAAc'
        done
        """)


def test_a_host_has_a_key_of_each_type_from_puppet_7_on(site):
    code = """Sshkey { target => '@OUT@/known', name => 'a' }
              sshkey { 'one': type => rsa, key => 'AAAAa'; 'two': type => ed25519, key => 'AAAAb' }"""
    assert "same entry" in site.apply_code(code, "--puppet-version", "5.5", status=1).stderr
    site.apply_code(code, "--puppet-version", "7", status=2)
    site.apply_code("sshkey { 'a@rsa': target => '@OUT@/known', ensure => absent }", "--puppet-version", "8", status=2)
    assert (site.out / "known").read_text() == "a ssh-ed25519 AAAAb\n"


@pytest.mark.parametrize("code, cause", [
    ("ssh_authorized_key { 'a': key => 'A' }", "'user' or 'target'"),
    ('ssh_authorized_key { "a\\nssh-rsa B": user => a }', "one line"),
    ("ssh_authorized_key { 'a': user => a, key => 'ssh-rsa A' }", "one word"),
    ("ssh_authorized_key { 'a': user => a, options => 'from=a' }", "NAME="),
    ("""ssh_authorized_key { 'a': user => a, options => 'a="b" ssh-rsa B "' }""", "NAME="),
    ('ssh_authorized_key { "a": user => a, options => "a=\\"\\n\\"" }', "one line"),
    ("ssh_authorized_key { '/a:unnamed-1': user => a, ensure => absent }", "not supported"),
    ("sshkey { 'a,b': type => rsa }", "one host's name"),
    ("sshkey { 'a': type => rsa, host_aliases => 'b c' }", "alias"),
    ('sshkey { "a": type => rsa, key => "A\\nb" }', "one line"),
    ("sshkey { 'a': ensure => absent }", "'type' is required"),
])
def test_what_sshd_would_misread_is_refused(site, code, cause):
    assert cause in site.apply_code(code, "--noop", "--puppet-version", "7", status=1).stderr
