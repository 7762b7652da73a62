# frozen_string_literal: true

module Agent
  # The resource types that modules define.
  module Types
    @types = {}

    class << self
      # Registers the type first, since its block may look for it.
      def define(type, &block)
        @types[type.name.to_s] = type
        type.class_eval(&block) if block
        acts_itself = %i[exists? create destroy].all? { |method| type.method_defined?(method) }
        type.ensurable if acts_itself && !type.validproperty?(:ensure)
        type.providify if type.provider_files.any?
        type
      rescue Exception # rubocop:disable Lint/RescueException
        @types.delete(type.name.to_s)
        raise
      end

      # A module's Ruby for the type, even where the agent has its own: providers inherit from `ini_setting`'s.
      def find(name)
        @types.fetch(name) do
          path = Loader.find("puppet/type/#{name}.rb")
          require path if path
          @types[name] || (NativeType.new(name.to_sym) if NativeType.exist?(name))
        end
      end

      def exist?(name)
        NativeType.exist?(name) || !Loader.find("puppet/type/#{name}.rb").nil?
      end

      # Attributes, namevars, whether names may repeat, whether titles need parsing, whether it refreshes itself.
      def describe_type(name)
        type = find(name) or raise Puppet::Error, "the file does not define the type '#{name}'"
        own_patterns = type.method(:title_patterns).owner != Puppet::Type::Declarations
        # As a symbol, the name `default` would arrive as the language's own value.
        [((type.allattrs - type.metaparams) | [:name]).map(&:to_s), type.key_attributes.map(&:to_s), !type.isomorphic?,
         own_patterns || type.key_attributes.size > 1, type.self_refresh ? true : false]
      end

      def parse_title(name, title)
        [find(name).parse_title(title).transform_keys(&:to_s)]
      end

      # The titles of what is on the host and not in the catalog.
      def unmanaged(name)
        type = find(name)
        raise Puppet::Error, "#{name} cannot be purged: it has no `ensure`" unless type.validproperty?(:ensure)

        Audit.check(type, type.defaultprovider)
        managed = Catalog.of_type(type).to_h { |resource| [resource.uniqueness_key, true] }
        strays = type.instances.reject { |found| managed[found.uniqueness_key] || Catalog.resource(name, found.title) }
        [strays.each(&:purging).each { |stray| Catalog.expect(stray) }.map(&:title)]
      end
    end
  end
end
