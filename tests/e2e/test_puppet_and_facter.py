"""The agent under the names `puppet` and `facter`. tests/conformance/test_commands.py compares it with those."""

import re

import pytest

from support.site import run
from support.units import under_systemd

LINKS = "mkdir -p /etc/manifest-agent; ln -sf $AGENT /usr/bin/puppet; ln -sf $AGENT /usr/bin/facter\n"


@pytest.mark.parametrize("call, named", [
    ("puppet agent --test", "'puppet agent' is not supported"),
    ("puppet resource exec /bin/true", "showing a resource of the type exec is not supported"),
    ("puppet resource --edit user root", "unknown option '--edit'"),
    ("puppet module install puppetlabs-stdlib", "'puppet module install' is not supported"),
    ("puppet parser dump a.pp", "'puppet parser dump' is not supported"),
    ("puppet --confdir /srv apply a.pp", "'puppet --confdir' is not supported"),
    ("puppet apply --enviroment test a.pp", "unknown option '--enviroment'; did you mean '--environment'"),
    ("puppet config set noop true", "'puppet config set' is not supported"),
    ("puppet lookup --explain a", "unknown option '--explain'"),
    ("puppet lookup --render-as msgpack a", "--render-as msgpack is not supported"),
    ("facter --yaml", "unknown option '--yaml'"),
    ("facter --config facter.conf", "unknown option '--config'"),
])
def test_the_rest_is_refused_by_name(site, call, named):
    program, *arguments = call.split()
    (site.root / program).symlink_to(site.agent)
    done = run(site.root / program, *arguments, status=1)
    assert named in done.stderr and done.stdout == ""


def test_an_unknown_setting_is_refused_and_nothing_is_printed(throwaway):
    done = throwaway(LINKS + "puppet config print confdir runintervall", status=1)
    assert "'runintervall' is not one of Puppet's settings" in done.stderr and done.stdout == ""


def test_facter_lists_starlingx_s_facts(throwaway):
    lines = throwaway(LINKS + """
mkdir -p /etc/platform
printf 'nodetype=controller\\nsubfunction=controller,worker\\n' >/etc/platform/platform.conf
facter""").stdout.splitlines()
    assert {"personality => controller", "is_worker_subfunction => true", "kernel => Linux"} <= set(lines)


@pytest.mark.once
def test_a_core_fact_starts_no_program_and_opens_no_socket(site, throwaway):
    throwaway(LINKS + "strace -f -o out/calls -e trace=execve,socket facter is_virtual")
    assert [line.split()[1].partition("(")[0] for line in (site.out / "calls").read_text().splitlines()
            if "+++" not in line] == ["execve"]


def test_facter_answers_whatever_is_wrong_with_agent_conf(site, throwaway):
    done = throwaway(LINKS + """
echo 'pahts = {' >/etc/manifest-agent/agent.conf
facter kernel 2>out/broken
chmod 600 /etc/manifest-agent/agent.conf
install $AGENT /usr/local/bin/facter
setpriv --reuid nobody --regid nogroup --clear-groups /usr/local/bin/facter kernel 2>out/unreadable""")
    assert done.stdout == "Linux\nLinux\n"
    assert "agent.conf" in (site.out / "broken").read_text()
    assert (site.out / "unreadable").read_text() == ""


@pytest.mark.once
def test_resource_lists_the_services_of_systemd(site, systemd):
    under_systemd(site, """
        ln -s $AGENT /usr/local/bin/puppet
        ln -s /nowhere $etc/dangling.service
        echo '[Service]' >$etc/template@.service
        /usr/local/bin/puppet resource service >@OUT@/list""")
    listed = dict(re.findall(r"service { '(.*)':\n +ensure +=> '(\w+)'", (site.out / "list").read_text()))
    assert (listed["dangling.service"], listed["systemd-journald.service"]) == ("stopped", "running")
    assert "template@.service" not in listed


def test_an_external_fact_can_call_facter(site, throwaway):
    site.write("system", """
        #!/bin/sh
        echo started >>@OUT@/starts
        [ $(wc -l <@OUT@/starts) -gt 3 ] || echo "system=$(facter kernel)"
    """)
    done = throwaway(LINKS + "install -D -t /etc/facter/facts.d system; facter system")
    assert (done.stdout, (site.out / "starts").read_text()) == ("Linux\n", "started\n")


def test_a_failed_step_of_puppet_apply_is_logged_and_recorded(site, throwaway):
    done = throwaway(LINKS + """
cp agent.conf /etc/manifest-agent
puppet apply -e 'exec { "/bin/false": }'""")
    assert "'/bin/false' returned 1" in done.stderr
    assert [entry["state"] for entry in site.json("runs")] == ["failed"]


def test_a_step_can_call_puppet_lookup_during_a_run(site, throwaway):
    site.write("hiera.yaml", "{version: 5, hierarchy: [{name: a, datadir: /srv, path: a.yaml}]}")
    throwaway(LINKS + """
cp agent.conf /etc/manifest-agent
install -D -m 644 -t /etc/puppet hiera.yaml
echo 'user: admin' >/srv/a.yaml
puppet apply -e 'exec { "/usr/bin/puppet lookup user >@OUT@/user": }'""")
    assert (site.out / "user").read_text() == "--- admin\n"


@pytest.mark.parametrize("files, status", [("/etc/platform/platform.conf", 1), ("/etc/platform/other", 0),
                                           ("/etc/platform/platform.conf /etc/puppet/puppet.conf", 0)])
def test_starlingx_stays_strict_without_the_puppet_conf_of_5_5(throwaway, files, status):
    done = throwaway(LINKS + f"""
echo 'puppet_version = "5.5";' >/etc/manifest-agent/agent.conf
rm /etc/puppet/puppet.conf
mkdir -p /etc/platform
touch {files}
puppet apply -e 'notice($misspelt)'""", status=status)
    assert ("Error" in done.stderr) == bool(status) and "misspelt" in done.stderr
