# frozen_string_literal: true

module Puppet
  # The language's own values and data types. The agent answers all questions about types.
  module Pops
    extend Agent::Gaps

    # Data types, and the values that Ruby has no class for.
    module Types
      extend Agent::Gaps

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

      module PSensitiveType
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

      module PBinaryType
        # Bytes that are not text.
        class Binary
          include Agent::Gaps
          extend Agent::Gaps

          attr_reader :binary_buffer

          def self.from_binary_string(bytes)
            new(bytes)
          end

          def self.from_base64(text)
            new(text.unpack1('m'))
          end

          def initialize(bytes)
            @binary_buffer = bytes.b
          end

          def to_s
            [binary_buffer].pack('m0')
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
          Agent::Scope.current.call_function('sprintf', ['%s', self])
        end

        def write_to_agent(writer)
          writer.tagged(@tag, @attributes)
        end
      end

      # Types from text.
      class TypeParser
        include Agent::Gaps

        def self.singleton
          new
        end

        def parse(text, _context = nil)
          Agent.call('parse_type', text)
        end
      end

      # Types from values.
      module TypeCalculator
        extend Agent::Gaps

        def self.singleton
          self
        end

        def self.instance?(type, value)
          Agent.call('is_instance', type, value)
        end

        def self.infer_set(value)
          Agent.call('infer_type', value).tap { |type| type.sample = [value] if type.is_a?(PAnyType) }
        end
      end

      # Why a value is not of a type.
      class TypeMismatchDescriber
        include Agent::Gaps

        def self.singleton
          new
        end

        def describe_mismatch(subject, expected, actual)
          Agent.refuse('describing the mismatch of two types') unless actual.sample
          Agent.call('mismatch', expected, actual.sample.first, subject)
        end
      end

      # Iteration as the language's own functions do it.
      module Iterable
        extend Agent::Gaps

        def self.asserted_iterable(_function, value, *)
          items = Agent::Scope.current.call_function('map', [value]) { |item| item }.each
          items.define_singleton_method(:hash_style?) { value.is_a?(Hash) }
          items
        end
      end
    end

    # Times, to the nanosecond.
    module Time
      extend Agent::Gaps

      # What the two kinds share.
      class TimeData
        include Agent::Gaps
        extend Agent::Gaps
        include Comparable

        attr_reader :nsecs

        def initialize(nanoseconds)
          @nsecs = nanoseconds
        end

        def <=>(other)
          nsecs <=> other.nsecs if other.instance_of?(self.class)
        end

        def to_f
          nsecs.fdiv(1e9)
        end

        def to_i
          nsecs / 1_000_000_000
        end

        def format(format)
          Agent::Scope.current.call_function('strftime', [self, format])
        end
        alias strftime format

        def to_s
          Agent::Scope.current.call_function('new', [Types::TypeParser.new.parse('String'), self])
        end

        def write_to_agent(writer)
          writer.integer(is_a?(Timestamp) ? 'm' : 'n', nsecs)
        end
      end

      class Timestamp < TimeData; end
      class Timespan < TimeData; end
    end

    # Values as plain data.
    module Serialization
      extend Agent::Gaps

      # Plain data is its own serialised form.
      module ToDataConverter
        extend Agent::Gaps

        def self.convert(value, _options = nil)
          return value if Agent.call('is_instance', 'Data', value)

          Agent.refuse('serialising a value that is not Data')
        end
      end
    end

    # Where the manifest called from.
    module PuppetStack
      extend Agent::Gaps

      def self.top_of_stack
        Agent::Scope.current.ask('position')
      end

      def self.stacktrace
        [top_of_stack]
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
