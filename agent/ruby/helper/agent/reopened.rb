# frozen_string_literal: true

module Agent
  # Finds where modules have changed how a built-in type or one of its providers behaves. The agent's own code
  # would not follow such a change, so the resources that it concerns run in Ruby, or are refused.
  module Reopened
    NAMES_A_BUILT_IN = /Type\W+(?:type\W+)?(?:#{(Types::WRITTEN + Types::NAMED + Types::MOVED).join('|')})\b/i.freeze

    @files_seen = 0

    class << self
      # The module's file that changes how a resource of this type and provider is applied; or nil.
      def file_for(name, provider, with_providers)
        type = with_providers ? Types.find(name) : Types.loaded_as(name)
        return [nil] unless type
        return [other_modules_file(type, with_providers)] unless type.is_a?(Puppet::Type::BuiltIn)

        type.load_every_provider if with_providers && Types::WRITTEN.include?(name)
        change = changes(type, provider).first
        refuse(change, "changing the type #{name}") if change && !type.applicable_in_ruby?
        [change&.first]
      end

      # For code that was loaded after the agent had asked. A check takes milliseconds, so one serves for all the
      # files that name no built-in type: `check_put_off` makes it, before the next step.
      def check_new_files
        return if @files_seen == Loader.files.size

        @is_due = true
        check_put_off if Loader.files.drop(@files_seen).any? { |path| names_a_built_in?(path) }
        @files_seen = Loader.files.size
      end

      def check_put_off
        check_native_resources if @is_due
        @is_due = false
      end

      private

      def names_a_built_in?(path)
        !File.file?(path) || NAMES_A_BUILT_IN.match?(File.binread(path))
      end

      def check_native_resources
        Types.loaded.grep(Puppet::Type::BuiltIn).each do |type|
          next if [type, *type.own_provider_classes].all? { |kind| methods_of_modules(kind).empty? } &&
                  attribute_changes(type).empty?

          Catalog.of_type(type).grep(NativeResource).each do |resource|
            change = changes(type, resource.original_parameters[:provider]).first
            refuse(change, "changing the type #{type.name} from the provider of another") if change
          end
        end
      end

      # For a module's type for which the agent has a deputy. What a provider's file does to an attribute is for
      # that provider's resources, which run in Ruby as it is.
      def other_modules_file(type, with_providers)
        type.load_providers if with_providers
        library = Types.library_of(type.name.to_s)
        providers = type.provider_hash.values.select { |kind| kind.source_file&.start_with?(library) }
        attributes = (type.allattrs - type.metaparams).map { |name| type.attrclass(name) }
        files = files_with_methods([type, *providers]) +
                (files_with_methods(attributes) - type.provider_hash.values.map(&:source_file))
        files.find { |path| !path.start_with?(library) }
      end

      def files_with_methods(kinds)
        kinds.flat_map { |kind| methods_of_modules(kind) }.map { |method| method.source_location.first }
      end

      # Each as its file and line.
      def changes(type, provider)
        methods = methods_of_modules(type) + methods_in_provider(type, provider)
        attribute_changes(type) + methods.filter_map { |method| place_if_it_acts(type, method) }
      end

      def methods_in_provider(type, name)
        changed = type.own_provider_classes.to_h { |kind| [kind, methods_of_modules(kind)] }
        return [] if changed.values.all?(&:empty?)

        changed.fetch(name ? type.provider_hash[name.to_sym] : type.defaultprovider, [])
      end

      # An attribute that a module adds concerns only the resources that set it, unless it is a property with a default.
      def attribute_changes(type)
        (type.allattrs - type.metaparams).flat_map do |name|
          kind = type.attrclass(name)
          next methods_of_modules(kind).map(&:source_location) if type.own_attributes.include?(kind)

          acts = type.own_attributes.any? { |own| own.name == name } ||
                 (type.validproperty?(name) && kind.method_defined?(:default))
          acts ? [type.place_of_added(name)] : []
        end.compact
      end

      # A method that only modules' own code calls changes nothing. One that nothing calls stands for an inner
      # method of Puppet's.
      def place_if_it_acts(type, method)
        return method.source_location if Audit.mentioned?(method.name, Audit.helper_files)
        return if Audit.mentioned?(method.name, Loader.files)

        refuse(method.source_location, "replacing Puppet's inner method `#{method.name}` in the type #{type.name}")
      end

      def methods_of_modules(kind)
        owners = [kind, kind.singleton_class].flat_map(&:ancestors) -
                 [Puppet::Type, Puppet::Provider, Puppet::Property].flat_map { |base| [base, base.singleton_class] }
                                                                   .flat_map(&:ancestors)
        owners.flat_map do |owner|
          (owner.instance_methods(false) + owner.private_instance_methods(false))
            .map { |name| owner.instance_method(name) }
            .select { |method| Loader.files.include?(method.source_location&.first) }
        end
      end

      def refuse(place, what)
        Agent.refuse(what)
      rescue Unsupported => e
        e.set_backtrace([place.join(':')])
        raise
      end
    end
  end
end
