# frozen_string_literal: true

module Agent
  # A resource that the agent applies itself, or a class or defined resource, as a module's Ruby sees it. It has
  # only the attributes, so that going through a large catalog loads no type and chooses no provider. For
  # anything more it makes a twin, which is a real instance of the type.
  class NativeResource
    include Gaps

    NAMEVARS = { file: :path, exec: :command, tidy: :path }.freeze
    TWIN_METHODS = %i[parameter parameters property properties retrieve to_resource refresh].freeze

    attr_reader :title
    attr_writer :tags

    # With nil for the attributes, they and the tags come from the catalog when they are first needed.
    def initialize(type_name, title, attributes)
      @type_name = type_name
      take(attributes, []) if attributes
      @title = title || original_parameters[own_name(:name)] or raise Puppet::Error, 'a resource needs a title'
      @lent = {}
    end

    def original_parameters
      take(*Catalog.attributes_and_tags(@type_name, title)) unless @original_parameters
      @original_parameters
    end

    def tags
      original_parameters && @tags
    end

    def type
      @type ||= @type_name != :class && Types.exist?(@type_name.to_s) ? @type_name : :component
    end

    def class
      Types.find(type.to_s) || super
    end

    def is_a?(kind)
      super || kind == Puppet::Type || (kind.name == type && kind < Puppet::Type) || false
    end
    alias kind_of? is_a?

    def instance_of?(kind)
      kind.name == type && is_a?(kind)
    end

    def [](name)
      name = own_name(name)
      return lend(name) if Puppet::Type::Declarations::RELATIONS.include?(name)

      value = original_parameters.fetch(name) { name == own_name(:name) ? title : default_of(name) }
      as_munged(name, value.respond_to?(:unwrap) ? value.unwrap : value)
    end
    alias value []
    alias should []

    def []=(name, value)
      name = own_name(name)
      Agent.call('catalog_set', @type_name.to_s, title, name.to_s, value) if catalog
      @twin = nil
      @lent.delete(name)
      original_parameters[name] = value
    end

    def hide(name)
      value = original_parameters[name]
      return if value.nil? || value.respond_to?(:unwrap)

      self[name] = Puppet::Pops::Types::PSensitiveType::Sensitive.new(value)
    end

    # It keeps them all among its original parameters.
    def later_parameters
      {}
    end

    # Hands on what was added to a list of relationships in place, as with `<<`.
    def take_back
      @lent.dup.each { |name, list| self[name] = list if list != [original_parameters[name]].flatten }
    end

    def to_hash
      [own_name(:name), *original_parameters.keys].to_h { |name| [name, self[name]] }
    end

    def name
      self[:name]
    end

    def catalog
      Catalog if Catalog.holds?(self)
    end

    def deleting?
      self[:ensure] == :absent
    end

    def noop?
      Puppet[:noop] || self[:noop].to_s == 'true'
    end

    def tagged?(*names)
      names.any? { |tag| tags.include?(tag.to_s.downcase) }
    end

    # It only keeps Puppet from warning about what it removes.
    def purging; end

    def provider
      twin.provider if self.class.paramclass(:provider)
    end

    TWIN_METHODS.each do |method|
      define_method(method) { |*arguments| twin.public_send(method, *arguments) }
    end

    def ref
      "#{Puppet::Resource.capitalize(@type_name)}[#{title}]"
    end
    alias to_s ref
    alias inspect ref

    def write_to_agent(writer)
      Puppet::Resource.new(ref).write_to_agent(writer)
    end

    def method_missing(name, *)
      Agent.refuse("`#{name}` of #{ref}")
    end

    def respond_to_missing?(*)
      false
    end

    private

    def take(attributes, tags)
      @original_parameters = attributes.transform_keys { |name| own_name(name) }
      @tags = tags if @tags.nil?
    end

    def own_name(name)
      name.to_sym == :name ? NAMEVARS.fetch(@type_name, :name) : name.to_sym
    end

    def twin
      @twin ||= Catalog.instantiate(self.class, title, original_parameters)
                       .tap { |made| made.eachparameter { |attribute| follow(attribute) } }
    end

    # The twin is never applied, so what a module does to one of its attributes has to reach this resource.
    def follow(attribute)
      resource = self
      attribute.define_singleton_method(attribute.is_a?(Puppet::Property) ? :should= : :value=) do |value|
        super(value)
        resource[name] = value
      end
      attribute.define_singleton_method(:sensitive=) do |hides|
        super(hides)
        resource.hide(name) if hides
      end
    end

    def lend(name)
      return unless original_parameters[name]

      Catalog.lenders << self
      @lent[name] ||= [original_parameters[name]].flatten
    end

    def attribute_class(name)
      Types.at_hand(@type_name.to_s)&.attrclass(name)
    end

    def default_of(name)
      kind = attribute_class(name)
      kind.new(resource: self).default if name != :provider && kind&.method_defined?(:default)
    end

    # A word of the attribute's own is a symbol.
    def as_munged(name, value)
      return value.sub(%r{(?<=.)/+\z}, '') if name == :path && @type_name == :file
      return value unless [String, TrueClass, FalseClass].include?(value.class) && type != :component

      kind = attribute_class(name)
      return name == :ensure && value.to_s.match?(/\A[a-z]+\z/) ? value.to_s.to_sym : value unless kind

      kind <= Puppet::Parameter::Boolean ? Puppet::Coercion.boolean(value) : kind.value_collection.munge(value)
    end
  end
end
