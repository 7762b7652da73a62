# frozen_string_literal: true

module Puppet
  # A resource of a module's type. Each `newtype` makes a subclass.
  class Type
    require_relative 'type_declarations'
    require_relative 'type_providers'

    include Util::Plugin
    extend Util::Plugin
    extend Declarations
    extend Providers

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

      def const_missing(name)
        found = type(name) if equal?(Type) && name.match?(/\A[A-Z][a-z0-9_]*\z/)
        found.is_a?(Class) ? found : super
      end
    end

    attr_accessor :title, :catalog, :file, :line, :tags
    attr_reader :provider, :original_parameters

    # Takes attributes by name. `title`, `catalog` and `sensitive_parameters` may be among them.
    def initialize(attributes)
      given = attributes.to_hash.transform_keys(&:to_sym)
      sensitive = given.delete(:sensitive_parameters)
      @catalog = given.delete(:catalog)
      @title = given.delete(:title) || given[:name] || given[name_var] or raise Error, 'a resource needs a title'
      @parameters = {}
      @tags = []
      self.class.load_providers
      @original_parameters = self.class.parse_title(@title.to_s).merge(given.transform_keys { |key| own_name(key) })
      assign(@original_parameters)
      validate if respond_to?(:validate) && !Agent::Catalog.waiting?(ref)
      mark_sensitive(Array(sensitive))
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

    def add_all_properties
      self.class.properties.each { |property| newattr(property) }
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

    def eachproperty(&block)
      properties.each(&block)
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
        kind = self.class.provider(chosen) or raise ArgumentError, "#{type} has no provider '#{chosen}'"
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
      keys = self.class.key_attributes
      keys.first if keys.one?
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

    def tagged?(*names)
      names.any? { |tag| tags.include?(tag.to_s.downcase) }
    end

    def log(text)
      send_log(self[:loglevel], text)
    end

    # Each property's value on the host, by name.
    def retrieve
      existence = property(:ensure)
      existence ||= newattr(:ensure) if self.class.needs_ensure_retrieved && self.class.validproperty?(:ensure)
      state = existence&.retrieve
      properties.to_h do |property|
        [property.name, property.equal?(existence) || state == :absent ? state : property.retrieve]
      end
    end

    def present?(current)
      current[:ensure] != :absent
    end

    def to_resource
      values = to_hash.reject { |name, _| self.class.validproperty?(name) }
      Resource.new(type, title, parameters: values.merge(retrieve.to_hash))
    end

    def flush
      provider.flush if provider.respond_to?(:flush)
    end

    def finish
      eachparameter { |parameter| parameter.post_compile if parameter.respond_to?(:post_compile) }
    end

    def pre_run_check; end

    private

    def own_name(name)
      raise Error, "#{type} has no attribute '#{name}'" unless self.class.validattr?(name)

      name.to_sym == :name ? name_var || :name : name.to_sym
    end

    # The name comes first and the provider next, since others may look at both. Defaults come last.
    def assign(given)
      self[name_var] = given[name_var] if name_var
      set_default(:provider) unless given.key?(:provider)
      present, missing = (self.class.allattrs - [name_var]).partition { |attribute| given.key?(attribute) }
      present.each { |attribute| self[attribute] = given[attribute] }
      missing.each { |attribute| set_default(attribute) }
    end

    def mark_sensitive(names)
      @parameters.each do |name, attribute|
        attribute.sensitive = names.include?(name) || (attribute.respond_to?(:is_sensitive) && attribute.is_sensitive)
      end
    end
  end
end
