"""The firewall module of this Debian leaves the same rules in real iptables as under Puppet. From its release 7, which
Debian 13 has, it uses the Resource API. Each throwaway host has a network namespace, and so tables, of its own."""

import pytest
from support.ruby import use_debian_modules

# The kinds of rule that StarlingX declares, in the words of either generation of the module.
COMMON = """
    define rule($family = 'IPv4', $verdict = undef, $with = {}) {
      if versioncmp(load_module_metadata('firewall')['version'], '7.0') >= 0 {
        $words = { protocol => $family, jump => $verdict }
      } else {
        $words = { provider => { 'IPv4' => iptables, 'IPv6' => ip6tables }[$family], action => $verdict }
      }
      firewall { $title: * => $words + $with }
    }
    $limit = { proto => all, chain => 'OUTPUT', outiface => eth0, hashlimit_mode => srcip }
    $nat = { table => nat, chain => 'POSTROUTING', outiface => eth0, proto => all }
    rule {
      '301 limit': verdict => drop, with => $limit + { hashlimit_name => four, hashlimit_above => '500/sec' };
      '303 limit': family => 'IPv6', verdict => drop,
                   with => $limit + { hashlimit_name => six, hashlimit_above => '500/sec' };
      '202 heartbeat (IPv6)': family => 'IPv6', verdict => accept, with => { proto => udp, sport => ['2222', '2223'] };
      '500 logging': with => $nat + { proto => udp, jump => 'MASQUERADE', source => '0.0.0.0/0' };
      '501 outward six': family => 'IPv6',
                         with => $nat + { jump => 'SNAT', tosource => '2001:db8::2', source => 'fd00::/64' };
    }
    """
FIRST = """
    firewallchain { ['SITE:filter:IPv4', 'SPARE:filter:IPv4', 'SITE:filter:IPv6']: ensure => present }
    rule {
      '200 heartbeat (IPv4)': verdict => accept, with => { proto => udp, dport => ['2222', '2223'] };
      '100 management': verdict => accept, with => { proto => all, source => '192.168.204.0/24', iniface => eth0 };
      '150 to the site': with => { proto => all, jump => 'SITE' };
      '010 in the site': verdict => drop, with => { chain => 'SITE', proto => tcp, dport => 23 };
      '500 outward': with => $nat + { jump => 'SNAT', tosource => '192.0.2.2', source => '192.168.204.0/24',
                                      destination => '! 192.168.204.0/24' };
    }
    """
SECOND = """
    firewallchain {
      'SITE:filter:IPv4': ensure => present, purge => true, ignore => ['192.0.2.7'];
      'SPARE:filter:IPv4': ensure => absent;
      'FORWARD:filter:IPv6': ensure => present, policy => drop;
    }
    rule {
      '200 heartbeat (IPv4)': verdict => accept, with => { proto => udp, dport => ['2222', '2224'] };
      '100 management': verdict => accept, with => { ensure => absent, proto => all };
      '120 between': verdict => reject, with => { proto => tcp, dport => 25 };
      '500 outward': with => $nat + { jump => 'SNAT', tosource => '192.0.2.3', source => '192.168.204.0/24',
                                      destination => '! 192.168.204.0/24' };
    }
    """
THIRD = """
    resources { 'firewall': purge => true }
    rule { '900 refused': with => { proto => all, jump => 'NO-SUCH-CHAIN' } }
    """
SCRIPT = """
    step() {
        $APPLY --detailed-exitcodes "${@:2}" >>out/log 2>&1 && status=0 || status=$?
        { echo "status $status"; iptables-save; ip6tables-save; } | sed '/^#/d; s/ \\[[0-9:]*]$//' >"out/$TOOL-$1"
    }
    step dry --noop first.pp
    step create first.pp
    step again first.pp
    iptables -A SITE -s 192.0.2.7 -j DROP
    iptables -A SITE -s 192.0.2.8 -j DROP
    step change second.pp
    step purge third.pp
    """
STATUSES = {"dry": 0, "create": 2, "again": 0, "change": 2, "purge": 6}


@pytest.mark.slow
@pytest.mark.once
def test_rules_and_chains_agree(site, throwaway):
    if throwaway("ip6tables -t nat -A POSTROUTING -m hashlimit --hashlimit-above 1 --hashlimit-name a",
                 status=None).returncode != 0:
        pytest.skip("this kernel gives no iptables with NAT and hashlimit")
    use_debian_modules(site, "stdlib", "firewall")
    for name, code in {"first": FIRST, "second": SECOND, "third": THIRD}.items():
        site.write(f"{name}.pp", COMMON + code)
    for tool, options in {"puppet": f"--color false --modulepath {site.modules}", "agent": ""}.items():
        throwaway(SCRIPT, env={"TOOL": tool, "APPLY": f"{tool} apply {options}"}, timeout=300)

    log = (site.out / "log").read_text()
    ours = {step: (site.out / f"agent-{step}").read_text() for step in STATUSES}
    for step, status in STATUSES.items():
        assert ours[step] == (site.out / f"puppet-{step}").read_text(), f"{step}:\n{log}"
        assert ours[step].startswith(f"status {status}\n"), f"{step}:\n{log}"
    assert [ours[step].count("\n-A ") for step in STATUSES] == [0, 10, 10, 10, 5]
