# frozen_string_literal: true

module Agent
  # The resource types that modules define.
  module Types
    # Puppet's own, which come from no module. These are written out under api/puppet/built_in/.
    WRITTEN = %w[exec file group package service user].freeze
    # Of these, Ruby knows only the name.
    NAMED = %w[component filebucket notify resources schedule stage tidy whit].freeze
    # So it is with these, which moved into modules after Puppet 5.5.
    MOVED = %w[augeas cron host mount ssh_authorized_key sshkey].freeze

    @types = {}
    @files = {}
    @provider_files = {}

    class << self
      # Registers the type first, since its block may look for it.
      def define(type, &block)
        @types[type.name.to_s] = type
        type.class_eval(&block) if block
        type.ensurable if type.ensurable? && !type.validproperty?(:ensure)
        type.providify if type.provider_files.any?
        type
      rescue Exception # rubocop:disable Lint/RescueException
        @types.delete(type.name.to_s)
        raise
      end

      # A module's Ruby for the type, even where the agent has its own: providers inherit from `ini_setting`'s.
      def find(name)
        @types.fetch(name) do
          if file_of(name)
            require file_of(name)
          elsif WRITTEN.include?(name)
            Puppet::Type.const_get(name.capitalize)
          elsif built_in?(name)
            Puppet::Type::BuiltIn.define(name) { newparam(:name) }
          end
          @types[name]
        end
      end

      def loaded
        @types.values
      end

      def loaded_as(name)
        @types[name]
      end

      # The type, if that takes the loading of no module's file.
      def at_hand(name)
        WRITTEN.include?(name) ? find(name) : @types[name]
      end

      def exist?(name)
        built_in?(name) || !file_of(name).nil?
      end

      # The file of the provider that is a built-in type's default here, if that is a module's.
      def default_provider(name)
        type = find(name)
        [(type.defaultprovider&.source_file if type&.applicable_in_ruby?)]
      end

      # Attributes, namevars, whether names may repeat, whether titles need parsing, whether it refreshes itself.
      def describe_type(name)
        type = find(name) or raise Puppet::Error, "the file does not define the type '#{name}'"
        Agent.refuse("a provider of the type #{name}") unless type.applicable_in_ruby?
        # They may add attributes.
        type.load_providers if type.provider_files.any? { |path| !path.start_with?(library_of(name)) }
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
        managed = Catalog.of_type(type).grep_v(NativeResource).to_h { |resource| [resource.uniqueness_key, true] }
        strays = type.instances.reject { |found| managed[found.uniqueness_key] || Catalog.resource(name, found.title) }
        [strays.each(&:purging).each { |stray| Catalog.expect(stray) }.map(&:title)]
      end

      def library_of(name)
        (file_of(name) || "#{ROOT}/").delete_suffix("puppet/type/#{name}.rb")
      end

      def file_of(name)
        @files.fetch(name) { @files[name] = Loader.find("puppet/type/#{name}.rb") }
      end

      def provider_file_of(type, name)
        known = @provider_files[type] ||= {}
        known.fetch(name) { known[name] = Loader.find("puppet/provider/#{type}/#{name}.rb") }
      end

      private

      def built_in?(name)
        WRITTEN.include?(name) || NAMED.include?(name) || (MOVED.include?(name) && Agent.dialect?(:core_types_built_in))
      end
    end
  end
end
