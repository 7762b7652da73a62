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

  Agent.autoload_under self, 'api/puppet',
                       Coercion: 'parameter', Features: 'features', FileServing: 'file_serving',
                       FileSystem: 'file_system', Functions: 'functions', Parameter: 'parameter',
                       Parser: 'legacy_functions', Pops: 'pops', Property: 'property', Provider: 'provider',
                       Resource: 'resource', ResourceApi: 'resource_api', Type: 'type', Util: 'util'

  # The settings that modules read: those of `$settings`, and the run's own.
  class Settings
    include Agent::Gaps

    def initialize
      @values = { default_file_terminus: :file_server, show_diff: false, trace: false }
      update(Agent.settings)
      update(debug: Agent.debug, strict: @values[:strict].to_sym)
    end

    def [](name)
      return Facter.value(:clientcert) if name.to_sym == :certname

      @values.fetch(name.to_sym) { Agent.refuse("the setting '#{name}'") }
    end
    alias value []

    def update(values)
      @values.update(values.transform_keys(&:to_sym))
    end
  end

  # A module on the module path.
  Module = Struct.new(:name, :path) do
    include Agent::Gaps
    extend Agent::Gaps

    def self.find(name, _environment = nil)
      path = Agent::Loader.modules[name.to_s]
      path && new(name.to_s, path)
    end
  end

  # The one environment of a run.
  Environment = Struct.new(:name) do
    include Agent::Gaps

    def module(name)
      Puppet::Module.find(name)
    end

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
      @settings ||= Settings.new
    end

    def [](name)
      settings[name]
    end

    # Modules switch this one around FileServing, which takes no notice.
    def []=(name, value)
      Agent.refuse("changing the setting '#{name}'") unless name.to_sym == :default_file_terminus
      settings.update(name => value)
    end

    def features
      @features ||= Features.new
    end

    def lookup(name)
      Agent.refuse("Puppet.lookup(:#{name})") unless name == :current_environment
      Environment.new(self[:environment].to_sym)
    end

    def runtime
      Hash.new { |_, name| Agent.refuse("Puppet.runtime[:#{name}]") }.update(facter: Facter)
    end

    def run_mode
      Struct.new(:name, :server?, :agent?, :user?).new(:user, false, false, true)
    end
  end
end
