"""A module whose types use the hooks of the Ruby API, and whose providers serve the built-in types.

Each writes what happens to it as a line of @OUT@/calls.
"""

from support.ruby import module

NOTE = "File.write('@OUT@/calls', \"%s\\n\", mode: 'a')"

FILES = {
    "type/mark.rb": f"""
        Puppet::Type.newtype(:mark) do
          ensurable
          newparam(:name)
          def refresh; {NOTE % 'refresh #{name}'}; end
        end""",
    "provider/mark/plain.rb": f"""
        Puppet::Type.type(:mark).provide(:plain) do
          confine any: [false, true], kernel: %w[Linux Darwin], true: -> {{ true }}
          defaultfor kernel: [:aix, :linux], feature: :posix
          def self.post_resource_eval; {NOTE % 'after all marks'}; end
          def exists?; File.exist?("@OUT@/#{{name}}.mark"); end
          def create
            options = {{ failonfail: true }}
            Puppet::Provider::Command.new(:touch, 'touch', Puppet::Util, Puppet::Util::Execution, options)
                                     .execute(["@OUT@/#{{name}}.mark"])
            {NOTE % 'create #{name} with #{self.class.name}'}
          end
        end""",
    "provider/mark/wrapped.rb": """
        Puppet::Type.type(:mark).provide(:wrapped, parent: :plain) do
          defaultfor ['kernel' => :linux, 'os.family' => :debian]
        end""",
    "type/ahead.rb": f"""
        Puppet::Type.newtype(:ahead) do
          newparam(:name)
          newproperty(:done) do
            defaultto :yes
            def retrieve; {NOTE % 'look at #{resource.name}'}; :yes; end
          end
          def depthfirst?; true; end
          def generate
            {NOTE % 'generate, noop #{Puppet[:noop]}'}
            %w[first second].map {{ |mark| Puppet::Type.type(:mark).new(name: mark, ensure: :present) }}
          end
          def pre_run_check; {NOTE % "check, with #{catalog.resource(:mark, 'second')}"}; end
        end""",
    "type/tree.rb": """
        Puppet::Type.newtype(:tree) do
          newparam(:name)
          newparam(:owner, parent: Puppet::Type.type(:file).attrclass(:owner))
          def eval_generate
            file = Puppet::Type.type(:file)
            words = File.exist?('@OUT@/words') ? File.read('@OUT@/words').split : []
            words.map { |word| file.new(path: "#{name}/#{word}", content: word, owner: self[:owner]) } +
              [file.new(name: name, ensure: :directory)]
          end
        end""",
    "type/census.rb": f"""
        Puppet::Type.newtype(:census) do
          newparam(:name)
          def generate
            files = catalog.resources.grep(Puppet::Type.type(:file)).select {{ |one| one[:path].end_with?('.txt') }}
            {NOTE % '#{files.map { |one| [one.type, one[:ensure], one[:replace], one.class.name] }}'}
            own = Puppet::Resource.new(ref).tap {{ |reference| reference.catalog = catalog }}
            files.each {{ |one| one[:content] = "#{{files.size}} files for #{{own.resolve}}"; one[:notify] << own }}
            []
          end
          def refresh; {NOTE % 'refresh census'}; end
          def autorequire(catalog = nil)
            super + [Puppet::Relationship.new(catalog.resource(:mark, 'last'), self)]
          end
        end""",
    "provider/package/shelf.rb": f"""
        require 'puppet/provider/package'
        Puppet::Type.type(:package).newparam(:shelf) {{ defaultto 'top' }}
        Puppet::Type.type(:package).provide(:shelf, parent: Puppet::Provider::Package) do
          has_features :versionable, :install_options
          def self.instances
            Dir['@OUT@/*.package'].map {{ |path| new(name: File.basename(path, '.*'), ensure: File.read(path)) }}
          end
          def query; end
          def latest; '3'; end
          def install(version = resource[:ensure])
            File.write("@OUT@/#{{name}}.package", version.is_a?(String) ? version : '1')
            {NOTE % 'install #{name} #{version} #{resource[:shelf]} #{join_options(resource[:install_options])}'}
          end
          def update; install(latest); end
          def uninstall; File.delete("@OUT@/#{{name}}.package"); end
        end""",
    "provider/package/careful.rb": f"""
        Puppet::Type.type(:package).provide(:careful, parent: :apt, source: :dpkg) do
          has_feature :versionable
          def aptget(*words); {NOTE % 'apt-get #{words.last(2)}'}; end
          def flush; end
        end""",
    "provider/package/own_gem.rb": """
        Puppet::Type.type(:package).provide(:own_gem, parent: :gem) do
          has_features :versionable, :install_options
          commands gemcmd: '@OUT@/gem'
        end""",
    "provider/service/flag.rb": f"""
        Puppet::Type.type(:service).provide(:flag, parent: :base) do
          def startcmd; {NOTE % 'start #{name}'}; ['touch', "@OUT@/#{{name}}.up"]; end
          def stopcmd; {NOTE % 'stop #{name}'}; ['rm', "@OUT@/#{{name}}.up"]; end
          def statuscmd; ['test', '-e', "@OUT@/#{{name}}.up"]; end
          def enabled?; File.exist?("@OUT@/#{{name}}.on") ? :true : :false; end
          def enable; File.write("@OUT@/#{{name}}.on", ''); end
          def disable; File.delete("@OUT@/#{{name}}.on"); end
        end""",
    "provider/exec/bash.rb": """
        Puppet::Type.type(:exec).provide(:bash, parent: :posix) do
          def run(command, check = false); super(['/bin/bash', '-c', command], check); end
          def validatecmd(_command); true; end
        end""",
}


def add_hooks(site):
    module(site, {f"lib/puppet/{path}": text for path, text in FILES.items()}, name="hooks")


def calls(site):
    return (site.out / "calls").read_text().splitlines()
