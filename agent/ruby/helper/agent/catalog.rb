# frozen_string_literal: true

module Agent
  # The finished catalog, as types and providers see it. A resource's object is made on first need.
  module Catalog
    extend Gaps

    @references = []
    @listed = []
    @resources = {}
    @expected = {}
    @enrolled = {}
    @steps = {}
    @waiting = {}
    @renewed = {}
    @lenders = []

    class << self
      # The agent's resources whose lists of relationships a module may have changed in place.
      attr_reader :lenders

      def resource(type, title = nil)
        type, title = Puppet::Resource.type_and_title(type, title)
        return unless title.is_a?(String)

        @resources["#{type}[#{title}]"] || Agent.call('catalog_find', type, title)&.then { |found| build(*found) }
      end

      def resources
        Agent.call('catalog_since', @listed.size).each.with_index(@listed.size) do |(reference, is_module_type), index|
          @listed[index] = list(reference, is_module_type)
          @all = nil
        end
        (@all ||= @listed.map { |ref| @resources[ref] || resource(ref) }).dup
      end
      alias vertices resources

      # For an object that was made without them.
      def attributes_and_tags(type, title)
        reference, _, attributes, tags, waits = Agent.call('catalog_find', Puppet::Resource.capitalize(type), title)
        @waiting[reference.ref] = waits
        [Bundles.unfold(attributes), tags]
      end

      def resource_refs
        references.map(&:ref)
      end

      def of_type(type)
        name = Puppet::Resource.capitalize(type.name)
        Agent.call('catalog_titles', name).filter_map { |title| resource(name, title) }
      end

      def resource_keys
        references.map { |reference| [reference.type, reference.title] }
      end

      def classes
        references.filter_map { |reference| reference.title.downcase if reference.type == 'Class' } - ['main']
      end

      def environment_instance
        Puppet.lookup(:current_environment)
      end

      def environment
        environment_instance.to_s
      end

      def holds?(object)
        (@resources.key?(object.ref) || @expected.key?(object.ref)) && resource(object.ref).equal?(object)
      end

      def add_resource(*resources)
        Agent.refuse('catalog.add_resource outside `generate` and `eval_generate`') unless @added
        resources.each do |one|
          raise Puppet::Resource::Catalog::DuplicateResourceError, "#{one.ref} is already declared" if resource(one.ref)

          @added << one
        end
      end

      # Runs a hook that generates resources. Gives those that it returns, and those that it adds itself.
      def generated_by
        @added = []
        made = [yield].flatten.select { |one| one.is_a?(Puppet::Type) }
        lenders.slice!(0..).uniq.each(&:take_back)
        (@added + made).uniq(&:ref)
      ensure
        @added = nil
      end

      def instantiate(type, title, attributes)
        sensitive = attributes.select { |_, value| value.respond_to?(:unwrap) }.transform_values(&:unwrap)
        context = { title: title, catalog: self, sensitive_parameters: sensitive.keys }
        type.new_in_ruby(attributes.merge(sensitive, context))
      end

      def host_config?
        true
      end

      # Keeps an object that Ruby made, for when the agent adds its resource to the catalog.
      def expect(resource)
        @expected[resource.ref] = resource
      end

      # Gives the step of a resource that the agent describes, and knows it by its number from then on.
      def enroll(number, description)
        ref = @enrolled[number] = description.first.ref
        @steps[number] ||= Step.new(@resources[ref] || build(*description))
      end

      def step(number)
        @steps.fetch(number)
      end

      # Whether some of its attributes are missing until their Deferred is called.
      def waiting?(ref)
        @waiting[ref]
      end

      def renewed?(ref)
        @renewed[ref]
      end

      # Makes the object anew, with all its attributes. It keeps its provider, which may have been prefetched.
      def renew(number)
        ref = @enrolled.fetch(number)
        old = @resources.delete(ref)
        @all = nil
        fresh = resource(ref)
        @steps[number] = Step.new(fresh)
        @renewed[fresh.ref] = true
        fresh.provider = old.provider if old.provider
        nil
      end

      private

      def references
        @references.concat(Agent.call('catalog_since', @references.size).map(&:first))
      end

      # Makes its object, and gives its key. Most code that goes through all resources looks into few of them.
      def list(reference, is_module_type)
        ref = reference.ref
        if is_module_type || @expected.key?(ref)
          resource(ref)
        else
          @resources[ref] ||= NativeResource.new(reference.type.downcase.to_sym, reference.title, nil)
        end
        ref
      end

      def build(reference, is_module_type, attributes, tags, waits)
        ref = reference.ref
        @waiting[ref] = waits
        @resources[ref] ||=
          make(reference, is_module_type, Bundles.unfold(attributes).transform_keys(&:to_sym))
          .tap { |made| made.tags = tags }
      end

      def make(reference, is_module_type, attributes)
        expected = @expected[reference.ref]
        type_name = reference.type.downcase
        if is_module_type
          return adopt(expected, attributes) if expected && !expected.is_a?(NativeResource)

          instantiate(Types.find(type_name), reference.title, attributes)
        elsif expected.is_a?(NativeResource)
          expected.tap { expected.original_parameters.update(attributes) }
        else
          NativeResource.new(type_name.to_sym, reference.title, attributes)
        end
      end

      def adopt(resource, attributes)
        resource.catalog = self
        attributes.slice(:ensure, *Puppet::Type.metaparams).each { |name, value| resource.newattr(name)&.value = value }
        resource
      end
    end
  end
end
