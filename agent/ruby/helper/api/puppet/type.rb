# frozen_string_literal: true

module Puppet
  # A resource of a module's type. Each `newtype` makes a subclass.
  class Type
    require_relative 'type_declarations'
    require_relative 'type_providers'
    require_relative 'type_relations'
    require_relative 'type_state'

    include Util::Plugin
    include Relations
    include State
    extend Util::Plugin
    extend Declarations
    extend Providers

    Agent.autoload_under self, 'api/puppet', BuiltIn: 'built_in'
    Agent::Types::WRITTEN.each { |name| Agent.autoload_under self, 'api/puppet/built_in', name.capitalize => name }

    class << self
      def newtype(name, options = {}, &block)
        type = Class.new(options[:parent] || Type)
        type.name = name.to_sym
        type.self_refresh = options[:self_refresh]
        Type.const_set(name.to_s.capitalize, type)
        Agent::Types.define(type, &block)
      end

      def type(name)
        Agent::Types.find(name.to_s.downcase)
      end

      # A resource that a provider in Ruby is to apply.
      def new_in_ruby(attributes)
        new(attributes)
      end

      def applicable_in_ruby?
        true
      end

      def ===(other)
        other.is_a?(self)
      end

      def const_missing(name)
        found = type(name) if equal?(Type) && name.match?(/\A[A-Z][a-z0-9_]*\z/)
        found.is_a?(Class) ? found : super
      end
    end

    # The metaparameters that the agent goes by when the step's turn has come.
    AGENTS_OWN = %i[noop loglevel schedule].freeze

    attr_accessor :title, :catalog, :file, :line, :tags
    attr_reader :provider, :original_parameters

    # Takes attributes by name. `title`, `catalog` and `sensitive_parameters` may be among them.
    def initialize(attributes)
      given = Resource.attributes_of(attributes)
      sensitive = given.delete(:sensitive_parameters)
      @catalog = given.delete(:catalog)
      @title = given.delete(:title) || given[:name] || given[name_var] or raise Error, 'a resource needs a title'
      @parameters = {}
      @tags = []
      self.class.load_providers
      @original_parameters = self.class.parse_title(@title.to_s).merge(given.transform_keys { |key| own_name(key) })
      assign(@original_parameters)
      validate if respond_to?(:validate) && !Agent::Catalog.waiting?(ref)
      set_sensitive_parameters(Array(sensitive))
      @assigned = true
    end

    def [](name)
      parameter(own_name(name))&.value
    end

    def []=(name, value)
      raise Error, "'#{name}' cannot be nil" if value.nil?

      attribute = newattr(own_name(name))
      begin
        attribute&.value = value
      rescue Error, ArgumentError => e
        raise ResourceError, "Parameter #{name} failed on #{ref}: #{e.message}", e.backtrace
      end
      return unless @assigned

      later_parameters[own_name(name)] = value
      return unless AGENTS_OWN.include?(name.to_sym) && Agent::Catalog.holds?(self)

      Agent.call('catalog_set', type.to_s, title, name.to_s, value)
    end

    # What has been set since the resource was made, as it was given.
    def later_parameters
      @later_parameters ||= {}
    end

    # The attribute's object, made if need be. Nil if the provider lacks a feature that it needs.
    def newattr(name)
      kind = name.is_a?(Class) ? name : self.class.attrclass(name)
      raise Error, "#{type} has no attribute '#{name}'" unless kind

      if provider && !provider.class.supports_parameter?(kind)
        debug("the provider #{provider.class.name} does not manage '#{kind.name}'")
      else
        @parameters[kind.name] ||= kind.new(resource: self)
      end
    end

    def set_default(name)
      return if @parameters.key?(name) || !self.class.attrclass(name)&.method_defined?(:default)

      attribute = newattr(name)
      default = attribute&.default
      default ? attribute.value = default : delete(name)
    end

    def delete(name)
      @parameters.delete(name.to_sym)
    end

    def parameter(name)
      @parameters[name.to_sym]
    end

    def parameters
      @parameters.dup
    end

    def eachparameter(&block)
      @parameters.values_at(*self.class.allattrs).compact.each(&block)
    end

    def property(name)
      parameter(name) if self.class.validproperty?(name)
    end

    def properties
      @parameters.values_at(*self.class.validproperties).compact
    end

    def propertydefined?(name)
      @parameters.key?(name.to_sym)
    end

    def should(name)
      property(name)&.should
    end

    def value(name)
      parameter(name)&.value
    end

    def to_hash
      @parameters.transform_values(&:value)
    end

    def provider=(chosen)
      unless chosen.is_a?(Provider)
        kind = self.class.provider(chosen) || self.class.lack_provider(chosen)
        raise(Agent.refusal = kind.refusal) if kind.refusal

        chosen = kind.new(self)
      end
      chosen.resource = self
      @provider = chosen
    end

    def type
      self.class.name
    end

    def name
      self[:name]
    end

    # The namevar, if there is exactly one.
    def name_var
      @name_var ||= self.class.key_attributes.then { |keys| keys.first if keys.one? }
    end

    def uniqueness_key
      self.class.key_attributes.sort.map { |key| self[key] }
    end

    def ref
      "#{type.to_s.capitalize}[#{title}]"
    end
    alias to_s ref
    alias inspect ref
    alias path ref
    alias log_source ref

    def managed?
      properties.any? { |property| property.should && !property.class.unmanaged }
    end

    def deleting?
      should(:ensure) == :absent
    end

    def isomorphic?
      self.class.isomorphic?
    end

    def self_refresh?
      self.class.self_refresh
    end

    def virtual?
      false
    end
    alias exported? virtual?
    alias exported virtual?

    def parameters_with_value
      self.class.allattrs.filter_map { |name| parameter(name) }.select(&:value)
    end

    def add_property_parameter(name)
      return false if !self.class.validproperty?(name) || parameter(name)

      !newattr(name).nil?
    end

    def purging
      @purging = true
    end

    def purging?
      @purging == true
    end

    def noop?
      Puppet[:noop] || self[:noop].to_s == 'true'
    end
    alias noop noop?

    def tag(*names)
      tags.concat(names.flatten.map { |name| name.to_s.downcase }).uniq!
    end

    def tagged?(*names)
      names.any? { |tag| tags.include?(tag.to_s.downcase) }
    end

    def log(text)
      send_log(self[:loglevel], text)
    end

    def finish
      eachparameter { |parameter| parameter.post_compile if parameter.respond_to?(:post_compile) }
    end

    def pre_run_check; end

    # Whether what it generates comes before it.
    def depthfirst?
      false
    end

    # Only a built-in type can tell beforehand that a refresh would do nothing.
    def needs_refresh?
      true
    end

    def write_to_agent(writer)
      Resource.new(ref).write_to_agent(writer)
    end

    private

    def own_name(name)
      own = name.to_sym
      raise Error, "#{type} has no attribute '#{name}'" unless @parameters&.key?(own) || self.class.validattr?(name)

      own == :name ? name_var || :name : own
    end

    # The name comes first and the provider next, since others may look at both. Defaults come last.
    def assign(given)
      self[name_var] = given[name_var] if name_var
      set_default(:provider) unless given.key?(:provider)
      present, missing = (self.class.allattrs - [name_var]).partition { |attribute| given.key?(attribute) }
      present.each { |attribute| self[attribute] = given[attribute] }
      missing.each { |attribute| set_default(attribute) }
    end

    def set_sensitive_parameters(names)
      @parameters.each do |name, attribute|
        attribute.sensitive = names.include?(name) || (attribute.respond_to?(:is_sensitive) && attribute.is_sensitive)
      end
    end
  end
end
