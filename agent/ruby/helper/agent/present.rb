# frozen_string_literal: true

module Agent
  # What the host has of a module's type, for `puppet resource` to show.
  module Present
    class << self
      # Gives the title and the attributes of each: of all if `title` is nil. `given` says where to look.
      def find(name, title, given)
        type = Types.find(name)
        Audit.check(type, type.defaultprovider)
        return type.instances.map { |one| describe(type, one.to_resource) } unless title
        return [describe(type, type.find_on_host(title))] if given.empty?

        resource = type.new_in_ruby(given.transform_keys(&:to_sym).merge(title: title))
        kind = resource.provider.class
        kind.prefetch(resource.name => resource) if kind.respond_to?(:prefetch)
        [describe(type, resource.to_resource)]
      end

      private

      def describe(type, resource)
        shown = type.validproperties + [:provider]
        values = resource.to_hash.to_h { |name, value| [name.to_s, plain(value)] }.select do |name, value|
          shown.include?(name.to_sym) && ![nil, '', [], {}].include?(value) && (value != 'absent' || name == 'ensure')
        end
        [resource.title.to_s, values]
      end

      def plain(value)
        case value
        when Array then value.map { |item| plain(item) }
        when Hash then value.to_h { |key, item| [plain(key), plain(item)] }
        when nil, true, false, Integer, Float, String then value
        when Puppet::Provider then value.class.name.to_s
        else value.to_s
        end
      end
    end
  end
end
