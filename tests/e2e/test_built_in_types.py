"""Puppet 5.5 has types built in that later versions take from modules. Each works with no module, or is refused."""

import pytest

from support.applies import on_host

REFUSED = """computer interface k5login macauthorization mailalias maillist mcx nagios_command nagios_host
nagios_service router scheduled_task selboolean selmodule vlan yumrepo zfs zone zpool""".split()


def test_they_work_with_no_module(site, throwaway_host):
    on_host(site, r"""
        mkdir -p /etc/ssh
        code='augeas { "a": incl => "/srv/vars", lens => "Shellvars.lns", changes => "set A 1" }
              cron { "a": command => "/bin/true", hour => 1 }
              host { "a": ip => "192.0.2.1", target => "/srv/hosts" }
              mount { "/mnt": ensure => present, device => none, fstype => tmpfs, options => defaults }
              sshkey { "a": type => rsa, key => "AAAAa" }
              ssh_authorized_key { "a": user => root, type => rsa, key => "AAAAb" }'
        applies 2 "$code" --puppet-version 5.5 --modulepath modules
        applies 0 "$code" --puppet-version 5.5 --modulepath modules
        is "$(cat /srv/vars /srv/hosts /etc/fstab /etc/ssh/ssh_known_hosts /root/.ssh/authorized_keys <(crontab -l) |
              grep -cE 'A=1|192.0.2.1|/mnt|AAAA[ab]\b|/bin/true')" 6
        """)


@pytest.mark.parametrize("name", REFUSED)
def test_the_others_are_refused_by_name_before_any_change(site, name):
    done = site.apply_code(f"file {{ '@OUT@/a': content => a }} {name} {{ 'a': ensure => present, any => 1 }}",
                           "--puppet-version", "5.5", status=1)
    assert f"the resource type '{name}' is not supported" in done.stderr
    assert not (site.out / "a").exists()


def test_one_that_is_only_mentioned_stops_nothing(site):
    code = "Yumrepo { gpgcheck => 1 } @selboolean { 'a': value => on } Yumrepo<| |> -> notify { 'reached': }"
    assert "reached" in site.apply_code(code, "--puppet-version", "5.5", status=2).output
    assert "unknown" in site.apply_code(code, "--puppet-version", "7", status=1).stderr


def test_a_modules_ruby_finds_them(site):
    site.write("modules/m/lib/puppet/functions/known.rb", """
        Puppet::Functions.create_function(:known) do
          def known
            %i[augeas host sshkey nonesuch].select { |name| Puppet::Type.type(name) }.join('+')
          end
        end
        """)
    assert "<augeas+host+sshkey>" in site.apply_code('notice("<${known()}>")', "--puppet-version", "5.5").output
