# frozen_string_literal: true

module Puppet
  class Type
    # The agent's own types as modules see them. A module may write a provider for one, add attributes for that
    # provider, derive from its attributes and providers, and generate its resources. The agent applies a
    # resource by itself, unless it has such a provider or a module has reopened what is written here.
    module BuiltIn
      def self.define(name, &block)
        Type.newtype(name) do
          extend BuiltIn
          class_eval(&block)
          @own_attributes = (allattrs - metaparams).map { |one| attrclass(one) }
          Declarations::RELATIONS.each do |kind|
            define_singleton_method("auto#{kind}") { |*| Agent.refuse("adding an auto#{kind} to the type #{name}") }
          end
        end
      end

      attr_reader :own_attributes

      %i[newparam newproperty].each do |method|
        define_method(method) do |attribute, *options, &block|
          place = caller_locations.find { |one| Agent::Loader.files.include?(one.path) } if own_attributes
          (@places ||= {})[attribute.to_sym] = [place.path, place.lineno] if place
          super(attribute, *options, &block)
        end
      end

      # The file and line at which a module declared the attribute.
      def place_of_added(attribute)
        @places&.[](attribute)
      end

      def own_provider_classes
        @own_provider_classes || []
      end

      # `parent: provider(:zypper)` is nil here, and must not pass for no parent.
      def provide(name, options = {}, &block)
        Agent.refuse("the parent of the #{self.name} provider '#{name}'") if options.key?(:parent) && !options[:parent]
        super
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
        load_every_provider if applicable_in_ruby?
      end

      def load_every_provider
        load_own_providers
        Providers.instance_method(:load_providers).bind_call(self)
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
        @own_provider_classes = provider_hash.values
      end
    end
  end
end
