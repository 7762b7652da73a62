"""A manifest sees legacy facts where this machine's Puppet lets it, by its default and with the opposite setting."""

import pytest

from support.puppet import RELEASE

pytestmark = [pytest.mark.once, pytest.mark.skipif(not RELEASE, reason="needs Puppet")]

MANIFEST = """
    $seen = [
      defined('$osfamily'), $facts['osfamily'], 'osfamily' in $facts, $facts['os']['family'], $facts['kernel'],
      $facts['rack'], $facts['hardwareisa'], $facts['fqdn'] =~ String, $facts['clientversion'] =~ String,
      inline_template('<%= @osfamily.inspect %> <%= Facter.value(:osfamily) %>'),
    ]
    file { '@OUT@/seen': content => String($seen) }
    """


@pytest.mark.parametrize("opposite", [False, True])
def test_the_same_facts_are_seen(site, throwaway, opposite):
    if opposite and RELEASE == "5.5":
        pytest.skip("Puppet 5.5 has no such setting")
    shown = (RELEASE == "8") == opposite
    setting = f"include_legacy_facts = {str(shown).lower()}" if opposite else ""
    site.write("site.pp", MANIFEST)
    throwaway(f"""
        printf '[main]\\n{setting}\\n' >/etc/puppet/puppet.conf
        export FACTER_rack=7
        puppet apply site.pp
        mv out/seen out/theirs
        agent apply site.pp""")
    theirs = (site.out / "theirs").read_text()
    assert (site.out / "seen").read_text() == theirs
    assert theirs.startswith("[true, 'Debian'" if shown else "[false, undef")
