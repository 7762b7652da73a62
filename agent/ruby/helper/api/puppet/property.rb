# frozen_string_literal: true

module Puppet
  # An attribute that stands for something on the host. Modules read `@should`, which is always an array.
  class Property < Parameter
    Agent.autoload_under self, 'api/puppet', KeyValue: 'key_value'

    class << self
      attr_accessor :unmanaged, :idempotent
      attr_writer :array_matching

      def array_matching
        (@array_matching || :first).to_sym
      end

      # The block, or the method that the options name, brings the host to this value.
      def newvalue(name, options = {}, &block)
        choice = value_collection.add(name, options.dup)
        return choice unless block

        define_method(choice.options[:method] ||= "set_#{choice.name}", &block)
        choice
      end
    end

    attr_reader :shouldorig

    def should
      return unless @should

      match_all? ? @should.map { |item| unmunge(item) } : unmunge(@should.first)
    end

    def should=(values)
      @shouldorig = values.is_a?(Array) ? values : [values]
      @shouldorig.each { |item| validate(item) }
      @should = @shouldorig.map { |item| munge(item) }
    end

    def value
      should
    end

    def value=(values)
      self.should = values
    end

    def unsafe_validate(value)
      super
      needed = self.class.value_collection.match?(value)&.options&.fetch(:required_features, nil)
      return if needed.nil? || provider.nil? || provider.satisfies?(needed)

      raise ArgumentError, "'#{value}' needs #{Array(needed).join(', ')}, which #{provider.class.name} lacks"
    end

    # Whether bringing the host to the wanted value does all that a refresh would.
    def invalidates_refreshes?
      self.class.value_collection.match?(@should&.first)&.options&.fetch(:invalidate_refreshes, false)
    end

    def match_all?
      self.class.array_matching == :all
    end

    def retrieve
      provider.send(name)
    end

    def safe_insync?(current)
      @should.nil? || insync?(current)
    end

    def insync?(current)
      return true if @should.empty?
      return [@should, @should.map(&:to_s)].include?(current) if match_all?

      @should.any? { |wanted| property_matches?(current, wanted) }
    end

    def property_matches?(current, wanted)
      [wanted, wanted.to_s].any? { |form| current == form }
    end

    def sync
      set(should)
    end

    def set(value)
      setter = self.class.value_collection.match?(value)&.options&.fetch(:method, nil)
      setter && respond_to?(setter) ? send(setter) : call_provider(value)
    end

    def call_provider(value)
      raise Error, "the provider #{provider&.class&.name} cannot set '#{name}'" unless provider.respond_to?("#{name}=")

      provider.send("#{name}=", value)
    end

    def is_to_s(value)
      self.class.format_value_for_display(value)
    end

    def should_to_s(value)
      self.class.format_value_for_display(value)
    end

    def change_to_s(current, wanted)
      return "defined '#{name}' as #{should_to_s(wanted)}" if current == :absent
      return "undefined '#{name}' from #{is_to_s(current)}" if Array(wanted) == [:absent]

      "#{name} changed #{is_to_s(current)} to #{should_to_s(wanted)}"
    end

    # Whether the thing exists. The provider answers and acts, or else the resource itself.
    class Ensure < Property
      def self.defaultvalues
        newvalue(:present) { whoever_can(:create).create }
        newvalue(:absent) { whoever_can(:destroy).destroy }
      end

      defaultto { :present if resource.managed? }

      def retrieve
        whoever_can(:exists?).exists? ? :present : :absent
      end

      def change_to_s(current, wanted)
        return 'created' if current.nil? || current == :absent

        wanted == :absent ? 'removed' : super
      end

      private

      def whoever_can(method)
        [provider, resource].find { |one| one.respond_to?(method) } or
          raise DevError, "neither #{resource.type} nor its provider has a method `#{method}`"
      end
    end

    # Takes true, false, yes and no, and gives true or false.
    class Boolean < Property
      def unsafe_munge(value)
        Coercion.boolean(value)
      end
    end

    # A list that the provider handles as one delimited string. Unless its membership is `inclusive`, members
    # that the manifest does not name stay.
    class List < Property
      def delimiter
        ','
      end

      def membership
        :membership
      end

      def inclusive?
        resource[membership] == :inclusive
      end

      def dearrayify(members)
        members.sort.join(delimiter)
      end

      def should
        return unless @should

        dearrayify(inclusive? ? @should : @should | members_of(retrieve))
      end

      def retrieve
        current = provider&.send(name) || :absent
        current.is_a?(String) ? current.split(delimiter) : current
      end

      def insync?(current)
        !current || dearrayify(members_of(current)) == should
      end

      def is_to_s(current)
        current.is_a?(Array) ? current.join(delimiter) : super
      end

      private

      def members_of(current)
        current.is_a?(Array) ? current : []
      end
    end

    # A list whose order matters.
    class OrderedList < List
      def dearrayify(members)
        members.join(delimiter)
      end
    end
  end
end
