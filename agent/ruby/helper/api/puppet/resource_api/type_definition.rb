# frozen_string_literal: true

module Puppet
  module ResourceApi
    # What `register_type` was given, once it is checked. A provider sees it as `context.type`.
    class TypeDefinition
      include Agent::Gaps

      FEATURES = %w[canonicalize custom_generate custom_insync remote_resource simple_get_filter supports_noop].freeze
      BEHAVIOURS = [nil, :namevar, :parameter, :read_only, :init_only].freeze
      CONSTANTS = [nil, true, false].freeze
      RESERVED = [:title, :provider, *Type.metaparams].freeze

      attr_reader :definition

      def initialize(definition)
        @definition = definition
        # By attribute, the values that the agent has found to fit.
        @fitting = {}
        unless definition.is_a?(Hash) && name && attributes.is_a?(Hash)
          raise DevError, 'register_type takes a hash with a `name` and a hash of `attributes`'
        end

        @data_types = attributes.to_h { |attribute, options| [attribute, read_attribute(attribute, options)] }
        check_whole
      end

      def name
        definition[:name]
      end

      def attributes
        definition[:attributes]
      end

      def title_patterns
        definition[:title_patterns] || []
      end

      def feature?(feature)
        Array(definition[:features]).include?(feature)
      end

      def ensurable?
        attributes.key?(:ensure)
      end

      def namevars
        @namevars ||= behaving_as(:namevar)
      end

      def insyncable_attributes
        behaving_as(nil)
      end

      def behaving_as(behaviour)
        attributes.keys.select { |attribute| attributes[attribute][:behaviour] == behaviour }
      end

      # The name of the provider's class, and of the module around it.
      def constant
        name.to_s.split('_').map(&:capitalize).join
      end

      def mandatory?(attribute)
        @data_types[attribute].name != 'Optional'
      end

      # Why the attribute cannot have this value, or nil if it can.
      def mismatch(attribute, value)
        return if scalar?(value) && @fitting[attribute]&.key?(value)

        subject = "#{name}.#{attribute}"
        return "#{subject} cannot hold a Ruby #{value.class}" unless in_language?(value)

        reason = Agent.call('mismatch', @data_types[attribute], value, subject)
        return reason unless reason.empty?

        (@fitting[attribute] ||= {})[value] = true if scalar?(value)
        nil
      end

      # Checks one of the things that `get` gave.
      def check_schema(state, _prefix = nil)
        unnamed = namevars.find { |namevar| state[namevar].nil? }
        raise ResourceError, "the provider of #{name} listed something without its namevar '#{unnamed}'" if unnamed

        faults = state.filter_map { |attribute, value| fault_in(attribute, value) unless attribute == :title }
        return if faults.empty?

        ResourceApi.complain("the provider's account of #{name}[#{state[namevars.first]}] does not fit the type: " +
                             faults.join('; '))
      end

      private

      def read_attribute(attribute, options)
        reject("cannot have an attribute called '#{attribute}'") if RESERVED.include?(attribute)
        reject("gives no `type` for '#{attribute}'") unless options.is_a?(Hash) && options[:type].is_a?(String)
        read_behaviour(attribute, options)
        begin
          Agent.call('parse_type', options[:type])
        rescue ParseError => e
          reject("has a bad `type` for '#{attribute}': #{e.message}")
        end
      end

      def read_behaviour(attribute, options)
        if options[:behavior]
          reject("gives '#{attribute}' both `behavior` and `behaviour`") if options[:behaviour]
          options[:behaviour] = options.delete(:behavior)
        end
        return if BEHAVIOURS.include?(options[:behaviour])

        reject("gives '#{attribute}' the unknown behaviour #{options[:behaviour].inspect}")
      end

      def check_whole
        reject('has no attribute with the behaviour `namevar`') if namevars.empty?
        reject('needs an array for `title_patterns`') unless title_patterns.is_a?(Array)
        reject('needs the type Enum[present, absent] for `ensure`') if ensurable? && !plain_ensure?
        unknown = Array(definition[:features]) - FEATURES
        Puppet.warning("the type #{name} names unknown features: #{unknown.join(', ')}") if unknown.any?
      end

      def plain_ensure?
        (@data_types[:ensure].to_s.scan(/\w+/) - %w[Optional Variant Undef Enum]).sort == %w[absent present]
      end

      def reject(reason)
        raise DevError, "the type #{name} #{reason}"
      end

      def fault_in(attribute, value)
        return "there is no attribute #{attribute.inspect}" unless attributes.key?(attribute)

        reason = mismatch(attribute, value)
        reason && attributes[attribute][:sensitive] ? "#{name}.#{attribute} has a value of another type" : reason
      end

      # Whether the agent takes all values that are equal to it for the same. Bytes can equal a text.
      def scalar?(value)
        value.instance_of?(String) ? value.encoding == Encoding::UTF_8 : CONSTANTS.include?(value)
      end

      # A symbol would reach the agent as a string, and so pass for one.
      def in_language?(value)
        case value
        when Array, Hash then value.to_a.all? { |item| in_language?(item) }
        when nil, true, false, :undef, :default, String, Integer, Float, Regexp then true
        else value.respond_to?(:write_to_agent)
        end
      end
    end
  end
end
