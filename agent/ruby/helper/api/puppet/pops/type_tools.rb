# frozen_string_literal: true

module Puppet
  module Pops
    module Types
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

        class << self
          def singleton
            self
          end
          alias new singleton

          def instance?(type, value)
            Agent.call('is_instance', type, value)
          end

          def assignable?(wider, narrower)
            instance?("Type[#{wider}]", narrower)
          end

          def infer_set(value)
            Agent.call('infer_type', value).tap { |type| type.sample = [value] if type.is_a?(PAnyType) }
          end

          def infer(value)
            Agent::Scope.call('type', value, 'reduced').tap { |type| type.sample = [value] if type.is_a?(PAnyType) }
          end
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

      class TypeAssertionError < Puppet::Error; end

      # Gives the value, if it is of the type.
      module TypeAsserter
        extend Agent::Gaps

        def self.assert_instance_of(subject, type, value, nil_ok = false) # rubocop:disable Style/OptionalBooleanParameter
          return value if (nil_ok && value.nil?) || TypeCalculator.instance?(type, value)

          subject = block_given? ? yield(subject) : subject
          subject = format(*subject) if subject.is_a?(Array)
          raise TypeAssertionError, Agent.call('mismatch', type, value, "#{subject} has wrong type,")
        end
      end

      # As `String($value, $formats)`.
      module StringConverter
        extend Agent::Gaps

        def self.singleton
          self
        end

        def self.convert(value, formats = :default)
          Agent::Scope.call('new', TypeParser.new.parse('String'), value, formats)
        end
      end

      # Iteration as the language's own functions do it.
      module Iterable
        extend Agent::Gaps

        def self.asserted_iterable(_function, value, *)
          items = Agent::Scope.call('map', value) { |item| item }.each
          items.define_singleton_method(:hash_style?) { value.is_a?(Hash) }
          items
        end
      end
    end
  end
end
