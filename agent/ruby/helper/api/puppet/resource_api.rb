# frozen_string_literal: true

module Puppet
  # Types that are declared as data, with a provider that lists things (`get`) and changes them (`set`).
  # Each becomes an ordinary Puppet::Type whose properties only compare: the change is made when it is flushed.
  module ResourceApi
    extend Agent::Gaps

    Agent.autoload_under self, 'api/puppet/resource_api',
                         Attribute: 'attributes', Context: 'context', Kind: 'kind', Instance: 'instance',
                         SimpleProvider: 'simple_provider', TypeDefinition: 'type_definition'

    class << self
      def register_type(declaration)
        definition = TypeDefinition.new(declaration)
        # The provider's file opens its class within this module.
        Provider.const_set(definition.constant, ::Module.new) unless Provider.const_defined?(definition.constant, false)
        Type.newtype(definition.name) do
          extend Kind
          include Instance
          declare(definition)
        end
      end

      # For a slip of a provider or a manifest, which the setting `strict` lets pass, warns of or forbids.
      def complain(text)
        raise Error, text if Puppet[:strict] == :error

        Puppet[:strict] == :warning ? Puppet.warnonce(text) : Puppet.debug(text)
      end
    end
  end
end
