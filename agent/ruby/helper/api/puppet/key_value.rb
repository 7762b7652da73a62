# frozen_string_literal: true

module Puppet
  class Property
    # Pairs that the provider handles as a hash, and that a manifest gives as one, or as `key=value` strings.
    # Unless its membership is `inclusive`, keys that the manifest does not name stay.
    class KeyValue < Property
      class << self
        attr_accessor :log_only_changed_or_new_keys
      end

      def separator
        '='
      end

      def delimiter
        ';'
      end

      def membership
        :key_value_membership
      end

      def inclusive?
        resource[membership] == :inclusive
      end

      def unsafe_validate(value)
        return if value.is_a?(Hash) || (value.is_a?(String) && value.include?(separator.to_s))

        raise ArgumentError, "#{name} takes a hash, or pairs such as 'key#{separator}value'"
      end

      def unsafe_munge(value)
        value.is_a?(Hash) ? value.to_h { |key, item| [key.to_s.strip.to_sym, item.to_s.strip] } : value
      end

      def should
        return unless @should

        wanted = @should.first.is_a?(Hash) ? @should.first : @should.to_h { |pair| split(pair) }
        current = retrieve
        return wanted unless current.is_a?(Hash)

        (inclusive? ? current.transform_values { nil } : current).merge(wanted)
      end

      def retrieve
        provider&.send(name) || :absent
      end

      def insync?(current)
        !current || current == should
      end

      def is_to_s(pairs)
        pairs.is_a?(Hash) ? pairs.compact.map { |pair| pair.join(separator) }.join(delimiter) : super
      end
      alias should_to_s is_to_s
      alias hash_to_key_value_s is_to_s

      private

      def split(pair)
        key, value = pair.split(separator)
        [key.strip.to_sym, value]
      end
    end
  end
end
