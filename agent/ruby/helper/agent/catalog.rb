# frozen_string_literal: true

module Agent
  # The finished catalog, as types and providers see it. A resource's object is made on first need.
  module Catalog
    extend Gaps

    @references = []
    @resources = {}
    @expected = {}
    @steps = {}
    @waiting = {}

    class << self
      def resource(type, title = nil)
        type, title = Puppet::Resource.type_and_title(type, title)
        return unless title.is_a?(String)

        @resources["#{type}[#{title}]"] || Agent.call('catalog_find', type, title)&.then { |found| build(*found) }
      end

      def resources
        references.map { |reference| resource(reference.type, reference.title) }
      end

      def resource_refs
        references.map(&:ref)
      end

      def of_type(type)
        name = Puppet::Resource.capitalize(type.name)
        references.filter_map { |reference| resource(name, reference.title) if reference.type == name }
      end

      def host_config?
        true
      end

      # Keeps an object that Ruby made, for when the agent adds its resource to the catalog.
      def expect(resource)
        @expected[resource.ref] = resource
      end

      def step(type, title)
        @steps[[type, title]] ||= Step.new(resource(type, title))
      end

      # Whether some of its attributes are missing until their Deferred is called.
      def waiting?(ref)
        @waiting[ref]
      end

      # Makes the object anew, with all its attributes. It keeps its provider, which may have been prefetched.
      def renew(type, title)
        old = @resources.delete(resource(type, title).ref)
        @steps.delete([type, title])
        fresh = resource(type, title)
        fresh.provider = old.provider if old.provider
        nil
      end

      private

      def references
        @references.concat(Agent.call('catalog_since', @references.size))
      end

      def build(reference, is_module_type, attributes, tags, waits)
        @waiting[reference.ref] = waits
        @resources[reference.ref] ||=
          if is_module_type
            instantiate(reference, attributes.transform_keys(&:to_sym)).tap { |resource| resource.tags = tags }
          else
            NativeResource.new(reference.type.downcase.to_sym, reference.title, attributes.transform_keys(&:to_sym))
          end
      end

      def instantiate(reference, attributes)
        return adopt(@expected[reference.ref], attributes) if @expected.key?(reference.ref)

        sensitive = attributes.select { |_, value| value.respond_to?(:unwrap) }.transform_values(&:unwrap)
        context = { title: reference.title, catalog: self, sensitive_parameters: sensitive.keys }
        Types.find(reference.type.downcase).new(attributes.merge(sensitive, context))
      end

      def adopt(resource, attributes)
        resource.catalog = self
        attributes.slice(:ensure, *Puppet::Type.metaparams).each { |name, value| resource[name] = value }
        resource
      end
    end
  end
end
