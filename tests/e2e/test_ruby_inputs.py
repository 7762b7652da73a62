"""What a function or a template reads is an input of the run, so a repeat runs once it has changed."""

import pytest

from support.daemon import Daemon
from support.ruby import module, use_debian_modules, value_of

# Each reads below the folder `d`. With it goes the file whose writing changes the result.
READS = [
    ("File.read(d + '/old')", "old"),
    ("IO.readlines(d + '/old', chomp: true)", "old"),
    ("File.foreach(d + '/old').to_a", "old"),
    ("File.open(d + '/old', 'rb', &:read)", "old"),
    ("File.new(d + '/old', File::RDONLY).read", "old"),
    ("open(d + '/old', mode: 'r').read", "old"),
    ("Pathname(d).join('old').binread", "old"),
    ("YAML.load_file(d + '/old')", "old"),
    ("Dir.chdir(d) { File.read('old') }", "old"),
    ("Thread.new { File.read(d + '/old') }.value", "old"),
    ("(File.read(d + '/new') rescue 'none')", "new"),
    ("File.exist?(d + '/new')", "new"),
    ("Pathname(d + '/new').file?", "new"),
    ("Dir.children(d).sort", "new"),
    ("Dir[d + '/n*']", "new"),
    ("Dir.glob('{x,sub}/*', base: d)", "sub/new"),
    ("Dir.glob(d + '/**/new')", "sub/deep/new"),
    ("Dir.glob(d + '/missing/*')", "missing/new"),
]


def define(site, expression, files=None):
    site.write("hieradata/global.yaml", "{}")
    site.write("read/old", "a: 1")
    site.write("read/sub/deep/other", "")
    module(site, {"manifests/init.pp": f"""
        class demo {{
          file {{ '@OUT@/result': content => String({expression}) }}
          exec {{ 'echo >>@OUT@/runs': provider => shell }}
        }}""", **(files or {})})


def template(site, code):
    return {"templates/t.erb": f"<% d = '{site.root}/read' %><%= begin {code} end %>"}


def request(site, daemon):
    """The result, and the number of runs so far."""
    reply = daemon.request("demo", config_uuid="first")
    assert reply["state"] == "applied", str(reply)
    return (site.out / "result").read_text(), len((site.out / "runs").read_text())


def check_repeats(site, changed):
    with Daemon(site) as daemon:
        first, _ = request(site, daemon)
        assert request(site, daemon) == (first, 1)
        site.write(f"read/{changed}", "a: 2")
        second, runs = request(site, daemon)
        assert second != first and runs == 2


@pytest.mark.parametrize("code, changed", READS)
def test_a_repeat_runs_after_what_a_template_read_has_changed(site, code, changed):
    define(site, "template('demo/t.erb')", template(site, code))
    check_repeats(site, changed)


def test_a_repeat_runs_after_what_a_function_read_has_changed(site):
    use_debian_modules(site, "stdlib")
    define(site, f"loadyaml('{site.root}/read/old')")
    check_repeats(site, "old")


def test_the_state_of_the_host_and_temporary_files_are_no_inputs(site):
    code = """[@state, File.read('/proc/uptime'), File.write(d + '/log', ''), File.open(d + '/log', 'a').close,
               Tempfile.create { |file| File.read(file.path) }, Gem::Version.new('1')]"""
    fact = f"Facter.add(:state) {{ setcode {{ File.read('{site.root}/read/old') }} }}"
    define(site, "template('demo/t.erb')", {**template(site, code), "lib/facter/state.rb": fact})
    with Daemon(site) as daemon:
        first = request(site, daemon)
        site.write("read/old", "a: 2")
        site.write("read/log", "more")
        assert request(site, daemon) == first


def test_the_calls_do_what_they_did(site):
    site.write("read/old", "text")
    module(site, template(site, r"""
        class << File
          alias_method :plain_exist?, :exist?
          def exist?(path) plain_exist?(path) end
        end
        [File.exist?(d), File.read(d + '/old', 2, 1), File.read(d + '/old', encoding: 'binary').encoding,
         1.respond_to?(:open), File.new(IO.sysopen(d + '/old')).read(1), File.exist?(d + "/\xff"),
         (File.read("\0") rescue $!.class), (File.read(nil) rescue $!.class), (Dir.open(d + '/no') rescue $!.class)
        ].join(' ')"""))
    assert value_of(site, "template('demo/t.erb')") == (
        "true ex ASCII-8BIT false t false ArgumentError TypeError Errno::ENOENT")
