"""Many resources of a type that a module writes in Ruby: already right, and all to be changed."""

import configparser
import functools
import shutil

from growth import applying, row

CLASSIC = {
    "type/note.rb": """
        Puppet::Type.newtype(:note) do
          ensurable
          newparam(:name)
          newproperty(:text)
          autorequire(:file) { '@OUT@/notes' }
        end""",
    "provider/note/file.rb": """
        Puppet::Type.type(:note).provide(:file) do
          def path; "@OUT@/notes/#{name}"; end
          def exists?; File.exist?(path); end
          def create; self.text = resource[:text]; end
          def text; File.read(path); end
          def text=(text); File.write(path, text); end
        end"""}
PREFETCHING = {
    **CLASSIC,
    "provider/note/file.rb": """
        Puppet::Type.type(:note).provide(:file) do
          mk_resource_methods
          def self.instances
            Dir['@OUT@/notes/*'].map { |path| new(name: File.basename(path), text: File.read(path), ensure: :present) }
          end
          def self.prefetch(resources) instances.each { |found| resources[found.name]&.provider = found } end
          def exists?; self.ensure == :present; end
          def create; set(ensure: :present, text: resource[:text]); end
          def flush; File.write("@OUT@/notes/#{name}", text); end
        end"""}
# As in Puppet, `get` is called for each resource. Without the filter, it would read every note each time.
RESOURCE_API = {
    "type/note.rb": """
        Puppet::ResourceApi.register_type(
          name: 'note', desc: '', features: ['simple_get_filter'],
          attributes: { ensure: { type: 'Enum[present, absent]', default: 'present', desc: '' },
                        name: { type: 'String', behaviour: :namevar, desc: '' },
                        text: { type: 'String', desc: '' } })""",
    "provider/note/note.rb": """
        class Puppet::Provider::Note::Note < Puppet::ResourceApi::SimpleProvider
          def path(name) "@OUT@/notes/#{name}" end
          def get(_context, names)
            names.select { |name| File.exist?(path(name)) }
                 .map { |name| { name: name, ensure: 'present', text: File.read(path(name)) } }
          end
          def create(_context, name, should) File.write(path(name), should[:text]) end
          alias update create
        end"""}
INI_CHILD = {
    "type/app_config.rb": """
        Puppet::Type.newtype(:app_config) do
          ensurable
          newparam(:name, namevar: true)
          newproperty(:value) { munge { |value| value.to_s.strip } }
        end""",
    "provider/app_config/ini_setting.rb": """
        Puppet::Type.type(:app_config).provide(:ini_setting, parent: Puppet::Type.type(:ini_setting).provider(:ruby)) do
          def section; resource[:name].split('/', 2).first; end
          def setting; resource[:name].split('/', 2).last; end
          def separator; '='; end
          def self.file_path; '@OUT@/app.conf'; end
        end"""}


def write_module(site, files):
    for path, code in files.items():
        site.write(f"modules/app/lib/puppet/{path}", code)


def grown_notes(site, count, already_right, files, arrow=""):
    write_module(site, files)
    folder = site.out / "notes"
    wanted = {f"note{number}": f"text {number}" for number in range(count)}
    manifest = site.write("site.pp", arrow + "".join(
        f"note {{ '{name}': ensure => present, text => '{text}', tag => side{number % 2} }}\n"
        for number, (name, text) in enumerate(wanted.items())))

    def prepare():
        if already_right and folder.exists():
            return
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        for name, text in wanted.items() if already_right else ():
            (folder / name).write_text(text)

    def check():
        assert {path.name: path.read_text() for path in folder.iterdir()} == wanted
    return applying(site, manifest, prepare=prepare, check=check, rounds=3)


def grown_settings(site, count, already_right):
    write_module(site, INI_CHILD)
    (site.modules / "inifile").symlink_to("/usr/share/puppet/modules/inifile")
    wanted = {f"part{part}": {f"key{number}": f"value {number}" for number in range(part, count, 10)}
              for part in range(10)}
    manifest = site.write("site.pp", "".join(f"app_config {{ '{section}/{key}': value => '{value}' }}\n"
                                             for section, values in wanted.items() for key, value in values.items()))
    right = "".join(f"[{section}]\n" + "".join(f"{key}={value}\n" for key, value in values.items())
                    for section, values in wanted.items())

    def check():
        found = configparser.ConfigParser()
        found.read(site.out / "app.conf")
        assert {section: dict(found[section]) for section in found.sections()} == wanted
    return applying(site, manifest, prepare=lambda: site.write("out/app.conf", right if already_right else ""),
                    check=check, rounds=3)


for kind, code in {"classic": CLASSIC, "prefetching": PREFETCHING, "resource-api": RESOURCE_API}.items():
    for state, is_right in {"right": True, "new": False}.items():
        row(f"ruby-{kind}-{state}", 500)(functools.partial(grown_notes, already_right=is_right, files=code))
row("ruby-arrow-collectors", 500)(functools.partial(grown_notes, already_right=True, files=CLASSIC,
                                                    arrow="Note <| tag == side1 |> -> Note <| tag == side0 |>\n"))
row("ruby-ini-right", 300)(functools.partial(grown_settings, already_right=True))
# This misses its target on a disk: each change writes and flushes the whole file, which the provider may read next.
row("ruby-ini-new", 300)(functools.partial(grown_settings, already_right=False))
