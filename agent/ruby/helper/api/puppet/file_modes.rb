# frozen_string_literal: true

module Puppet
  module Util
    # Modes as the type `file` takes them. The agent works them out.
    module SymbolicFileMode
      extend self # rubocop:disable Style/ModuleFunction
      extend Agent::Gaps

      OCTAL = /\A0?[0-7]{1,4}\z/.freeze

      def normalize_symbolic_mode(mode)
        return mode.to_s(8) if mode.is_a?(Integer)

        OCTAL.match?(mode) ? mode.to_i(8).to_s(8) : mode
      end

      def display_mode(mode)
        OCTAL.match?(mode) ? mode.rjust(4, '0') : mode
      end

      def valid_symbolic_mode?(mode)
        !Agent.call('apply_mode', normalize_symbolic_mode(mode).to_s, 0, false).nil?
      end

      def symbolic_mode_to_int(mode, current = 0, directory = false) # rubocop:disable Style/OptionalBooleanParameter
        Agent.call('apply_mode', mode.to_s, current, directory) or raise Error, "'#{mode}' is not a mode"
      end
    end

    # Security contexts, of which there are none without SELinux.
    module SELinux
      extend Agent::Gaps

      def selinux_support?
        Puppet.features.selinux? && Selinux.is_selinux_enabled == 1
      end
      module_function :selinux_support?
      public :selinux_support?

      %w[get_selinux_current get_selinux_default set_selinux set_selinux_default].each do |verb|
        define_method("#{verb}_context") { |*| Agent.refuse("#{verb}_context under SELinux") if selinux_support? }
      end
    end
  end
end
