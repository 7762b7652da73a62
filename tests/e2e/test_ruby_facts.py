"""Custom facts."""

import pytest
from support.ruby import compile_code, error_of, module, value_of


def facts(site, **files):
    module(site, {f"lib/facter/{name}.rb": text for name, text in files.items()})


def test_only_what_is_read_is_loaded_and_resolved(site):
    facts(site, wanted="""
          Facter.add(:rack) { setcode { 7 } }
          Facter.add(:row) { setcode { File.write('@OUT@/resolved', '') } }""",
          other="File.write('@OUT@/loaded', ''); Facter.add(:other) { setcode { 1 } }")
    template = """inline_template('<%= @rack %> <%= @facts["rack"] %> me@other')"""
    assert value_of(site, f"[$rack, $facts['rack'], {template}]") == [7, 7, "7 7 me@other"]
    assert not list(site.out.iterdir())


def test_confines_and_weights(site):
    facts(site, all="""
        Facter.add(:pick) { setcode { 'plain' } }
        Facter.add(:pick) { confine kernel: :linux; setcode { 'confined' } }
        Facter.add(:pick) { confine kernel: 'Darwin'; has_weight 9; setcode { 'elsewhere' } }
        Facter.add(:pick) { confine(:kernel) { |name| name == 'linux' }; has_weight 8; setcode { nil } }
        Facter.add(:kernel) { setcode { 'ignored' } }
        Facter.add(:timezone) { has_weight 1; setcode { "not #{Facter.value('os.family').class}" } }
        %w[a b].each { |name| Facter.add("made_#{name}") { setcode { { name.to_sym => [:x] } } } }
        Facter.add(:parts, type: :aggregate) do
          chunk(:first) { { 'list' => [1] } }
          chunk(:second, require: :first) { |first| { 'list' => [first['list'].size + 1] } }
        end""")
    assert value_of(site, "[$pick, $kernel, $timezone, $made_b, $parts]") == [
        "confined", "Linux", "not String", {"b": ["x"]}, {"list": [1, 2]}]


def test_commands(site):
    facts(site, all="""
        Facter.add(:piped) { setcode 'echo " a b " | tr a c' }
        Facter.add(:silent) { setcode 'true' }
        Facter.add(:missing) { setcode 'no-such-program' }
        Facter.add(:statuses) do
          lines = ['sh -c "exit 3"', 'true', 'no-such-program']
          setcode { lines.map { |line| Facter::Core::Execution.exec(line); $?.exitstatus } }
        end
        Facter.add(:slow) { setcode { Facter::Core::Execution.execute('sleep 60', timeout: 1, on_fail: 'late') } }""")
    assert value_of(site, "[$piped, $facts['silent'], $facts['missing'], $statuses, $slow]") == [
        "c b", None, None, [3, 0, 127], "late"]


@pytest.mark.parametrize("version, calls", [("5.5", ["-c /usr/bin/pgrep -f marker"]), ("7", []), ("8", [])])
def test_only_facter_3_gives_a_plain_command_to_the_shell(site, throwaway, version, calls):
    facts(site, all="Facter.add(:running) { setcode 'pgrep -f marker' }")
    site.write("sh", '#!/bin/bash\necho "$*" >>@OUT@/calls\n', 0o755)
    throwaway(f"touch out/calls; ln -sf $PWD/sh /bin/sh; agent facts --puppet-version {version} running || true")
    assert [line for line in (site.out / "calls").read_text().splitlines() if "pgrep" in line] == calls


def test_nil_within_a_fact_is_an_empty_string(site):
    facts(site, all="Facter.add(:gaps) { setcode { { 'a' => nil, 'b' => [nil, false] } } }")
    assert value_of(site, "$facts['gaps']") == {"a": "", "b": ["", False]}


def test_a_failing_fact_has_no_value_and_is_reported(site):
    facts(site, bad="Facter.add(:bad) { setcode { File.read('/nonexistent') } }")
    assert value_of(site, "$facts['bad']") is None
    warning = compile_code(site, "$value = $facts['bad']").stderr
    assert "cannot resolve the fact 'bad'" in warning and "bad.rb:1" in warning


