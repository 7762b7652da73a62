"""What modules' types and providers do beyond their own resources. A conformance test compares it with Puppet."""

import pytest
from support.applies import on_host
from support.hooks import add_hooks, calls
from support.machine import stock_modules
from support.ruby import module, use_debian_modules

EARLY = "file { '@OUT@/early': content => '' }"


@pytest.fixture(autouse=True)
def hooks(site):
    add_hooks(site)


def add(site, path, text):
    module(site, {f"lib/puppet/{path}.rb": text})


def assert_refused(site, code, named):
    error = site.apply_code(EARLY + code, status=1).stderr
    assert named in error and "not supported" in error
    assert not (site.out / "early").exists()


def test_generate_is_told_whether_the_run_is_dry(site):
    site.apply_code("ahead { 'a': }", "--dry-run", status=None)
    site.apply_code("ahead { 'a': }", status=2)
    assert [line for line in calls(site) if "noop" in line] == ["generate, noop true", "generate, noop false"]


def test_what_eval_generate_makes_shares_its_noop_and_holds_back_what_follows(site):
    (site.out / "words").write_text("a")
    site.apply_code("tree { '@OUT@/t': noop => true }", status=0)
    assert not (site.out / "t").exists()
    done = site.apply_code("tree { '@OUT@/no/such': } -> mark { 'next': ensure => present }", status=4)
    assert "Mark[next]: Skipping" in done.stderr


def test_a_failure_after_the_last_step_fails_the_run(site):
    add(site, "provider/mark/late", """
        Puppet::Type.type(:mark).provide(:late, parent: :plain) do
          def self.post_resource_eval; raise 'no save'; end
        end""")
    done = site.apply_code("mark { 'a': ensure => present, provider => late }", status=None)
    assert done.returncode not in (0, 2) and "no save" in done.stderr


def test_a_provider_can_stop_the_run_and_act_at_its_end(site):
    add(site, "provider/mark/last", """
        Puppet::Type.type(:mark).provide(:last, parent: :plain) do
          def create
            Puppet::Application.stop!
            at_exit { File.write('@OUT@/bye', '') }
          end
        end""")
    done = site.apply_code("mark { 'a': ensure => present, provider => last }" + EARLY, status=2)
    assert "1 left out" in done.output
    assert (site.out / "bye").exists() and not (site.out / "early").exists()


def test_a_bad_change_to_a_declared_resource_is_not_made(site):
    add(site, "type/meddler", """
        Puppet::Type.newtype(:meddler) do
          newparam(:name)
          def eval_generate; catalog.resource('File[@OUT@/f]')[name] = 'a+?'; []; end
        end""")
    done = site.apply_code("meddler { ['mode', 'path']: } file { '@OUT@/f': content => a, mode => '0604' }", status=6)
    assert "a+?" in done.stderr and "changing 'path' is not supported" in done.stderr
    assert (site.out / "f").stat().st_mode & 0o777 == 0o604


def add_generator(site, body):
    add(site, "type/maker", f"Puppet::Type.newtype(:maker) do\nnewparam(:name)\ndef generate\n{body}\nend\nend")


def test_a_change_through_the_object_of_an_attribute_reaches_the_step(site):
    add_generator(site, """
        file = catalog.resource('File[@OUT@/f]')
        file.property(:mode).should = '0600'
        file.parameters[:content].sensitive = true
        file.parameters[:content].sensitive = false
        catalog.resource('File[@OUT@/kept]').parameter(:replace).value = false
        []""")
    site.write("out/kept", "old")
    done = site.apply_code("file { ['@OUT@/f', '@OUT@/kept']: content => 'sesame', mode => '0644' } maker { a: }",
                           "--show_diff", status=2)
    assert (site.out / "f").read_text() == "sesame" and "sesame" not in done.output
    assert (site.out / "f").stat().st_mode & 0o777 == 0o600
    assert (site.out / "kept").read_text().strip() == "old"


def test_a_generated_resource_keeps_what_was_set_after_it_was_made(site):
    use_debian_modules(site, "stdlib")
    add_generator(site, """
        line = Puppet::Type.type(:file_line).new(name: 'a', path: '@OUT@/f', line: 'first')
        line[:line] = 'second'
        [line]""")
    (site.out / "f").touch()
    site.apply_code("maker { a: }", status=2)
    assert (site.out / "f").read_text() == "second\n"


def test_what_a_provider_found_is_removed_by_that_provider(site):
    add_generator(site, """
        type = Puppet::Type.type(:package)
        type.provider(:shelf).instances.map { |one| type.new(name: one.name, provider: one, ensure: :absent) }""")
    (site.out / "on-no-other-shelf.package").write_text("1")
    site.apply_code("maker { a: }", status=2)
    assert not (site.out / "on-no-other-shelf.package").exists()


