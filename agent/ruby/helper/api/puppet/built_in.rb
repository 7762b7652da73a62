# frozen_string_literal: true

module Puppet
  class Type
    # The agent's own types as modules see them. A module may write a provider for one, add attributes for that
    # provider, derive from its attributes and providers, and generate its resources. The agent applies every
    # resource that has no such provider by itself, whatever is written here.
    module BuiltIn
      def self.define(name, &block)
        Type.newtype(name) do
          extend BuiltIn
          class_eval(&block)
          Declarations::RELATIONS.each do |kind|
            define_singleton_method("auto#{kind}") { |*| Agent.refuse("adding an auto#{kind} to the type #{name}") }
          end
        end
      end

      def new(attributes)
        given = Resource.attributes_of(attributes).compact
        given.delete(:catalog)
        Agent::NativeResource.new(name, given.delete(:title), given)
      end

      def new_in_ruby(attributes)
        Agent.refuse("looking into a resource of the type #{name}") if validproperties.empty? && parameters.one?
        allocate.tap { |resource| resource.send(:initialize, attributes) }
      end

      def applicable_in_ruby?
        !@own_providers.nil?
      end

      # Names the files beside this type's that have the providers which others derive from.
      def own_providers(*files)
        providify
        @own_providers = files.map { |file| "#{Agent::ROOT}/api/puppet/built_in/#{file}.rb" }
      end

      def provider(name)
        load_own_providers
        super
      end

      def load_providers
        load_own_providers
        super if applicable_in_ruby?
      end

      def lack_provider(provider)
        Agent.refuse("the #{name} provider '#{provider}'")
      end

      def const_missing(constant)
        found = provider(constant.to_s.delete_prefix('Provider').downcase) if constant.start_with?('Provider')
        found || super
      end

      def plain_parameters(*names)
        names.each { |one| newparam(one) }
      end

      def switches(*names, **options)
        names.each { |one| newparam(one, parent: Parameter::Boolean, boolean: true, **options) { defaultto false } }
      end

      private

      def load_own_providers
        return if !@own_providers || @has_own_providers

        @has_own_providers = true
        @own_providers.each { |path| require path }
      end
    end
  end
end
