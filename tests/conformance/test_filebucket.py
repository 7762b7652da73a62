"""Backups and downloads beside real Puppet: both must leave the same files and the same buckets."""

import hashlib

import pytest

from support.applies import on_host
from support.puppet import RELEASE

MANIFEST = f"""
    filebucket {{ 'main': server => 'puppet.example.org'; 'own': path => '/srv/own' }}
    File {{ backup => main }}
    file {{ ['/srv/a/changed', '/srv/a/twin', '/srv/a/new']: content => 'new';
        '/srv/a/removed': ensure => absent, backup => own;
        '/srv/a/linked': ensure => link, target => 'changed', backup => puppet;
        '/srv/a/tree': ensure => absent, force => true;
        '/srv/a/purged': ensure => directory, recurse => true, purge => true;
        '/srv/a/private': mode => '0600';
        '/srv/a/beside': content => 'new', backup => '.old';
        '/srv/a/plain': content => 'new', backup => false;
        '/srv/a/default': content => 'new', backup => undef;
        '/srv/a/fetched': source => ['http://127.0.0.1:8700/none', 'http://127.0.0.1:8700/file'];
        '/srv/a/pinned': source => 'http://127.0.0.1:8700/file', checksum => sha224,
            checksum_value => '{hashlib.sha224(b"served").hexdigest()}' }}
"""
# Puppet 5.5 does not verify what it writes.
if RELEASE != "5.5":
    MANIFEST += f"file {{ '/srv/a/wrong': source => '/srv/www/file', checksum_value => '{'0' * 64}', backup => false }}"


@pytest.mark.once
def test_the_buckets_are_puppets(site, throwaway_host):
    site.write("site.pp", MANIFEST)
    on_host(site, r"""
        mkdir -p /srv/www && printf served >/srv/www/file
        python3 -m http.server -b 127.0.0.1 -d /srv/www 8700 2>/dev/null &
        until (: </dev/tcp/127.0.0.1/8700) 2>/dev/null; do sleep 0.02; done
        outcome() {
            rm -rf /srv/{a,own} /var/cache/puppet/clientbucket
            mkdir -p /srv/a/{tree/below,purged}
            for name in changed removed linked tree/below/x purged/y private beside plain default pinned wrong; do
                echo "$name" >"/srv/a/$name"
            done
            cp /srv/a/{changed,twin}
            "$@" apply --detailed-exitcodes --modulepath modules site.pp >&2 || echo "exit $?"
            find /srv/{a,own} /var/cache/puppet/clientbucket -type f -printf '%p %m ' -exec cat {} \; -printf '\n' |
                sort
        }
        outcome puppet >theirs
        outcome agent >ours
        diff theirs ours
        grep -q '^/srv/a/pinned 644 served' ours
        sum=$(basename "$(dirname "$(grep -rlx changed /var/cache/puppet/clientbucket)")")
        is "$(puppet filebucket --local get "$sum")" changed
        """)