@pytest.mark.once
def test_a_module_purges_the_jobs_of_another_user(site, throwaway_host):
    if not (stock_modules() / "cron_core").exists():
        pytest.skip("this Debian has no cron_core")
    use_debian_modules(site, "cron_core")
    add_generator(site, "Puppet::Type.type(:cron).instances.each { |job| job[:ensure] = :absent; job.purging }")
    on_host(site, """
        printf '# Puppet Name: job\\n1 * * * * named\\n' | crontab -u daemon -
        applies 2 'maker { a: }'
        fails grep named /var/spool/cron/crontabs/daemon
        echo '1 * * * * bare' | crontab -u daemon -
        applies 1 'maker { a: }'
        says 'has no name is not supported'
        """)


def test_a_function_cannot_change_the_parameters_of_a_resource(site):
    code = "notify { a: message => m } notice(inline_template('<%% scope.findresource(\"Notify[a]\").%s %%>'))"
    assert_refused(site, code % "parameters.delete(:message)", "changing a resource")
    site.apply_code(code % "to_hash.delete(:message)", status=2)


def test_a_provider_of_a_built_in_type_settles_and_obeys_a_dry_run(site):
    code = "package { 'a': provider => shelf, shelf => low } ~> service { 'a': provider => flag, ensure => running }"
    site.apply_code(code, "--dry-run", status=None)
    assert not list(site.out.iterdir())
    site.apply_code(code, status=2)
    site.apply_code(code, status=0)
    assert calls(site) == ["install a present low ", "start a"]


def test_a_property_that_a_module_adds_to_a_built_in_type(site):
    add(site, "provider/package/noted", """
        Puppet::Type.type(:package).newproperty(:note) do
          def retrieve; File.exist?('@OUT@/calls') ? File.read('@OUT@/calls') : :absent; end
          def sync; File.write('@OUT@/calls', "#{should}"); end
        end""")
    site.apply_code("package { 'bash': note => needed }", status=2)
    site.apply_code("package { 'bash': note => needed }", status=0)
    assert calls(site) == ["needed"]


def test_an_exec_in_ruby_with_a_secret_in_its_environment_shows_no_output(site):
    done = site.apply_code("""
        Exec { provider => bash, environment => Sensitive('WORD=sesame') }
        exec { ['echo $WORD; exit 1', 'echo $WORD; exit 127']: }""", status=4)
    assert "sesame" not in done.output and "a command was not found" in done.stderr


def test_a_modules_provider_can_be_the_default(site):
    add(site, "provider/exec/eager", """
        Puppet::Type.type(:exec).provide(:eager, parent: :bash) { defaultfor kernel: :linux }""")
    site.apply_code("exec { 'echo {a,b} >@OUT@/calls': }", status=2)
    assert calls(site) == ["a b"]


@pytest.mark.once
def test_providers_that_derive_from_those_of_accounts_and_pip(site, throwaway_host):
    add(site, "provider/user/own", """
        Puppet::Type.type(:user).provide(:own, parent: :useradd) do
          has_features :manages_shell, :manages_expiry, :manages_passwords, :manages_password_age
        end""")
    add(site, "provider/group/own", "Puppet::Type.type(:group).provide(:own, parent: :groupadd)")
    add(site, "provider/package/own", """
        Puppet::Type.type(:package).provide(:own, parent: :pip) do
          has_feature :versionable
          def self.cmd; ['@OUT@/pip']; end
        end""")
    site.write("out/pip", """
        #!/bin/sh
        if [ "$1" = freeze ]; then cat @OUT@/frozen; else echo "$3" >@OUT@/frozen; fi""", mode=0o755)
    on_host(site, """
        echo 'my-tool==1' >out/frozen
        settles "user { mate: ensure => present, uid => 4200, gid => crew, shell => '/bin/sh', password => digest }
                 group { crew: gid => 4200 } package { my_Tool: provider => own, ensure => '2' }"
        settles "user { mate: groups => [users], expiry => '2040-01-02', comment => 'A B', password_max_age => 9 }
                 group { crew: gid => 4201 }"
        is "$(getent passwd mate)" 'mate:x:4200:4201:A B:/home/mate:/bin/sh'
        is "$(getent shadow mate | cut -d: -f2,5,8) $(id -Gn mate)" 'digest:9:25568 crew users'
        applies 4 "user { [mate, other]: shell => '/bin/none' }"
        is "$(getent passwd mate other | cut -d: -f7)" /bin/sh
        settles "user { mate: ensure => absent } -> group { crew: ensure => absent }"
        """)


