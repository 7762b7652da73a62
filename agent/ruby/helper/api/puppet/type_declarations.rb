# frozen_string_literal: true

module Puppet
  class Type
    # What the block of `newtype` declares about attributes and relationships.
    module Declarations
      METAPARAMETERS = %i[noop schedule audit loglevel alias tag require subscribe before notify stage].freeze
      RELATIONS = %i[require before subscribe notify].freeze

      attr_accessor :name, :doc, :self_refresh
      alias desc doc=

      def newparam(name, options = {}, &block)
        parent = options[:parent] || Parameter
        define_method("#{name}?") { [true, :true].include?(self[name]) } if options[:boolean]
        parameter = parent.derive(name, options.merge(options[:attributes] || {}), &block)
        forget_attributes
        parameter_classes[name.to_sym] = name_constant("Parameter#{name.to_s.capitalize}", parameter)
      end

      def newproperty(name, options = {}, &block)
        raise DevError, "#{self.name} already has a property '#{name}'" if validproperty?(name)

        property = (options[:parent] || Property).derive(name, options.reject { |key, _| key == :namevar }, &block)
        property.define_method(:retrieve) { provider.send(options[:retrieve]) } if options[:retrieve]
        @property_classes = { ensure: property }.merge(property_classes) if property.name == :ensure
        forget_attributes
        property_classes[property.name] = name_constant(name.to_s.capitalize, property)
      end

      def ensurable(&block)
        newproperty(:ensure, parent: Property::Ensure, &(block || proc { defaultvalues }))
      end

      def validate(&block)
        define_method(:validate, &block)
      end

      RELATIONS.each do |kind|
        define_method("auto#{kind}") { |type, &block| automatic_relations[[kind, type]] = block }
      end

      def automatic_relations
        @automatic_relations ||= {}
      end

      # Types call it before they declare anything, when there is nothing to reset.
      def initvars; end

      def apply_to_host; end
      alias apply_to_all apply_to_host

      def isomorphic?
        @isomorphic != false
      end

      def needs_ensure_retrieved
        true
      end

      def properties
        property_classes.values
      end

      def validproperties
        property_classes.keys
      end

      def parameters
        parameter_classes.keys
      end

      def metaparams
        METAPARAMETERS.dup
      end

      def eachmetaparam(&block)
        METAPARAMETERS.each(&block)
      end

      def metaparamclass(name)
        Declarations.metaparameter_class(name.to_sym)
      end

      def relationship_params
        RELATIONS.map { |kind| metaparamclass(kind) }
      end

      def ensurable?
        %i[exists? create destroy].all? { |method| method_defined?(method) }
      end

      def metaparam?(name)
        METAPARAMETERS.include?(name.to_sym)
      end

      def propertybyname(name)
        property_classes[name.to_sym]
      end
      alias validproperty? propertybyname

      def paramclass(name)
        parameter_classes[name.to_sym]
      end

      def validparameter?(name)
        !paramclass(name).nil? || metaparam?(name)
      end

      def attrclass(name)
        propertybyname(name) || paramclass(name) || Declarations.metaparameter_class(name.to_sym)
      end

      def attrtype(name)
        { property: propertybyname(name), param: paramclass(name), meta: metaparam?(name) }.find { |_, is| is }&.first
      end

      def validattr?(name)
        name.to_sym == :name || !attrclass(name).nil?
      end
      alias valid_parameter? validattr?

      # Each resource needs these lists several times, so they are kept until an attribute is declared.
      def forget_attributes
        @key_parameters = @attribute_order = nil
      end

      def key_attribute_parameters
        (@key_parameters ||= parameter_classes.values.select { |one| one.isnamevar? || one.name == :name }).dup
      end

      def key_attributes
        key_attribute_parameters.map(&:name)
      end

      # In the order in which a resource gets them.
      def allattrs
        keys = key_attributes
        keys + (attribute_order - keys)
      end

      def title_patterns
        raise DevError, "#{name} has several namevars, and so needs title_patterns" if key_attributes.size > 1

        [[/(.*)/m, [[key_attributes.first || :name]]]]
      end

      # The attributes that a title stands for.
      def parse_title(title)
        patterns = title_patterns or return { name: title }
        pattern, fields = patterns.find { |regexp, _| regexp.match?(title) }
        raise Error, "the title '#{title}' has none of the forms that #{name} takes" unless pattern

        texts = pattern.match(title).captures
        attributes = {}
        fields.each_with_index do |(attribute, convert), index|
          attributes[attribute] = convert ? convert.call(texts[index]) : texts[index]
        end
        attributes.compact
      end

      # The agent gives these their meaning. Here they are only kept.
      def self.metaparameter_class(name)
        @metaparameter_classes ||= METAPARAMETERS.to_h do |meta|
          [meta, Parameter.derive(meta, {}) do
            defaultto :notice if meta == :loglevel
            next unless RELATIONS.include?(meta)

            # To flatten a long list takes many times as long as to see that it is flat.
            munge { |given| given.is_a?(Array) && given.none?(Array) ? given.dup : [given].flatten }
          end]
        end
        @metaparameter_classes[name]
      end

      private

      # Other modules reopen attributes and providers under these names.
      def name_constant(name, kind)
        const_set(name, kind) if name.match?(/\A[A-Z]\w*\z/) && !const_defined?(name, false)
        kind
      end

      def attribute_order
        @attribute_order ||= (parameters & [:provider]) | validproperties | parameters | metaparams
      end

      def parameter_classes
        @parameter_classes ||= {}
      end

      def property_classes
        @property_classes ||= {}
      end
    end
  end
end
