"""Puppet and the agent apply the same SSH keys twice, and must change, fail and leave the same."""

import difflib
import re
import shutil

import pytest

pytestmark = [pytest.mark.once, pytest.mark.skipif(not shutil.which("puppet"), reason="needs Puppet")]

# In a case, `%` stands for its user, whose home is /srv/% and has these files.
KEYS = """\
# Mine

ssh-rsa AAAAone %-one
no-pty,command="echo a, \\"b\\"" ssh-ed25519 AAAAtwo %-two words
ssh-rsa AAAAbare
"""
KNOWN_HOSTS = """\
# Known
%-one,alias,10.0.0.1 ssh-rsa AAAAone
%-two ssh-ed25519 AAAAtwo comment
"""


def key(name, attributes):
    return f"ssh_authorized_key {{ '%-{name}': user => '%', {attributes} }}"


def host(name, attributes):
    return f"sshkey {{ '%-{name}': target => '/srv/%/known', {attributes} }}"


def purge(value, more=""):
    return f"user {{ '%': purge_ssh_keys => {value}, {more} }}"


CASES = [
    key("new", "type => rsa, key => 'AAAAnew'"),
    key("new", "type => 'ecdsa-sha2-nistp256', key => 'AAAAnew', options => ['no-pty', 'from=\"a,b\"']"),
    key("new", "type => dsa, key => 'AAAAnew', options => 'restrict', target => '/srv/%/folder/keys'"),
    key("title", "name => '%-new é', type => ed25519, key => 'AAAAnew', target => '/srv/%/new'"),
    key("new", "type => rsa, key => 'AAAAnew', target => '/srv/%/link'"),
    key("new", "type => rsa, key => 'AAAAnew', noop => true"),
    key("one", "type => 'ssh-rsa', key => 'AAAAone'"), key("one", "key => 'AAAAother'"), key("one", "type => dsa"),
    key("one", "options => ['no-pty']"), key("two words", "key => 'AAAAtwo'"),
    key("two words", r"""options => ['no-pty', 'command="echo a, \"b\""']"""),
    key("one", "ensure => absent"), key("none", "ensure => absent"),
    key("none", "ensure => absent, target => '/srv/%/none/keys'"),
    "ssh_authorized_key { '%-one': target => '/srv/%/.ssh/authorized_keys', key => 'AAAAone' }",
    "ssh_authorized_key { '%-new': user => root, type => rsa, key => 'AAAAnew', target => '/srv/%/roots' }",
    purge("true"), purge("false"), purge("'true'", "home => '/srv/%'"), purge("true", "noop => true"),
    purge("['~/.ssh/authorized_keys', '/srv/%/none']"), purge("[]"),
    purge("true") + key("one", "key => 'AAAAone'") + key("new", "type => rsa, key => 'AAAAnew'"),
    host("new", "type => rsa, key => 'AAAAnew'"), host("new", "type => rsa, key => 'AAAAnew', host_aliases => [a, b]"),
    host("one", "type => rsa, key => 'AAAAone'"), host("one", "type => rsa, key => 'AAAAother'"),
    host("one", "type => rsa, host_aliases => 'a'"), host("one", "type => rsa, host_aliases => []"),
    host("one", "type => ed25519, key => 'AAAAother'"), host("two", "type => ed25519, key => 'AAAAtwo'"),
    host("one", "type => rsa, ensure => absent"), host("one", "type => dsa, ensure => absent"),
    host("one@ssh-rsa", "type => rsa, key => 'AAAAother'"),
    host("title", "name => '%-one', type => rsa, key => 'AAAAx'"),
    "sshkey { '%-new': target => '/srv/%/new', type => rsa, key => 'AAAAnew' }",
]
FAILURES = [
    key("new", "type => rsa, key => 'AAAAnew', target => '/srv/%/a/b/keys'"),
    key("new", "type => rsa, key => 'AAAAnew', target => '/srv/%-keys'"),
    key("new", "type => rsa, key => 'AAAAnew', target => '/srv/%/roots'"),
    "ssh_authorized_key { '%-new': user => 'no-%', type => rsa, key => 'AAAAnew', target => '/srv/%/new' }",
]

HOST = r"""
    cat passwd >>/etc/passwd
    cp -r homes/. /srv
    for home in /srv/case*; do
        ln -s .ssh/authorized_keys $home/link
        chown -hR ${home##*/}:users $home
        echo '# Only root writes this' >$home/roots
    done
    export LANG=C.UTF-8
    for turn in 1 2; do
        "$APPLIER" apply --color=false site.pp >$SIDE-$turn.log 2>&1 || :
    done
    find /srv -mindepth 1 -printf '%p %y %u %g %m\n' | sort
    grep -rv '^# HEADER' /srv | sed 's/ $//' | sort -st: -k1,1
"""


def outcome(site, side, number):
    """Each tool has its own names for a host's key, and for a key with no comment, which start with a slash."""
    logs = [(site.root / f"{side}-{turn}.log").read_text() for turn in (1, 2)]
    assert all("Applied catalog" in log for log in logs), logs[0]
    failed = [bool(re.search(rf"(?m)^Error: .*/Case{number}/", log)) for log in logs]
    change = rf"(?m)^Notice: \S*/Case{number}/(?:Sshkey\[.*?\]|\w+\[([^/].*?)\])/(\w+): (?!$)"
    # Puppet tells of a change before it fails to write it.
    return failed, [] if failed[0] else [sorted(re.findall(change, log)) for log in logs]


def test_the_same_results_as_puppet(site, throwaway):
    cases = CASES + FAILURES
    users = [f"case{number}" for number in range(len(cases))]
    site.write("passwd", "".join(f"{user}:x:{5000 + i}:100::/srv/{user}:/bin/sh\n" for i, user in enumerate(users)))
    site.write("site.pp", "".join(f"class {user} {{ {case.replace('%', user)} }} include {user}\n"
                                  for user, case in zip(users, cases)).encode())
    for user in users:
        site.write(f"homes/{user}/.ssh/authorized_keys", KEYS.replace("%", user))
        site.write(f"homes/{user}/known", KNOWN_HOSTS.replace("%", user))
    theirs, ours = (throwaway(HOST, env={"APPLIER": str(applier), "SIDE": side}, timeout=600).stdout
                    for side, applier in (("puppet", "puppet"), ("agent", site.agent)))
    differences = list(difflib.unified_diff(theirs.splitlines(), ours.splitlines(), n=0))
    for number, case in enumerate(cases):
        expected, found = outcome(site, "puppet", number), outcome(site, "agent", number)
        if found != expected or expected[0][0] != (case in FAILURES):
            differences.append(f"{case}: {found}, and under Puppet {expected}")
    assert not differences, "\n".join(differences)