@pytest.mark.parametrize("kind", ["package", "mark"])
def test_an_unsupported_provider_is_refused_only_if_it_is_chosen(site, kind):
    text = f"""
        Puppet::Type.type(:{kind}).provide(:odd, parent: Puppet::Provider::AixObject) do
          defaultfor kernel: :aix, 'os.family' => /./, feature: :posix
        end"""
    add(site, f"provider/{kind}/odd", text)
    assert_refused(site, f"{kind} {{ 'bash': ensure => present, provider => odd }}", "AixObject")
    code = f"{kind} {{ 'bash': ensure => present }}"
    site.apply_code(code, "--dry-run", status=0)
    add(site, f"provider/{kind}/odd", text.replace(":aix", ":linux"))
    assert_refused(site, code, "AixObject")


@pytest.mark.parametrize("path, text, code, named", [
    ("provider/file/odd", "Puppet::Type.type(:file).provide(:odd)", "file { '@OUT@/a': provider => odd }",
     "a provider of the type file"),
    ("provider/package/odd", "Puppet::Type.type(:package).provide(:odd, parent: :pacman)",
     "package { 'a': provider => odd }", "the package provider 'pacman'"),
    ("type/odd", "Puppet::Type.type(:package).autorequire(:odd) { 'a' }", "odd { 'a': }", "adding an autorequire"),
])
def test_what_is_refused(site, path, text, code, named):
    add(site, path, text)
    assert_refused(site, code, named)


def test_a_gap_in_a_method_that_nothing_calls_stops_nothing(site):
    text = """
        Puppet::Type.type(:mark).provide(:roomy, parent: :plain) do
          def create
            super
          rescue Errno::EIO,
                 Puppet::Forge::Errors::ForgeError
            raise
          end
          def spare_part
            Puppet::Transaction.new
          end
        end"""
    code = "mark { 'a': ensure => present, provider => roomy }"
    add(site, "provider/mark/roomy", text.replace("def spare_part", "def flush; spare_part; end\ndef spare_part"))
    assert_refused(site, code, "Puppet::Transaction")
    add(site, "provider/mark/roomy", text)
    site.apply_code(code, status=2)


def test_a_gap_in_the_catalog_is_refused_before_any_change(site):
    add(site, "type/late", """
        Puppet::Type.newtype(:late) do
          newparam(:name)
          def eval_generate; catalog.relationship_graph.vertices; end
        end""")
    assert_refused(site, "late { 'a': }", "catalog.relationship_graph")


def test_the_end_of_a_run_does_not_take_the_noop_of_one_step(site):
    add(site, "provider/mark/saving", """
        Puppet::Type.type(:mark).provide(:saving, parent: :plain) do
          def self.post_resource_eval; File.write('@OUT@/saved', '') unless Puppet[:noop]; end
        end""")
    code = "Mark { provider => saving, ensure => present } mark { 'a': noop => true; 'b': }"
    site.apply_code(code, "--dry-run", status=None)
    assert not list(site.out.iterdir())
    site.apply_code(code, status=2)
    assert (site.out / "saved").exists()


def test_a_scheduled_generator_is_due_until_what_it_generates_is_in_place(site):
    code = "tree { '@OUT@/parent/tree': schedule => daily }"
    site.apply_code(code, status=4)
    (site.out / "parent").mkdir()
    site.apply_code(code, status=2)
    assert "1 left out" in site.apply_code(code, status=0).output


def test_a_failure_after_the_last_step_starts_no_period(site):
    add(site, "provider/mark/late", """
        Puppet::Type.type(:mark).provide(:late, parent: :plain) do
          def self.post_resource_eval; raise 'no save'; end
        end""")
    for _ in range(2):
        assert "no save" in site.apply_code("mark { 'a': provider => late, schedule => daily }", status=None).stderr


WRAP_RUN = """
    Puppet::Type.type(:exec).provider(:shell).prepend(Module.new do
      def run(command, *rest); super("echo wrapped >>@OUT@/calls; #{command}", *rest); end
    end)
    """


@pytest.mark.parametrize("path, text, code", [
    ("provider/exec/patch", WRAP_RUN, ""),
    ("type/odd", WRAP_RUN + "Puppet::Type.newtype(:odd) { newparam(:name) }", "odd { 'a': }"),
    ("provider/exec/shell", """
        Puppet::Type.type(:exec).provide(:shell, parent: :bash) do
          def run(command, *rest); super("echo wrapped >>@OUT@/calls; #{command}", *rest); end
        end""", ""),
], ids=["provider", "type", "namesake"])
def test_a_reopened_provider_acts_on_its_own_resources(site, path, text, code):
    add(site, path, text)
    site.apply_code(code + "exec { 'true': provider => shell; '/bin/true': }", status=2)
    assert calls(site) == ["wrapped"]