UNKNOWN = {
    "refused": ("lib/facter/rack.rb", "Facter.add(:rack) { setcode { Puppet::Indirector rescue 1 } }",
                "Puppet::Indirector is not supported"),
    "refused on loading": ("lib/facter/any.rb", "Puppet::Indirector.each { |name| Facter.add(name) { has_weight 1 } }",
                           "Puppet::Indirector is not supported"),
    "broken": ("facts.d/rack.yaml", 'rack: "Lin', "nothing gives the fact 'rack'"),
}


@pytest.mark.parametrize("path, text, cause", UNKNOWN.values(), ids=UNKNOWN)
def test_an_unknown_fact_stops_only_the_run_that_reads_it(site, path, text, cause):
    module(site, {path: text, "lib/puppet/functions/dig_in.rb": """
        Puppet::Functions.create_function(:dig_in) do
          def dig_in(name); closure_scope['facts'].dig(name) rescue 1; end
        end"""})
    done = compile_code(site, "$all = $facts notice($kernel, $all['kernel'], dig_in('kernel'))")
    assert "Linux Linux Linux" in done.stderr and path in done.stderr
    for read in ["$facts['rack']", "[$facts][0]['rack']", "($facts + {'a' => 1}).dig('rack')", "dig_in('rack')",
                 "({'a' => 1} + $facts - 'os').dig('rack')"]:
        assert cause in error_of(site, read), read
    for read in ['@facts.dup.values_at("os", "rack")', 'scope.to_hash["rack"]', 'instance_variable_get("@" + "rack")',
                 'Facter.flush; Facter.value(:rack) rescue 1']:
        assert cause in error_of(site, f"inline_template('<% {read} %>')"), read


def test_a_fact_that_needs_a_resolver_of_facter_is_refused_and_not_undef(site):
    facts(site, short="""
        require 'facter/resolvers/hostname'
        Facter.add(:short) { setcode { Facter::Resolvers::Hostname.resolve(:hostname) } }""")
    assert "Facter::Resolvers is not supported" in error_of(site, "$facts['short']")


@pytest.mark.parametrize("flush", ["Facter.clear", "Facter.fact(:rack).flush; Facter.fact(:count).flush"])
def test_a_flushed_fact_is_resolved_again_from_its_first_source(site, flush):
    facts(site, all="""
        Facter.add(:rack) { confine kernel: 'Linux'; setcode { 'custom' } }
        Facter.add(:count) { setcode { $count = $count.to_i + 1 } }""")
    seen = "<%= Facter.value(:count) %> <%= Facter.value(:rack) %>"
    template = f"inline_template('{seen}, <% {flush} %>{seen}')"
    assert value_of(site, template, env={"FACTER_rack": "given"}) == "1 given, 2 given"


def test_a_provider_sees_what_the_run_has_made_of_a_fact(site):
    facts(site, all="""
        Facter.add(:version) { setcode { File.read('@OUT@/installed') if File.exist?('@OUT@/installed') } }
        Facter.add(:major) { confine { Facter.value(:version) }; setcode { Facter.value(:version)[0] } }
        Facter.add(:present) { setcode { File.exist?('@OUT@/installed') } }""")
    module(site, {"lib/puppet/type/stamp.rb": "Puppet::Type.newtype(:stamp) { ensurable; newparam(:name) }",
                  "lib/puppet/provider/stamp/plain.rb": """
        Puppet::Type.type(:stamp).provide(:plain) do
          def exists?; File.exist?(name) end
          def seen; [Facter.value(:major), Facter.value(:present)] end
          def create; File.write(name, [seen, Facter.flush.then { seen }].inspect) end
        end"""})
    site.run("apply", site.write("site.pp", """
        notice($facts['major'], $facts['present'])
        file { '@OUT@/installed': content => '1.2' } -> stamp { '@OUT@/stamp': ensure => present }"""))
    assert (site.out / "stamp").read_text() == '[["1", false], ["1", true]]'
