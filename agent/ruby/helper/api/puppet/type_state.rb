# frozen_string_literal: true

module Puppet
  class Type
    # A resource's properties, and what the host has of them.
    module State
      # Each property's value on the host, by name.
      def retrieve
        existence = property(:ensure)
        existence ||= newattr(:ensure) if self.class.needs_ensure_retrieved && self.class.validproperty?(:ensure)
        state = existence&.retrieve
        properties.to_h do |property|
          [property.name, property.equal?(existence) || state == :absent ? state : property.retrieve]
        end
      end

      def insync?(current)
        properties.all? { |one| one.safe_insync?(current.fetch(one) { current[one.name] }) }
      end

      def add_all_properties
        self.class.properties.each { |property| newattr(property) }
      end

      def eachproperty(&block)
        properties.each(&block)
      end

      def flush
        provider.flush if provider.respond_to?(:flush)
      end

      def present?(current)
        current[:ensure] != :absent
      end

      def to_resource
        values = to_hash.reject { |name, _| self.class.validproperty?(name) }
        Resource.new(type, title, parameters: values.merge(retrieve.to_hash))
      end

      def currentpropvalues
        retrieve.to_hash.transform_keys { |name| parameter(name) }
      end

      def retrieve_resource
        Resource.new(type, title, parameters: retrieve.to_hash)
      end
    end
  end
end
