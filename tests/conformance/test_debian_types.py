"""The types of Debian's modules leave the same files, and make the same calls, as under Puppet."""

import pytest
from support.ruby import use_debian_modules

# Model-written stand-ins for the servers' clients. Each notes its calls.
PROGRAMS = {
    "sysctl": """[ "$1" != -a ] || printf 'vm.swappiness = 60\\nkernel.panic = 5\\n'""",
    "psql": """case $* in *missing*) echo 0 ;; *COUNT*) echo 1 ;; esac""",
    "openstack": """
        case "$1 $2" in
        'domain list') printf '"ID","Name","Enabled","Description"\\n"default","Default","True",""\\n' ;;
        'service list') printf '"ID","Name","Type","Description"\\n"s1","nova","compute","old"\\n' ;;
        *list) echo '"ID","Name"' ;;
        *show) echo "No $1 with a name or ID"; exit 1 ;;
        *create) printf 'id="new"\\nname="new"\\nenabled="True"\\n' ;;
        esac""",
}
FILES = {
    "/etc/keystone/keystone.conf":
        "[DEFAULT]\n# debug = false\nold = 1\nkept = 1\n\n[auth]\nmethods=a\nmethods=b\n",
    # Debian 11's module takes its credentials from here.
    "/etc/keystone/puppet.conf": "[keystone_authtoken]\nauth_url = http://localhost:1\nproject_name = admin\n"
                                 "username = admin\npassword = pw\n",
    "/etc/keystone/domains/keystone.north.conf": "[ldap]\nurl = old\n",
    "/etc/barbican/barbican-api-paste.ini": "[pipeline:main]\n  pipeline = a b\n",
    "/etc/sysctl.conf": "# Comment\nkernel.panic = 1\nvm.old=1\n",
    "/etc/postgresql.conf": "port = 5432 # the default\n#shared_buffers = 1MB\n",
    "/etc/default/rcS": "UTC=no\n",
}
MANIFEST = """
    keystone_config {
      'DEFAULT/debug': value => true;
      'DEFAULT/old': value => '<SERVICE DEFAULT>';
      'DEFAULT/kept': value => 1;
      'auth/methods': value => ['b', 'c', 'd'];
      'new/password': value => 'hunter2hunter2', secret => true;
    }
    keystone_domain_config { 'north::ldap/url': value => 'ldap://new' }
    barbican_config { 'DEFAULT/bind_port': value => 9311 }
    barbican_api_paste_ini { 'pipeline:main/pipeline': value => 'c'; 'pipeline:main/added': value => 'd' }
    ini_subsetting { 'x': path => '/etc/barbican/options', section => '', setting => 'OPTIONS', subsetting => '-Xmx',
                     value => '1g' }

    sysctl { 'kernel.panic': val => '5'; 'vm.old': ensure => absent; 'vm.new': val => '2' }
    sysctl_runtime { 'kernel.panic': val => '5'; 'vm.swappiness': val => '10' }

    $server = { 'port' => 5433, 'listen_addresses' => '*' }
    $server.each |$key, $value| {
      # Debian 13's module does not take the key from the title.
      $naming = if versioncmp($puppetversion, '8') >= 0 { { key => $key } } else { {} }
      postgresql_conf { $key: target => '/etc/postgresql.conf', value => $value, * => $naming }
    }
    postgresql_psql {
      default: psql_user => 'nobody', psql_group => 'nogroup';
      'CREATE ROLE "a b"': unless => 'SELECT missing';
      'CREATE ROLE c': unless => 'SELECT present';
      'SELECT reload()': refreshonly => true, subscribe => Postgresql_conf['port'];
    }

    keystone_domain { 'north': ensure => present }
    keystone_service { 'nova::compute': ensure => present, description => 'new' }
    keystone_role { 'reader': ensure => present }
    keystone_user { 'ann::Default': ensure => present, password => 'pw', email => 'ann@example.org' }
    keystone_endpoint { 'One/nova::compute': ensure => present, public_url => 'http://localhost:1' }

    augeas { 'utc': incl => '/etc/default/rcS', lens => 'Shellvars.lns', changes => 'set UTC yes' }
    """
SCRIPT = """
    cp -R root/. /
    for program in bin/*; do rm -f "/usr/s$program" "/usr/$program"; cp "$program" /usr/sbin/; done
    install -m 666 /dev/null /var/log/calls
    export OS_USERNAME=admin OS_PASSWORD=pw OS_AUTH_URL=http://localhost:1 OS_SYSTEM_SCOPE=all
    {apply} --detailed-exitcodes site.pp || test $? = 2
    mkdir out/{engine}
    cp -a /etc/{{keystone,barbican,sysctl.conf,postgresql.conf,default/rcS}} out/{engine}
    grep -v -e '--version$' -e '^sysctl -a' /var/log/calls >out/{engine}/calls
    """


def tree(folder):
    """Without the header, which holds the time, that Puppet adds to a parsed file."""
    return {str(path.relative_to(folder)): (path.stat().st_mode, [
        line for line in path.read_text().splitlines() if not line.startswith("# HEADER")])
        for path in folder.rglob("*") if path.is_file()}


@pytest.mark.once
def test_files_and_calls_agree(site, throwaway):
    use_debian_modules(site, "stdlib", "inifile", "openstacklib", "keystone", "barbican", "sysctl", "postgresql",
                       "augeas_core")
    for name, body in PROGRAMS.items():
        site.write(f"bin/{name}", f'#!/bin/sh\necho "{name} $*" >>/var/log/calls\n{body}\n', 0o755)
    for path, content in FILES.items():
        site.write(f"root{path}", content)
    site.write("site.pp", MANIFEST)
    throwaway(SCRIPT.format(engine="puppet", apply=f"puppet apply --modulepath {site.modules}"))
    done = throwaway(SCRIPT.format(engine="agent", apply="agent apply"))
    assert "hunter2" not in done.output
    assert tree(site.out / "agent") == tree(site.out / "puppet")
