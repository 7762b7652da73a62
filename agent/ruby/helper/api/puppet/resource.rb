# frozen_string_literal: true

module Puppet
  # A reference to a resource, perhaps with its attributes.
  class Resource
    include Enumerable
    include Agent::Gaps
    extend Agent::Gaps

    # `Puppet::Resource.indirection.find('Type/title')`: the resource as the host has it now.
    module Indirection
      extend Agent::Gaps

      def self.find(key)
        type_name, title = key.split('/', 2)
        type = Type.type(type_name) or raise Error, "there is no resource type #{type_name}"
        type.find_on_host(title)
      end
    end

    # For the attributes of a frozen resource.
    module Unchangeable
      %i[[]= clear delete delete_if keep_if merge! reject! replace select! store update].each do |method|
        define_method(method) { |*| Agent.refuse('changing a resource while the manifests are compiled') }
      end
    end

    # The catalog itself is Agent::Catalog.
    class Catalog
      extend Agent::Gaps

      class DuplicateResourceError < Error; end
    end

    class << self
      def indirection
        Indirection
      end

      # What a type's `new` is given, a hash or a resource, as a new hash.
      def attributes_of(given)
        attributes = given.to_hash.transform_keys(&:to_sym)
        given.is_a?(Resource) ? attributes.merge(title: given.title) : attributes
      end

      def capitalize(name)
        text = name.to_s
        text.include?(':') ? text.delete_prefix('::').split('::').map(&:capitalize).join('::') : text.capitalize
      end

      # Takes a type and a title, or one reference such as "File[/a]".
      def type_and_title(type, title)
        return [type.type, type.title] if type.is_a?(Resource)

        type = type.ref if type.respond_to?(:ref)
        if title.nil?
          match = /\A([^\[\]]+)\[(.*)\]\Z/m.match(type.to_s)
          raise ArgumentError, "#{type.inspect} is not a reference to a resource" unless match

          type, title = match.captures
        end
        type = capitalize(type.is_a?(Class) ? type.name : type)
        [type, type == 'Class' ? capitalize(title).sub(/\AMain\z/, 'main') : title]
      end
    end

    attr_reader :type, :title, :parameters
    alias type_name type
    # Modules only hand it on to `findresource`, for which the name does as well.
    alias resource_type type
    alias name title

    def initialize(type, title = nil, options = {})
      @type, @title = Resource.type_and_title(type, title)
      @parameters = options.fetch(:parameters, {}).transform_keys(&:to_sym)
    end

    # A frozen one is a copy from the catalog that is being compiled, so a change to it would be lost.
    def freeze
      @parameters.extend(Unchangeable)
      super
    end

    def to_hash
      @parameters.dup
    end

    def [](name)
      @parameters[key(name)]
    end

    def []=(name, value)
      Agent.refuse("changing #{ref}") if frozen?
      @parameters[key(name)] = value
    end

    def include?(name)
      @parameters.key?(key(name))
    end
    alias key? include?

    def each(&block)
      @parameters.each(&block)
    end

    # A run has only the one.
    def catalog
      Agent::Catalog
    end

    def catalog=(_catalog); end

    def resolve
      catalog.resource(type, title)
    end

    def to_ral
      Type.type(type).new(self)
    end

    def ref
      "#{type}[#{title}]"
    end
    alias to_s ref
    alias inspect ref

    def ==(other)
      other.is_a?(Resource) && ref == other.ref
    end
    alias eql? ==

    def hash
      ref.hash
    end

    def write_to_agent(writer)
      writer.tagged('R', type, title.to_s)
    end

    private

    def key(name)
      name.to_s.downcase.to_sym
    end

    # As a manifest wrote it. While compiling it is a data type, and prints as one: File['/a'].
    class Reference < Resource
      def to_s
        return ref unless Agent::Scope.current

        type == 'Class' ? "Class[#{title.downcase}]" : Agent.call('type_text', self)
      end
    end
  end
end
