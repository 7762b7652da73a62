"""What the helper keeps or puts off to be fast with modules' types, and what happens behind each such shortcut."""

import json
import random
import re

import pytest
from support.ruby import module, use_debian_modules

PROBE = """
    Puppet::Type.newtype(:probe) do
      newparam(:name)
      newproperty(:state) { defaultto 'fine'; def retrieve; resource.look; 'fine'; end }
      def tell(*words) File.write('@OUT@/told', "#{words.join(' ')}\\n", mode: 'a') end
      %s
    end"""


def probe(site, body):
    module(site, {"lib/puppet/type/probe.rb": PROBE % body})


def told(site):
    return (site.out / "told").read_text().splitlines()


def test_an_ini_value_is_read_again_after_a_command_an_edit_and_another_step(site):
    use_debian_modules(site, "inifile")
    probe(site, """
      require 'puppet/util/ini_file'
      def value; ($editor ||= Puppet::Util::IniFile.new('@OUT@/a.conf')).get_value('main', 'port'); end
      def look
        tell(value << 'x', value)
        return unless name == 'last'

        Puppet::Util::Execution.execute(%w[sed -i s/2/3/ @OUT@/a.conf])
        tell(value)
        $editor.set_value('main', 'port', '4')
        tell(value)
      end""")
    site.write("out/a.conf", "[main]\nport = 1\n")
    site.apply_code("probe { 'first': } -> exec { '/bin/sed -i s/1/2/ @OUT@/a.conf': } -> probe { 'last': }", status=2)
    assert told(site) == ["1x 1", "2x 2", "3", "4"]


def test_the_list_of_resources_follows_the_catalog(site):
    site.configure(puppet_version="8")
    probe(site, """
      newparam(:word)
      def files; catalog.resources.select { |one| one.instance_of?(Puppet::Type.type(:file)) }; end
      def eval_generate
        return [] unless name == 'first'

        catalog.resources.clear
        files.first[:content] = "#{files.first[:content]}, changed"
        [Puppet::Type.type(:file).new(path: '@OUT@/made', content: 'made')]
      end
      def look
        words = catalog.resources.grep(self.class).map { |one| one[:word] }
        tell(files.map { |one| one[:content] }.join('|'), files.first.tagged?('marked'), *words) if name == 'last'
      end""")
    site.apply_code("""probe { 'first': word => early } -> file { '@OUT@/a': content => 'given', tag => marked }
                       -> probe { 'last': word => Deferred('upcase', ['late']) }""", status=2)
    assert told(site) == ["given, changed|made true early LATE"]
    assert (site.out / "a").read_text() == "given, changed"


def test_each_command_leaves_its_status(site):
    probe(site, """
      def look
        ['exit 3', 'true', 'kill -9 $$', 'exit 255'].each do |line|
          Puppet::Util::Execution.execute(['/bin/sh', '-c', line], failonfail: false)
          tell($?.exitstatus.inspect, $CHILD_STATUS.termsig.inspect, $?.success?.inspect)
        end
        system('exit 7')
        tell($?.exitstatus)
      end""")
    site.apply_code("probe { 'a': }", status=0)
    assert told(site) == ["3 nil false", "0 nil true", "nil 9 nil", "255 nil false", "7"]


def test_a_provider_that_reopens_a_built_in_type_without_naming_it_is_refused_before_any_change(site):
    probe(site, "def look; end")
    module(site, {"lib/puppet/provider/probe/plain.rb": """
        Puppet::Type.type(:probe).provide(:plain)
        other = 'cexe'.reverse
        Puppet::Type.type(other).provider(:shell).class_eval { def run(*); end }"""})
    code = "exec { 'touch @OUT@/early': provider => shell } -> probe { 'a': }"
    assert "changing the type exec" in site.apply_code(code, status=1).stderr
    assert not (site.out / "early").exists()


def test_a_value_that_fits_one_attribute_is_still_checked_for_another(site):
    module(site, {
        "lib/puppet/type/flag.rb": """
            Puppet::ResourceApi.register_type(name: 'flag', desc: '', attributes: {
              name: { type: 'String', behaviour: :namevar }, any: { type: 'String' }, few: { type: 'Enum[a]' } })""",
        "lib/puppet/provider/flag/flag.rb": "class Puppet::Provider::Flag::Flag; end"})
    assert "flag.few" in site.apply_code("flag { 'one': any => b, few => a; 'two': few => b }", status=1).stderr


SETTING = """
    require 'puppet/util/%s'
    Puppet::Type.newtype(:setting) do
      newparam(:name)
      newproperty(:value, array_matching: :all) do
        def editor; Puppet::Util::%s.new('@OUT@/a.conf'); end
        def place; resource[:name].split('/').first(2); end
        def retrieve; Array(editor.get_value(*place)).then { |found| found.empty? ? ['none'] : found }; end
        def sync
          file = editor
          known = file.section_names.include?(place.first)
          raise 'the section' if editor.section?(place.first) != known
          should == ['none'] ? file.remove_setting(*place) : file.set_value(*place, should.one? ? should.first : should)
          %s
          file.save
          File.write('@OUT@/told', File.read('@OUT@/a.conf'), mode: 'a')
        end
      end
    end"""


