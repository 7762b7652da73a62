# frozen_string_literal: true

module Puppet
  module Pops
    # Values as plain data.
    module Serialization
      extend Agent::Gaps

      # What is not plain data becomes a hash that names its type, or without `rich_data` text.
      class ToDataConverter
        include Agent::Gaps
        extend Agent::Gaps

        def self.convert(value, options = {})
          new(options).convert(value)
        end

        def initialize(options = {})
          @rich = options[:rich_data]
        end

        def convert(value)
          case value
          when nil, true, false, String, Integer, Float then value
          when Array then value.map { |item| convert(item) }
          when Hash then convert_hash(value)
          when Types::PSensitiveType::Sensitive then tagged('Sensitive', convert(value.unwrap))
          else @rich ? convert_rich(value) : as_text(value)
          end
        end

        private

        def convert_hash(hash)
          return tagged('Hash', convert(hash.flatten)) if @rich && !hash.keys.all?(String)

          hash.to_h { |key, item| [key.is_a?(String) ? key : as_text(key), convert(item)] }
        end

        def convert_rich(value)
          case value
          when :default then { key('type') => 'Default' }
          when Regexp then tagged('Regexp', value.source)
          when Types::PBinaryType::Binary, Time::TimeData then tagged(value.class.name[/\w+\z/], value.to_s)
          else Agent.refuse("serialising a #{value.class}")
          end
        end

        def as_text(value)
          Puppet.warning("a #{value.class} is serialised as text")
          value.is_a?(Regexp) ? value.inspect : value.to_s
        end

        def tagged(type, value)
          { key('type') => type, key('value') => value }
        end

        def key(part)
          Puppet.version.start_with?('5.') ? "__pcore_#{part}__" : "__p#{part}"
        end
      end
    end
  end
end
