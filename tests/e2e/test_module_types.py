"""Resource types and providers that modules write in Ruby."""

import pytest
from support.ruby import module, parameters, use_debian_modules

TYPE = """
    Puppet::Type.newtype(:note) do
      ensurable
      feature :colours, 'Notes may have a colour.'
      newparam(:name) { newvalues(/\\A\\w+\\z/) }
      newproperty(:text) { munge { |text| text.strip }; defaultto 'empty' }
      newproperty(:colour, required_features: :colours)
      autorequire(:file) { '@OUT@/notes' }
      autorequire(:class) { 'later' }
      def refresh; provider.touch("@OUT@/#{name}.refreshed"); end
    end"""
PROVIDER = """
    Puppet::Type.type(:note).provide(:folder) do
      commands touch: 'touch', remove: 'rm'
      defaultfor kernel: :linux
      mk_resource_methods
      def self.instances
        Dir['@OUT@/notes/*'].map { |path| new(name: File.basename(path), text: File.read(path), ensure: :present) }
      end
      def self.prefetch(resources) instances.each { |found| resources[found.name]&.provider = found } end
      def exists?; self.ensure == :present; end
      def create; set(ensure: :present, text: resource[:text]); end
      def destroy; remove("@OUT@/notes/#{name}"); @property_hash.clear; end
      def flush; File.write("@OUT@/notes/#{name}", text) if exists?; end
    end"""
FOLDER = "file { '@OUT@/notes': ensure => directory }"


@pytest.fixture(autouse=True)
def note_type(site):
    module(site, {"lib/puppet/type/note.rb": TYPE, "lib/puppet/provider/note/folder.rb": PROVIDER,
                  "lib/puppet/provider/note/other.rb": """
                      Puppet::Type.type(:note).provide(:other, parent: :folder) { commands x: 'no-such-program' }"""})


def notes(site):
    return {path.name: path.read_text() for path in site.out.glob("notes/*")}


def change_provider(site, old, new):
    assert old in PROVIDER
    module(site, {"lib/puppet/provider/note/folder.rb": PROVIDER.replace(old, new)})


def test_an_automatic_relationship_to_a_class_is_ignored_as_in_puppet(site):
    site.apply_code("class later {} include later note { 'a': ensure => present } -> Class['later']" + FOLDER, status=2)
    assert notes(site) == {"a": "empty"}


def test_the_life_of_a_resource(site):
    code = "note { 'a': text => ' one ', colour => red; 'b': ensure => present }" + FOLDER
    assert "Note[a]/ensure: created" in site.apply_code(code, status=2).output
    assert notes(site) == {"a": "one", "b": "empty"}
    site.apply_code(code, status=0)

    code = "note { 'a': text => two; 'b': ensure => absent }"
    assert "from 'one' to 'two'" in site.apply_code(code, "--dry-run", status=None).output
    assert notes(site) == {"a": "one", "b": "empty"}
    assert "text changed 'one' to 'two'" in site.apply_code(code, status=2).output
    assert notes(site) == {"a": "two"}


def test_refresh(site):
    code = FOLDER + "~> note { 'a': ensure => present }"
    site.apply_code(code, "--dry-run", status=None)
    assert not list(site.out.iterdir())
    site.apply_code(code, status=2)
    assert (site.out / "a.refreshed").exists()


def test_a_type_adds_to_its_own_relationships(site):
    module(site, {"lib/puppet/type/note.rb": TYPE.replace(
        "ensurable", "ensurable; def initialize(*); super; self[:notify] = 'Exec[tell]'; end")})
    site.apply_code(FOLDER + """exec { 'tell': command => '/bin/cp @OUT@/notes/a @OUT@/told', refreshonly => true }
                                note { 'a': ensure => present }""", status=2)
    assert (site.out / "told").read_text() == "empty"


def test_purging(site):
    site.write("out/notes/kept", "empty")
    site.write("out/notes/stray", "")
    site.apply_code("note { 'by another title': name => kept } resources { 'note': purge => true }", status=2)
    assert notes(site) == {"kept": "empty"}


def test_generated_resources(site):
    module(site, {"lib/puppet/type/pad.rb": """
        Puppet::Type.newtype(:pad) do
          newparam(:name)
          def generate
            [Puppet::Type.type(:note).new(name: name, text: 'made'),
             Puppet::Type.type(:file).new(path: '@OUT@/notes', ensure: :directory)]
          end
        end"""})
    site.apply_code("pad { 'a': }", status=2)
    assert notes(site) == {"a": "made"}


def test_a_sensitive_value_is_written_and_not_shown(site):
    site.write("out/notes/a", "old password")
    assert "password" not in site.apply_code("note { 'a': text => Sensitive('new password') }", status=2).output
    assert notes(site) == {"a": "new password"}


@pytest.mark.parametrize("attributes, cause", [
    ("name => 'a b'", 'invalid value "a b"'),
    ("size => 1", "size"),
    ("provider => nothing", "no provider 'nothing'"),
])
def test_a_bad_value_stops_the_run_before_any_change(site, attributes, cause):
    assert cause in site.apply_code(f"{FOLDER} note {{ 'a': {attributes} }}", status=1).stderr
    assert not list(site.out.iterdir())


@pytest.mark.parametrize("method, named", [
    ("def create; Puppet::Transaction::Report.new; end", "Puppet::Transaction"),
    ("def create; Puppet::Util.safe_posix_fork {}; end", "Puppet::Util.safe_posix_fork"),
])
def test_a_gap_in_the_api_stops_the_run_before_any_change(site, method, named):
    change_provider(site, "mk_resource_methods", f"mk_resource_methods; {method}")
    error = site.apply_code(FOLDER + "note { 'a': ensure => present }", status=1).stderr
    assert named in error and "not supported" in error
    assert not list(site.out.iterdir())