@pytest.mark.parametrize("library, editor", [("ini_file", "IniFile"), ("openstackconfig", "OpenStackConfig")])
def test_many_ini_edits_in_excerpts_are_those_of_the_whole_file(site, library, editor):
    """A second edit, which changes nothing, makes the agent work on the whole text."""
    dice = random.Random(1)
    before = "".join(f"[s{section}]\n#k1 = old\n" + "".join(f"k{key} = a\n" for key in (2, 3, 3, 4)) + "\n"
                     for section in range(4))
    values = [["none"], ["a"], ["b"], ["c\n  d"]] + ([["a", "e"]] if editor == "OpenStackConfig" else [])
    steps = [f"setting {{ 's{dice.randrange(6)}/k{dice.randrange(6)}/{number}': value => {json.dumps(value)} }}"
             for number, value in enumerate(dice.choices(values, k=45))]
    steps.insert(35, "exec { '/bin/sed -i s/k2/k5/ @OUT@/a.conf': }")
    results = []
    for more in ("", "file.remove_setting('nowhere', 'nothing')"):
        module(site, {"lib/puppet/type/setting.rb": SETTING % (library, editor, more)})
        site.write("out/a.conf", before)
        site.write("out/told", "")
        output = site.apply_code("\n".join(steps), status=2).output
        results.append((told(site), [line for line in output.splitlines() if "/value:" in line]))
    assert results[0] == results[1] and len(results[0][1]) > 20


def test_each_of_many_settings_is_watched_for_drift(site):
    use_debian_modules(site, "inifile")
    module(site, {
        "lib/puppet/type/app_config.rb": """
            Puppet::Type.newtype(:app_config) { ensurable; newparam(:name); newproperty(:value) }""",
        "lib/puppet/provider/app_config/ini.rb": """
            Puppet::Type.type(:app_config).provide(:ini, parent: Puppet::Type.type(:ini_setting).provider(:ruby)) do
              def section; 'main'; end
              def setting; resource[:name]; end
              def self.file_path; '@OUT@/a.conf'; end
            end"""})
    path = site.write("out/a.conf", "[main]\n" + "".join(f"k{number}={number}\n" for number in range(9)))
    site.apply_code("".join(f"app_config {{ 'k{number}': value => '{number}' }}" for number in range(10)), status=2)
    site.run("drift")
    path.write_text(path.read_text().replace("k7=7", "k7=0"))
    assert set(re.findall(r"App_config\[(\w+)", site.run("drift", status=None).stdout)) == {"k7"}


def test_resources_that_share_a_long_relationship_each_have_a_list_of_their_own(site):
    probe(site, """
      def pre_run_check; self[:before] << 'Probe[a0]' if name == 'a1'; end
      def look
        listed = catalog.resources.find { |one| one.ref == 'Notify[n8]' }
        tell(name, *self[:before], '|', *(listed[:before] if name == 'b0'))
      end""")
    site.apply_code("""Integer[0, 8].each |$n| { probe { "b$n": tag => b; "a$n": tag => a } notify { "n$n": } }
                       probe { 'last': } Probe[a2] -> Probe[last]
                       Probe <| tag == a |> -> Probe <| tag == b |> <- Notify <| |>""", status=2)
    lines = {line.split()[0]: line.split()[1:] for line in told(site)}
    later = [f"Probe[b{number}]" for number in range(9)]
    assert lines["a0"] == lines["a8"] == [*later, "|"] and lines["b0"] == ["|", *later]
    assert lines["a1"] == [*later, "Probe[a0]", "|"] and lines["a2"] == ["Probe[last]", *later, "|"]
    assert list(lines)[:2] == ["a1", "a0"] and list(lines).index("a8") < list(lines).index("b0")


def test_a_listed_resource_is_not_validated_while_it_waits_for_a_deferred(site):
    site.configure(puppet_version="8")
    probe(site, "def look; tell(catalog.resources.find { |one| one.type == :exec }.parameter(:cwd).value); end")
    site.apply_code("probe { 'a': } -> exec { 'late': cwd => '/', command => Deferred('downcase', ['/BIN/TRUE']) }",
                    status=2)
    assert told(site)[0] == "/"


def test_a_list_that_replaces_the_first_line_of_a_busy_file_keeps_its_line_ends(site):
    module(site, {"lib/puppet/type/setting.rb": SETTING % ("openstackconfig", "OpenStackConfig", "")})
    rest = "".join(f"k{number}=a\r\n" for number in range(20))
    path = site.write("out/a.conf", f"first=old\r\n{rest}".encode())
    site.apply_code("".join(f"setting {{ '/k{number}': value => a }}" for number in range(20))
                    + "setting { '/first': value => [b, c] }", status=2)
    assert path.read_bytes() == f"{rest}first=b\r\nfirst=c\r\n".encode()
