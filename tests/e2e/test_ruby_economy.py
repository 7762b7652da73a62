"""What the helper leaves undone to save time, and that modules cannot tell."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from support.ruby import module, use_debian_modules, value_of

PUT_OFF = "fileutils ipaddr json open3 openssl pathname resolv rubygems socket tempfile uri yaml".split()
LOADED = "$LOADED_FEATURES.map { |path| path[%r{(\\w+)\\.rb\\z}, 1] }"


def function(name, body, before=""):
    text = f"{before}\nPuppet::Functions.create_function(:{name}) do\n  def {name}\n{body}\n  end\nend\n"
    return {f"lib/puppet/functions/{name}.rb": text}


def test_a_required_library_loads_when_it_is_used(site):
    requires = "".join(f"require '{name}'\n" for name in PUT_OFF)
    module(site, {
        **function("loaded", f"{LOADED} & {PUT_OFF}", requires),
        # URI sets up IPAddr to load on first use, in its own way.
        **function("used", """[URI('http://h:1/').port, IPAddr.new('::1').ipv6?, [1].to_yaml, {'a' => 1}.to_json,
                              Object.respond_to?(:yaml_tag), 7.to_bn.to_i, Dir::Tmpname.name, Resolv::IPv4.name,
                              Open3.capture2('echo', 'x')[0], Pathname('/a/b').parent.to_s, Socket::AF_INET,
                              Tempfile.name, FileUtils.pwd == Dir.pwd]""", requires)})
    assert value_of(site, "[loaded(), used()]") == [[], [
        1, True, "---\n- 1\n", '{"a":1}', True, 7, "Dir::Tmpname", "Resolv::IPv4", "x\n", "/a", 2, "Tempfile", True]]


def test_a_module_may_wrap_replace_or_keep_a_library_s_method(site):
    module(site, function("wrapped", """[Listed.new.to_json, YAML.dump(1) && 1.to_yaml,
                                         %w[/a/b /c/d].map(&method(:Pathname)).map { |path| path.parent.to_s }]""", """
        require 'json'
        require 'pathname'
        require 'yaml'
        class Listed < Hash
          def to_json(*)
            "[#{super}]"
          end
        end
        Object.define_method(:to_yaml) { 'own' }"""))
    assert value_of(site, "wrapped()") == ["[{}]", "own", ["/a", "/c"]]


@pytest.mark.parametrize("code, expected", [
    ("Gem::Requirement.new('~> 1.2').satisfied_by?(Gem::Version.new('1.3'))", True),
    ("Gem.win_platform?", False),
    ("Gem.respond_to?(:loaded_specs)", True),
    ("defined?(Gem::Specification)", "constant"),
    ("require 'rubygems/package'; Gem::Package.name", "Gem::Package"),
])
def test_versions_compare_without_the_rest_of_rubygems(site, code, expected):
    module(site, {**function("newer", f"[Gem::Version.new('1.10') > Gem::Version.new('1.9'), {LOADED} & ['rubygems']]"),
                  **function("more", code)})
    assert value_of(site, "[newer(), more()]") == [[True, []], expected]


def test_a_test_for_a_part_of_rubygems_may_be_its_first_use(site):
    assert value_of(site, "inline_template('<%= defined?(Gem::Specification) %>')") == "constant"


def test_commands_do_not_inherit_the_settings_of_rubys_heap(site):
    module(site, function("seen", "[`env`, Facter::Core::Execution.execute('env')].map { |e| e.scan(/^RUBY_GC.*/) }"))
    own = "RUBY_GC_HEAP_GROWTH_FACTOR=2"
    assert value_of(site, "seen()", env=dict([own.split("=")])) == [[own], [own]]


def test_the_status_of_each_command_is_left_for_the_module(site):
    module(site, function("statuses", """['exit 3', 'true', 'kill -9 $$', 'exit 255'].map do |line|
        Puppet::Util::Execution.execute(['/bin/sh', '-c', line], failonfail: false)
        raise 'a signal to this would reach a process' if (Process.kill(0, $?.pid) rescue false)
        [$?.exitstatus, $CHILD_STATUS.termsig, $?.success?].inspect
      end"""))
    assert value_of(site, "statuses()") == ["[3, nil, false]", "[0, nil, true]", "[nil, 9, nil]", "[255, nil, false]"]


def test_a_feature_that_a_step_adds_to_a_module_is_found(site):
    module(site, {"lib/puppet/type/probe.rb": """Puppet::Type.newtype(:probe) do
        newparam(:name)
        newproperty(:has) { def retrieve; Puppet.features.late?.to_s; end; def sync; raise 'wrong'; end }
      end"""})
    folder = site.modules / "demo/lib/puppet/feature"
    site.apply_code(f"""probe {{ 'before': has => 'false' }} -> file {{ '{folder}': ensure => directory }}
        -> file {{ '{folder}/late.rb': content => 'Puppet.features.add(:late) {{ true }}' }}
        -> probe {{ 'after': has => 'true' }}""", status=2)


def with_facts(site):
    """Gives the file that resolving the fact `costly` makes."""
    mark = site.out / "resolved"
    module(site, {"lib/facter/rack.rb": "Facter.add(:rack) { setcode { {'row' => 7} } }",
                  "lib/facter/costly.rb": f"Facter.add(:costly) {{ setcode {{ File.write('{mark}', ''); 'dear' }} }}"})
    return mark


def test_a_function_that_names_its_facts_resolves_no_others(site):
    mark = with_facts(site)
    use_debian_modules(site, "stdlib")
    module(site, {**function("direct", "closure_scope['facts']['rack']['row']"),
                  **function("held", "facts = closure_scope['facts']\nrow = facts.dig('rack', 'row')\n"
                                     "[row, facts['none']]")})
    assert value_of(site, "[direct(), held(), fact('rack.row'), fact('none.x')]") == [7, [7, None], 7, None]
    assert not mark.exists()


@pytest.mark.parametrize("body", [
    "closure_scope['facts']['cost' + 'ly']",
    "name = 'facts'\nclosure_scope['facts']['rack'] && closure_scope[name]['costly']",
    "facts = closure_scope['facts']\nfacts['rack'] && {}.merge(facts)['costly']",
    "facts = closure_scope['facts']\nfacts['rack']\n<<~TEXT.strip\n#{facts.to_a.assoc('costly').last}\nTEXT",
    "call_function('inline_template', %q(<%= @facts['cost' + 'ly'] %>))",
    "facts = closure_scope['facts']\nfacts['rack']\n<<~TEXT.split.last\n# made on #{facts['costly']}\nTEXT",
    "def pick(all)\n{ 'a' => all['costly'] }\nend\npick(closure_scope.lookupvar 'facts')['a']",
])
def test_code_that_may_read_any_fact_gets_them_all(site, body):
    with_facts(site)
    module(site, function("any_fact", body))
    assert value_of(site, "any_fact()") == "dear"


def test_a_template_that_may_read_any_fact_gets_them_all(site):
    with_facts(site)
    templates = ["<% @facts['rack'] %><%= scope[@which]['costly'] %>",
                 "<% scope['facts']['rack'] %>\n<%= scope.lookupvar(@which)['costly'] -%>",
                 "<% @facts['rack'] %><%= instance_exec(&scope.function_lend([]) && LENT) %>",
                 "<% scope.to_hash['rack'] %><%= {}.merge(scope)['costly'] %>",
                 "<%= scope.to_hash['none'] ||= scope.to_hash['costly'] %>"]
    module(site, {f"templates/{number}.erb": text for number, text in enumerate(templates)})
    module(site, {"lib/puppet/parser/functions/lend.rb": """LENT = proc { @facts['costly'] }
        Puppet::Parser::Functions.newfunction(:lend, type: :rvalue) { |_| true }"""})
    calls = ", ".join(f"template('demo/{number}.erb')" for number in range(len(templates)))
    assert [text.strip() for text in value_of(site, f"[{calls}]", "$which = 'facts'")] == ["dear"] * len(templates)


def test_another_function_named_fact_gets_all_facts(site):
    with_facts(site)
    module(site, {"lib/puppet/functions/fact.rb": """Puppet::Functions.create_function(:fact) do
        def fact(name)
          closure_scope['facts'][name.reverse]
        end
      end"""})
    assert value_of(site, "fact('yltsoc')") == "dear"


def test_a_template_that_names_its_facts_resolves_no_others(site):
    mark = with_facts(site)
    module(site, {"templates/t.erb": """first
        <%# a comment
        %><%= scope['facts']['rack']['row'] -%>
        <%= [1].map { |one| one }.first %>
        <%= scope.lookupvar('::facts').dig('rack', 'row') %> <%= scope.facts['rack']['row'] %>"""})
    assert value_of(site, "template('demo/t.erb')").split() == ["first", "7", "1", "7", "7"]
    assert not mark.exists()


def test_a_template_that_looks_names_up_resolves_only_those(site):
    mark = with_facts(site)
    module(site, {"lib/facter/absent.rb": "Facter.add(:absent_thing) { setcode { nil } }",
                  "lib/facter/computed.rb": "%w[a].each { |n| Facter.add(\"made_#{n}\") { setcode { 1 } } }",
                  "templates/t.erb": """<%= [
        instance_variables.any? { |v| v.to_s.include? 'de_a' }, instance_variables.any? { |v| v.to_s.include? 'fips' },
        %w[own rack unset none].map { |key| scope.to_hash.has_key?(key) }, scope.to_hash['own'],
        instance_variables.any? { |iv| iv.to_s.include? 'rac' }, instance_variables.any? { |iv| iv.to_s.include? 'ow' },
        instance_variables.any? { |iv| iv.to_s.include? 'absent_' }].join(' ') %>"""})
    text = value_of(site, "template('demo/t.erb')", "$own = 1 $unset = undef")
    assert text == "true true true true false false 1 true true false"
    assert not mark.exists()


def test_a_template_that_uses_the_whole_scope_gets_it(site):
    with_facts(site)
    module(site, {"lib/puppet/parser/functions/other.rb": """
        Puppet::Parser::Functions.newfunction(:other, type: :rvalue) do |_|
          [to_hash.keys.grep(/costl/), lookupvar('facts').values_at('costly')]
        end""",
                  "templates/whole.erb": "<%= scope.to_hash['rack'] && scope.to_hash.keys.grep(/costl/).join %>",
                  "templates/calls.erb": "<%= [@facts['rack']['row'], scope.to_hash['a::b'], scope.function_other([])]"
                                         ".join(' ') %>"})
    assert value_of(site, "[template('demo/calls.erb'), template('demo/whole.erb')]",
                    "class a { $b = 1 } include a") == ["7  costly dear", "costly"]


def test_each_reader_of_a_fact_has_its_own_copy(site):
    module(site, function("changing", "2.times { Facter.value(:kernel) << '!' } && Facter.value(:kernel)"))
    assert value_of(site, "changing()") == "Linux"


def test_precompiled_code_is_used_only_while_it_is_whole_and_its_source_unchanged(site, tmp_path):
    built = Path(site.agent).parent
    site.agent = shutil.copy(site.agent, tmp_path)
    helper, compiled = shutil.copytree(built / "ruby", tmp_path / "ruby"), tmp_path / "ruby.compiled"
    source = helper / "agent/probe.rb"
    source.write_text("PROBE = 'as-made'\n")
    subprocess.run(["ruby", "--disable-all", helper / "precompile.rb", compiled], check=True)
    whole = compiled.read_bytes()
    is_used = f"(!!Agent::Precompiled.find('{source}') rescue false)"
    module(site, function("probe", f"require '{source}'\n[PROBE, {is_used}]"))
    assert value_of(site, "probe()") == ["as-made", True]

    start, _, end = whole.rpartition(b"as-made")
    for damaged in start + b"damaged" + end, whole[:len(start)], whole[:20] + b"xx" + whole[22:], b"":
        compiled.write_bytes(damaged)
        assert value_of(site, "probe()") == ["as-made", False]

    compiled.write_bytes(whole)
    source.write_text("PROBE = 'altered'\n")
    assert value_of(site, "probe()") == ["altered", False]

    if os.geteuid() == 0:
        source.write_text("PROBE = 'as-made'\n")
        compiled.chmod(0o666)
        assert value_of(site, "probe()") == ["as-made", False]
