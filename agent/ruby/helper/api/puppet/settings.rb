# frozen_string_literal: true

module Puppet
  # The run's settings. The agent has read and typed them all.
  class Settings
    include Agent::Gaps

    # Puppet has symbols where the agent has text.
    SYMBOLS = %i[
      catalog_terminus data_binding_terminus default_file_terminus facts_terminus node_terminus strict
    ].freeze
    # Changing any other would have to change what the agent does.
    CHANGEABLE = /\A(?:default_file_terminus|trace|http_\w+|no_proxy)\z/.freeze

    # The settings as another section of puppet.conf has them.
    Section = Struct.new(:settings) do
      include Agent::Gaps

      def interpolate(name)
        settings[name]
      end
    end

    def initialize(values)
      @values = {}
      update(values)
    end

    # A name that is no setting has no value.
    def [](name)
      return Facter.value(:clientcert) if name.to_sym == :certname

      value = @values[name.to_sym]
      SYMBOLS.include?(name.to_sym) ? value&.to_sym : value
    end

    def value(name, _environment = nil)
      self[name]
    end

    def []=(name, value)
      Agent.refuse("changing the setting '#{name}'") unless CHANGEABLE.match?(name) || self[name] == value
      update(name => value)
    end

    def include?(name)
      @values.key?(name.to_sym)
    end
    alias valid? include?

    def values(_environment, section)
      (@sections ||= {})[section.to_s] ||= Section.new(Settings.new(Agent.call('settings', section.to_s)))
    end

    def global_defaults_initialized?
      true
    end
    alias app_defaults_initialized? global_defaults_initialized?

    def for_step(noop, show_diff)
      @values[:noop] = noop
      @values[:show_diff] = show_diff
    end

    def update(values)
      @values.update(values.transform_keys(&:to_sym))
    end
  end
end
