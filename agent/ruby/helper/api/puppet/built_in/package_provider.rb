# frozen_string_literal: true

module Puppet
  class Provider
    # What providers of packages derive from. They list `instances`, or `query` one package.
    class Package < Provider
      def self.prefetch(packages)
        instances.each { |found| packages[found.name]&.provider = found }
      end

      def properties
        @property_hash = query || {} if @property_hash.empty?
        @property_hash[:ensure] = self.class.feature?(:purgeable) ? :purged : :absent if @property_hash.empty?
        @property_hash.dup
      end

      def flush
        @property_hash.clear
      end

      def validate_source(_source)
        true
      end

      # Each entry of a hash becomes `key=value`.
      def join_options(options)
        options&.flat_map { |option| option.is_a?(Hash) ? option.sort.map { |pair| pair.join('=') } : option }
      end

      # For a tool of which a host may have several, told apart by the attribute `command`.
      class Targetable < Package
        def self.prefetch(packages)
          own = Agent::Catalog.of_type(resource_type).grep_v(Agent::NativeResource) | packages.values
          own.select { |package| package.provider.instance_of?(self) }
             .group_by { |package| package.original_parameters[:command] }.each do |command, group|
            found = instances(command).to_h { |one| [one.name, one] }
            group.each { |package| package.provider = found[package.name] if found[package.name] }
          end
        end

        def self.validate_command(command)
          raise Error, "the provider #{name} lacks its command #{command}".strip unless command && ::File.file?(command)
        end

        def resource_or_provider_command
          resource.original_parameters.fetch(:command) { self.class.provider_command }
        end
      end
    end
  end
end
