"""A Deferred is called when this machine's Puppet calls it, by its default and with `preprocess_deferred` off."""

import shutil

import pytest

from support.puppet import RELEASE

pytestmark = [pytest.mark.once, pytest.mark.skipif(RELEASE not in ("7", "8"), reason="needs Puppet 7 or 8")]

MANIFEST = """
    $token = Deferred('demo::read', ['@OUT@/token'])
    exec { '/bin/echo new >@OUT@/token': }
    -> file { '@OUT@/after an exec': content => $token }
    -> file { '@OUT@/token': content => 'newest' }
    -> file { '@OUT@/after a file': content => Deferred('sprintf', ['<%s>', $token]) }
    -> exec { '/bin/echo $TOKEN >@OUT@/by-command': environment => Deferred('sprintf', ['TOKEN=%s', $token]) }
    -> slip { '@OUT@/by a module': text => $token }
    """


def add_module(site):
    site.write("modules/demo/lib/puppet/functions/demo/read.rb",
               "Puppet::Functions.create_function(:'demo::read') { define_method(:read) { |p| File.read(p).chomp } }")
    site.write("modules/demo/lib/puppet/type/slip.rb", """
        Puppet::Type.newtype(:slip) do
          newparam(:name)
          newproperty(:text) do
            define_method(:retrieve) { :absent }
            define_method(:sync) { File.write(resource[:name], should) }
          end
          validate { raise 'a slip needs a text' unless self[:text] }
        end
        """)


@pytest.mark.parametrize("setting", ["", "preprocess_deferred = false"])
def test_the_same_values_are_written(site, throwaway, setting):
    add_module(site)
    site.write("site.pp", MANIFEST)
    results = []
    for command in ("puppet", site.agent):
        site.write("out/token", "old")
        throwaway(f"""
            printf '[main]\\n{setting}\\n' >/etc/puppet/puppet.conf
            {command} apply --modulepath {site.modules} site.pp""")
        results.append({path.name: path.read_text() for path in site.out.iterdir()})
        shutil.rmtree(site.out)
    assert results[1] == results[0]
    assert results[0]["by a module"] == ("newest" if setting or RELEASE == "8" else "old")
