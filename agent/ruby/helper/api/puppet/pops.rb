# frozen_string_literal: true

module Puppet
  # The language's own values and data types. The agent answers all questions about types.
  module Pops
    extend Agent::Gaps

    Agent.autoload_under self, 'api/puppet/pops', Serialization: 'serialization', Time: 'time'

    # Data types, and the values that Ruby has no class for.
    module Types
      extend Agent::Gaps

      %i[Iterable StringConverter TypeAsserter TypeAssertionError TypeCalculator TypeMismatchDescriber TypeParser]
        .each { |name| Agent.autoload_under self, 'api/puppet/pops', name => 'type_tools' }

      # Any data type, which the agent knows by its number.
      class PAnyType
        include Agent::Gaps

        # The value that the type was inferred from, if it was.
        attr_accessor :sample

        def initialize(handle)
          @handle = handle
        end

        def instance?(value)
          Agent.call('is_instance', self, value)
        end

        def assignable?(other)
          TypeCalculator.assignable?(self, other)
        end

        def create(*arguments)
          Agent::Scope.call('new', self, *arguments)
        end

        def generalize
          Agent.refuse("generalising the type #{self}") unless sample
          Agent::Scope.call('type', sample.first, 'generalized')
        end

        def to_s
          @to_s ||= Agent.call('type_text', self)
        end
        alias inspect to_s

        def name
          to_s[/\A[\w:]+/]
        end

        def ==(other)
          other.is_a?(PAnyType) && to_s == other.to_s
        end
        alias eql? ==

        def hash
          to_s.hash
        end

        def write_to_agent(writer)
          writer.integer('T', @handle)
        end
      end

      # The namespace of Sensitive.
      module PSensitiveType
        extend Agent::Gaps

        # A value that stays out of logs.
        class Sensitive
          attr_reader :unwrap

          def initialize(value)
            @unwrap = value
          end

          def to_s
            'Sensitive [value redacted]'
          end

          def inspect
            "#<#{self}>"
          end

          def ==(other)
            other.is_a?(Sensitive) && unwrap == other.unwrap
          end
          alias eql? ==

          def hash
            unwrap.hash
          end

          def write_to_agent(writer)
            writer.tagged('S', unwrap)
          end
        end
      end

      # The namespace of Binary.
      module PBinaryType
        extend Agent::Gaps

        # Bytes that are not text.
        class Binary
          include Agent::Gaps
          extend Agent::Gaps

          attr_reader :binary_buffer

          def self.from_binary_string(bytes)
            new(bytes)
          end

          def self.from_string(text)
            new(text.encode(Encoding::UTF_8))
          end

          def self.from_base64(text)
            new(text.unpack1('m'))
          end

          def self.from_base64_strict(text)
            new(text.unpack1('m0'))
          end

          def initialize(bytes)
            @binary_buffer = bytes.b
          end

          def to_s
            [binary_buffer].pack('m0')
          end

          def length
            binary_buffer.length
          end

          def ==(other)
            other.is_a?(Binary) && binary_buffer == other.binary_buffer
          end

          def write_to_agent(writer)
            writer.text('b', binary_buffer)
          end
        end
      end

      # A Deferred or an Error.
      class PuppetObject
        include Agent::Gaps

        def initialize(tag, attributes)
          @tag = tag
          @attributes = attributes
        end

        %w[name arguments msg kind details issue_code].each { |name| define_method(name) { @attributes[name] } }
        alias message msg

        def to_s
          Agent::Scope.call('sprintf', '%s', self)
        end

        def write_to_agent(writer)
          writer.tagged(@tag, @attributes)
        end
      end
    end

    # The namespace of HieraConfig.
    module Lookup
      extend Agent::Gaps

      # What backends use on the YAML that they read.
      module HieraConfig
        extend Agent::Gaps

        def self.symkeys_to_string(data)
          return data.map { |item| symkeys_to_string(item) } if data.is_a?(Array)
          return data unless data.is_a?(Hash)

          data.to_h { |key, item| [key.is_a?(Symbol) ? key.to_s : key, symkeys_to_string(item)] }
        end
      end
    end

    # Where the manifest called from.
    module PuppetStack
      extend Agent::Gaps

      def self.top_of_stack
        Agent::Scope.current&.ask('position') || []
      end

      def self.stacktrace
        [top_of_stack].reject(&:empty?)
      end
    end

    # The namespace of Runtime3ResourceSupport.
    module Evaluator
      extend Agent::Gaps

      # A resource type is known by its name.
      module Runtime3ResourceSupport
        extend Agent::Gaps

        def self.find_resource_type_or_class(_scope, name)
          Resource.capitalize(name)
        end
        singleton_class.alias_method :find_resource_type, :find_resource_type_or_class
      end
    end
  end
end
