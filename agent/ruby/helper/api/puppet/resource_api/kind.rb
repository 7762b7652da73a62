# frozen_string_literal: true

module Puppet
  module ResourceApi
    # The class methods of a registered type. One provider and one context serve all its resources.
    module Kind
      attr_reader :type_definition, :context

      def declare(definition)
        @type_definition = definition
        @context = Context.new(definition)
        definition.attributes.each { |name, options| Attribute.declare(self, name, options) }
        if definition.feature?('custom_insync') && definition.insyncable_attributes.empty?
          newproperty(Attribute::Trigger::NAME, parent: Attribute::Trigger)
        end
        declare_title_patterns if definition.namevars.size > 1 || definition.title_patterns.any?
        Type::Declarations::RELATIONS.each { |kind| declare_relations(kind) }
      end

      # There is no choice of provider, and so no `provider` parameter.
      def providify; end

      def own_provider_file
        Agent::Types.provider_file_of(name, name)
      end

      def load_providers
        Agent.refuse("the feature `remote_resource` of the type #{name}") if type_definition.feature?('remote_resource')
        super
      end

      def my_provider
        @my_provider ||= begin
          load_providers
          constant = type_definition.constant
          namespace = Provider.const_get(constant, false)
          unless namespace.const_defined?(constant, false)
            raise DevError, "lib/puppet/provider/#{name}/#{name}.rb must define #{namespace}::#{constant}"
          end

          namespace.const_get(constant, false).new
        end
      end

      # Every call of the provider goes through here, so that no failure that it reports is lost.
      def ask_provider(method)
        raise DevError, "the provider of #{name} has no method `#{method}`" unless my_provider.respond_to?(method)

        context.raising_failures { yield my_provider.method(method), context }
      end

      # What is on the host. A provider that can filter may leave out what has none of these names.
      def list(names)
        filter = type_definition.feature?('simple_get_filter') ? [names] : []
        states = ask_provider(:get) { |get, context| get.call(context, *filter) }
        return states if states.is_a?(Enumerable) && states.all?(Hash)

        raise DevError, "`get` of the provider of #{name} must give an array of hashes"
      end

      def canonical(attributes)
        return attributes unless type_definition.feature?('canonicalize')

        ask_provider(:canonicalize) { |canonicalize, context| canonicalize.call(context, [attributes]) }.first
      end

      def instances
        list([]).map do |state|
          type_definition.check_schema(state)
          key = state.slice(*type_definition.namevars)
          new(key.merge(title: state[:title] || key.values.join(' '))).tap { |found| found.observe(state) }
        end
      end

      def find_on_host(title)
        (instances.find { |found| found.title == title } || new(title: title)).to_resource
      end

      private

      def declare_title_patterns
        patterns = type_definition.title_patterns.map do |entry|
          pattern = Regexp.new(entry[:pattern])
          [pattern, pattern.names.map { |group| [group.to_sym] }]
        end
        patterns << [/(.*)/m, [[type_definition.namevars.first]]] if patterns.empty?
        define_singleton_method(:title_patterns) { patterns }
      end

      # A title such as '$path' stands for the value of that attribute.
      def declare_relations(kind)
        type_definition.definition[:"auto#{kind}"]&.each do |type, titles|
          public_send("auto#{kind}", type.downcase.to_sym) do
            [titles].flatten.map { |one| one.is_a?(String) && one.start_with?('$') ? self[one[1..]] : one }
          end
        end
      end
    end
  end
end