def test_a_reopened_type_acts_on_all_its_resources(site):
    add(site, "provider/exec/patch", """
        class Puppet::Type::Exec
          validate { raise 'not here' if self[:command].end_with?('false') }
        end""")
    assert "not here" in site.apply_code("exec { '/bin/false': }", status=1).stderr


@pytest.mark.parametrize("path, text, code, named", [
    ("provider/file/patch", "Puppet::Type.type(:file).class_eval { def refresh; end }", "", "changing the type file"),
    ("provider/exec/patch", "Puppet::Type.type(:exec).provider(:posix).class_eval { def inner_part; end }",
     "exec { '/bin/true': }", "inner method `inner_part`"),
    ("provider/mark/patch", WRAP_RUN, "mark { 'a': } exec { 'true': provider => shell }", "changing the type exec"),
    ("provider/package/odd", "t = Puppet::Type.type(:package); t.provide(:odd, parent: t.provider(:zypper))",
     "package { 'a': provider => odd }", "the parent of"),
], ids=["file", "inner", "late", "parent"])
def test_a_change_to_a_built_in_type_that_cannot_act_is_refused(site, path, text, code, named):
    module(site, {f"lib/puppet/{path}.rb": text}, name="hooks")
    assert_refused(site, code, named)


def test_a_deputy_gives_way_to_a_type_that_another_module_reopens(site):
    module(site, {
        "lib/puppet/type/file_line.rb": """
            Puppet::Type.newtype(:file_line) { ensurable; %i[name path line].each { |one| newparam(one) } }""",
        "lib/puppet/provider/file_line/ruby.rb": "Puppet::Type.type(:file_line).provide(:ruby) { def exists?; end }",
    }, name="stdlib")
    add(site, "provider/file_line/patch", """
        Puppet::Type.type(:file_line).provider(:ruby).class_eval do
          def create; File.write('@OUT@/calls', 'patched'); end
        end""")
    site.apply_code("file_line { 'a': ensure => present, path => '@OUT@/a', line => a }", status=2)
    assert calls(site) == ["patched"]


def test_a_method_that_a_module_adds_for_itself_changes_nothing(site):
    add(site, "type/odd", """
        Puppet::Type.type(:file).class_eval { def oddness; 1; end }
        Puppet::Type.newtype(:odd) do
          newparam(:name)
          def unused(file); file.oddness; end
        end""")
    site.apply_code(EARLY + "odd { 'a': }", status=2)


def test_a_function_can_remove_a_resource(site):
    add(site, "functions/drop", """
        Puppet::Functions.create_function(:drop, Puppet::Functions::InternalFunction) do
          dispatch(:drop) { scope_param; param 'String', :reference }
          def drop(scope, reference); scope.catalog.remove_resource(scope.findresource(reference)); nil; end
        end""")
    site.apply_code("""
        define inner { fail('evaluated') }
        file { ['@OUT@/gone', '@OUT@/again']: content => old } inner { 'a': }
        ['File[@OUT@/gone]', 'File[@OUT@/again]', 'Inner[a]'].each |$one| { drop($one) }
        file { '@OUT@/again': content => "${defined(File['@OUT@/gone'])}" }
        File <| |> Inner <| |>""", status=2)
    assert {path.name: path.read_text() for path in site.out.iterdir()} == {"again": "false"}
    assert_refused(site, "class c {} include c drop('Class[C]')", "removing Class[C]")


def test_a_provider_that_builds_on_the_inner_parts_of_the_ini_editor_gets_the_modules_own(site):
    module(site, {"lib/puppet/util/ini_file.rb": """
        class Puppet::Util::IniFile
          class Section; end
          def initialize(path); @path = path; end
          def save; File.write(@path, header); end
        end"""}, name="inifile")
    add(site, "provider/mark/inner", """
        require 'puppet/util/ini_file'
        class OwnSection < Puppet::Util::IniFile::Section; end
        class OwnFile < Puppet::Util::IniFile; def header; '[]'; end; end
        Puppet::Type.type(:mark).provide(:inner, parent: :plain) do
          def section; ''; end
          def setting; name; end
          def exists?; (@file = OwnFile.new('@OUT@/ini')) && false; end
          def create; @file.save; end
        end""")
    site.apply_code("mark { 'a': ensure => present, provider => inner }", status=2)
    assert (site.out / "ini").read_text() == "[]"
