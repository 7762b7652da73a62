# frozen_string_literal: true

module Puppet
  module ResourceApi
    # What the parameters and properties of a registered type share: a value is kept as it was given, an array too.
    module Attribute
      # Puppet::Type takes `false` for "no value", so booleans pass through it as symbols.
      SYMBOLS = { true => :true, false => :false }.freeze

      # The value as the provider gets it.
      attr_reader :plain

      def self.declare(type, name, options)
        attribute = case options[:behaviour]
                    when :namevar, :parameter, :read_only
                      type.newparam(name, parent: Given, namevar: options[:behaviour] == :namevar)
                    else type.newproperty(name, parent: Compared)
                    end
        attribute.sensitive(true) if options[:sensitive]
        return if options[:default].nil? || options[:behaviour] == :read_only

        # A provider may change what it is given, so each resource has its own copy.
        attribute.defaultto { SYMBOLS.fetch(options[:default]) { |value| Marshal.load(Marshal.dump(value)) } }
      end

      private

      def accept(value)
        definition = resource.type_definition
        raise ResourceError, "'#{name}' can only be read" if definition.attributes.dig(name, :behaviour) == :read_only

        value = SYMBOLS.key(value) if SYMBOLS.value?(value)
        reason = definition.mismatch(name, value)
        raise ResourceError, reason if reason

        @plain = value
      end

      # A namevar, a parameter or a read-only attribute.
      class Given < Parameter
        include Attribute

        alias value plain

        def value=(value)
          accept(value)
        end
      end

      # An attribute that is compared with what `get` gave.
      class Compared < Property
        include Attribute

        def should
          name == :ensure ? plain&.to_sym : SYMBOLS.fetch(plain, plain)
        end

        def should=(value)
          @should = [accept(name == :ensure ? value.to_s : value)]
        end

        def insync?(current)
          verdict, @words = resource.ask_insync(name)
          return verdict unless verdict.nil?

          name == :ensure ? current.to_s == plain : super
        end

        def sync; end

        def change_to_s(current, wanted)
          @words.to_s.empty? ? super : @words
        end
      end

      # Gives the provider's `insync?` its say in a type that has nothing to compare.
      class Trigger < Compared
        NAME = :rsapi_custom_insync_trigger

        defaultto 'in sync'

        def should=(value)
          @should = [@plain = value]
        end

        def change_to_s(*)
          @words.to_s.empty? ? 'the provider found it out of sync' : @words
        end
      end
    end
  end
end
