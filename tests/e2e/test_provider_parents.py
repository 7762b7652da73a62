"""Modules' providers that derive from Puppet's own, against the real tools."""

import pytest
from support.applies import FUNCTIONS, on_host
from support.own_service import boot
from support.ruby import module
from support.site import ROOT

pytestmark = [pytest.mark.once, pytest.mark.usefixtures("throwaway_host")]


def derive(site, kind, parents, body=""):
    module(site, {f"lib/puppet/provider/{kind}/own_{parent}.rb":
                  f"Puppet::Type.type(:{kind}).provide(:own_{parent}, parent: :{parent}) {{ {body} }}"
                  for parent in parents})


def test_apt(site):
    derive(site, "package", ["apt"], "has_features :versionable, :holdable")
    on_host(site, f"""
        printf '%s\\n' 'one 1' 'one 2' 'two 1' | python3 -B {ROOT}/tests/support/debs.py
        has() {{ is "$(dpkg-query -W -f '${{Version}} ${{db:Status-Abbrev}}' one)" "$1"; }}
        own='Package {{ provider => own_apt }}'
        applies 6 "$own package {{ one: ensure => '1', mark => hold; two: ; three: ensure => latest }}"
        has '1 hi '
        applies 4 "$own package {{ one: ensure => latest }}"
        applies 4 "$own package {{ 'tw.': }}"
        applies 4 "$own package {{ one: ensure => absent }}"
        has '1 hi '
        settles "$own package {{ one: ensure => latest, mark => none; two: ensure => purged }}"
        has '2 ii '
        """)


def test_gem(site):
    derive(site, "package", ["gem"], "has_features :versionable, :install_options")
    on_host(site, f"""
        export GEM_HOME=/srv/gems
        python3 -B {ROOT}/tests/support/tool_packages.py gems tiny-1.2 other-1.0
        own='Package {{ provider => own_gem, install_options => ["--local"] }}'
        applies 2 "$own package {{ tiny: source => '/repository/gems/tiny-1.2.gem' }}"
        applies 0 "$own package {{ tiny: ensure => '~> 1.1' }}"
        applies 6 "$own package {{ tiny: ensure => absent; other: source => '/repository/gems/none.gem' }}"
        is "$(ls /srv/gems/specifications)" ''
        """)


def test_init_scripts(site):
    derive(site, "service", ["init", "debian"])
    site.write("script", """
        #!/bin/sh
        ### BEGIN INIT INFO
        # Provides: own
        # Default-Start: 2 3 4 5
        # Default-Stop: 0 1 6
        ### END INIT INFO
        case $1 in start) touch /run/own ;; stop) rm /run/own ;; status) test -e /run/own ;; esac""", mode=0o755)
    on_host(site, """
        rm -rf /run/systemd
        cp script /etc/init.d/own
        settles "service { own: provider => own_debian, ensure => running, enable => true }"
        ls /run/own /etc/rc2.d/S??own
        settles "service { own: provider => own_debian, enable => false }"
        settles "service { own: provider => own_init, ensure => stopped }"
        fails ls /run/own
        """)


def test_systemd(site):
    derive(site, "service", ["systemd"])
    boot(site, FUNCTIONS + f"""
agent() {{ "$AGENT" "$1" --config {site.config} "${{@:2}}"; }}
unit() {{ printf '[Service]\\n%s\\n[Install]\\nWantedBy=multi-user.target\\n' "$2" >/etc/systemd/system/$1.service; }}
unit own 'ExecStart=/bin/sleep 99'
unit broken $'Type=oneshot\\nExecStart=/bin/false'
own='Service {{ provider => own_systemd }}'
applies 6 "$own service {{ [own, broken]: ensure => running, enable => true }}"
before=$(systemctl show -p MainPID own)
applies 2 "$own exec {{ '/bin/true': }} ~> service {{ own: ensure => running, enable => true }}"
fails is "$(systemctl show -p MainPID own)" "$before"
settles "$own service {{ own: ensure => stopped, enable => false }}"
is "$(systemctl is-enabled own; systemctl is-active own)" $'disabled\\ninactive'
""")
