# frozen_string_literal: true

# Where modules keep their own code.
module PuppetX
end

# The plug-in API, written from Puppet's documented and observed behaviour.
module Puppet
  extend Agent::Gaps

  # The release whose behaviour this follows.
  PUPPETVERSION = Agent.puppet_version

  # The root of Puppet's errors.
  class Error < RuntimeError
    attr_accessor :original, :file, :line

    def initialize(message = nil, *details)
      super(message)
      @original = details.grep(Exception).first
    end
  end

  class ParseError < Error; end
  class ResourceError < Error; end
  class DevError < Error; end
  class ExecutionFailure < Error; end
  class MissingCommand < Error; end
  class ParseErrorWithIssue < ParseError; end
  class PreformattedError < ParseErrorWithIssue; end

  # The namespace of the error of Hiera's backends.
  module DataBinding
    extend Agent::Gaps

    class LookupError < Error; end
  end

  Agent.autoload_under self, 'api/puppet',
                       Application: 'application',
                       Coercion: 'parameter', Features: 'features', FileServing: 'file_serving',
                       FileSystem: 'file_system', Functions: 'functions', Parameter: 'parameter',
                       Parser: 'legacy_functions', Pops: 'pops', Property: 'property', Provider: 'provider',
                       Relationship: 'relationship',
                       Resource: 'resource', ResourceApi: 'resource_api', Type: 'type', Util: 'util'
  Agent.autoload_under self, 'api/puppet',
                       Etc: 'accounts', HTTP: 'http', Network: 'network', Settings: 'settings', SSL: 'ssl'

  # A module on the module path.
  Module = Struct.new(:name, :path) do
    include Agent::Gaps
    extend Agent::Gaps

    def self.find(name, _environment = nil)
      path = Agent::Loader.modules[name.to_s]
      path && new(name.to_s, path)
    end

    def metadata
      File.exist?(metadata_file) ? JSON.parse(File.read(metadata_file, encoding: 'bom|utf-8')) : {}
    end

    def metadata_file
      "#{path}/metadata.json"
    end

    def has_metadata?
      !metadata.empty?
    end

    %w[version author summary source license].each { |key| define_method(key) { metadata[key] } }

    def forge_name
      metadata['name']&.tr('-', '/')
    end

    { file: 'files', template: 'templates' }.each do |kind, folder|
      define_method(kind) { |name| File.join(path, folder, name.to_s).then { |whole| whole if File.exist?(whole) } }
    end
  end

  # The one environment of a run.
  Environment = Struct.new(:name) do
    include Agent::Gaps

    def module(name)
      Puppet::Module.find(name)
    end

    def modules
      Agent::Loader.modules.map { |name, path| Puppet::Module.new(name, path) }
    end

    def module_by_forge_name(name)
      modules.find { |one| one.forge_name == name.tr('-', '/') }
    end

    def modulepath
      modules.map { |one| File.dirname(one.path) }.uniq
    end
    alias_method :full_modulepath, :modulepath

    def each_plugin_directory(&block)
      Agent::Loader.libraries.each(&block)
    end

    def to_s
      name.to_s
    end
  end

  class << self
    include Util::Logging

    def version
      PUPPETVERSION
    end

    def settings
      @settings ||= Settings.new(Agent.settings.merge('debug' => Agent.debug))
    end

    def [](name)
      settings[name]
    end

    def []=(name, value)
      settings[name] = value
    end

    def features
      @features ||= Features.new
    end

    def lookup(name)
      case name
      when :current_environment then Environment.new(self[:environment].to_sym)
      when :global_scope then Agent::Scope.current&.find_global_scope || Agent.refuse('a scope outside of compiling')
      when :ssl_context then SSL::SSLContext.of_host
      else Agent.refuse("Puppet.lookup(:#{name})")
      end
    end

    def runtime
      @runtime ||= Hash.new do |known, name|
        Agent.refuse("Puppet.runtime[:#{name}]") unless name == :http
        known[name] = HTTP::Client.new
      end.update(facter: Facter)
    end

    def run_mode
      Struct.new(:name, :master?, :server?, :agent?, :user?).new(:user, false, false, false, true)
    end
  end
end