@pytest.mark.parametrize("old, new, cause", [
    ("def create;", "def create; remove('/nonexistent');", "returned 1: "),
    ("def create;", "def create; Timeout.timeout(0.2) { execute('sleep 60') };", "execution expired"),
    ("def create;", "def create; exit!;", "provider/note/folder.rb"),
    ("def flush;", "def flush; raise 'full';", "full"),
    ("def self.instances", "def self.instances; raise 'no list'", "cannot prefetch"),
    ("touch: 'touch'", "touch: 'not-installed'", "'folder' needs command not-installed"),
])
def test_a_failing_provider_fails_its_resource(site, old, new, cause):
    change_provider(site, old, new)
    code = FOLDER + "note { 'a': ensure => present } -> file { '@OUT@/after': content => '' }"
    done = site.apply_code(code, status=6)
    assert cause in done.stderr and not (site.out / "after").exists()


def test_a_provider_may_become_suitable_during_the_run(site):
    change_provider(site, "remove: 'rm'", "remove: '@OUT@/rm'")
    site.apply_code(FOLDER + """
        note { 'a': ensure => present } ~> exec { '/bin/cp @OUT@/notes/a @OUT@/notes/copy': refreshonly => true }
        file { '@OUT@/rm': ensure => link, target => '/bin/rm' }""", status=2)
    assert notes(site) == {"a": "empty", "copy": "empty"}


def test_a_type_that_refreshes_itself_is_owed_a_refresh_that_failed(site):
    module(site, {"lib/puppet/type/note.rb": TYPE.replace("(:note)", "(:note, self_refresh: true)")
                  .replace("#{name}.refreshed", "later/refreshed")})
    code = FOLDER + "note { 'a': ensure => present }"
    site.apply_code(code, status=6)
    (site.out / "later").mkdir()
    site.apply_code(code, status=2)
    assert (site.out / "later/refreshed").exists()
    site.apply_code(code, status=0)


def test_title_patterns(site):
    use_debian_modules(site, "keystone", "openstacklib")
    found = parameters(site, "keystone_user { ['ann::north', 'ann::south']: }")
    assert found["ann::south"] == {"name": "ann", "domain": "south"}


def test_a_provider_reads_a_missing_flat_file_as_empty(site):
    change_provider(site, "text: resource[:text]",
                    "text: Puppet::Util::FileType.filetype(:flat).new('@OUT@/missing').read + 'new'")
    site.apply_code(FOLDER + "note { 'a': ensure => present }", status=2)
    assert notes(site) == {"a": "new"}


def test_a_parsed_file_keeps_bytes_that_are_not_text(site):
    module(site, {"lib/puppet/provider/note/folder.rb": """
        require 'puppet/provider/parsedfile'
        Puppet::Type.type(:note).provide(:folder, parent: Puppet::Provider::ParsedFile, default_target: '@OUT@/list') do
          text_line :comment, match: /^#/
          record_line :folder, fields: %w[name text]
          def flush; self.class.modified(self.class.default_target); super; end
        end"""})
    site.apply_code("note { 'a': ensure => present }", status=2)
    assert (site.out / "list").stat().st_mode & 0o777 == 0o600
    path = site.write("out/list", b"# caf\xe9\nb \xff\na old\n")
    site.apply_code("note { 'a': text => 'é' }", status=2)
    site.apply_code("note { 'a': text => 'é' }", status=0)
    assert path.read_bytes() == b"# caf\xe9\nb \xff\na \xc3\xa9\n"


def test_ini_edits_keep_other_bytes_and_can_be_rolled_back(site):
    use_debian_modules(site, "inifile")
    module(site, {
        "lib/puppet/type/demo_config.rb": """
            Puppet::Type.newtype(:demo_config) { ensurable; newparam(:name); newproperty(:value) }""",
        "lib/puppet/provider/demo_config/ini.rb": """
            Puppet::Type.type(:demo_config).provide(:ini, parent: Puppet::Type.type(:ini_setting).provider(:ruby)) do
              def section; resource[:name].split('/').first; end
              def setting; resource[:name].split('/').last; end
              def self.file_path; '@OUT@/demo.conf'; end
            end"""})
    before = b"; caf\xe9\r\n[main]\r\nport = 1\r\nstray = 1\r\n"
    path = site.write("out/demo.conf", before, 0o600)
    code = "demo_config { 'main/port': value => '2' } resources { 'demo_config': purge => true }"
    site.apply_code(code, status=2)
    assert path.read_bytes() == b"; caf\xe9\r\n[main]\r\nport = 2\r\n" and path.stat().st_mode & 0o777 == 0o600
    site.apply_code(code, status=0)
    site.run("rollback")
    assert path.read_bytes() == before

    path.write_text("[main] ; note\nport = 1\n  more\n")
    site.apply_code(r'demo_config { "main/port": value => "2\n  3" }', status=2)
    site.apply_code(r'demo_config { "main/port": value => "2\n  3" }', status=0)
    assert path.read_text() == "[main] ; note\nport = 2\n  3\n"
    assert "indent them" in site.apply_code(r'demo_config { "main/port": value => "2\n3" }', status=2).output


def test_execfail_raises_the_given_error(site):
    change_provider(site, "def create;", "def create; execfail('false', IOError); rescue IOError;")
    site.apply_code("note { 'a': ensure => present }" + FOLDER, status=2)
    assert notes(site) == {"a": "empty"}
