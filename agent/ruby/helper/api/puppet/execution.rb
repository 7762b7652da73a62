# frozen_string_literal: true

module Puppet
  module Util
    # The commands of providers and functions.
    module Execution
      extend Agent::Gaps

      # A command's output, with how it ended.
      class ProcessOutput < String
        attr_reader :exitstatus

        def initialize(text, exitstatus)
          super(text)
          @exitstatus = exitstatus
        end
      end

      WITHOUT_USER = POSIX::USER_ENV_VARS.to_h { |name| [name, nil] }.freeze
      C_LOCALE = POSIX::LOCALE_ENV_VARS.to_h { |name| [name, nil] }.merge('LANG' => 'C', 'LC_ALL' => 'C').freeze

      class << self
        def execute(command, options = { failonfail: true, combine: true })
          shown = options[:sensitive] ? '[redacted]' : Array(command).flatten.join(' ')
          Puppet.debug { "Executing: '#{shown}'" }
          result = Agent::Commands.run(command, environment(options), spawn_options(options))
          output = ProcessOutput.new(options[:squelch] ? '' : result.output, result.exitstatus)
          return output if result.exitstatus&.zero? || !options[:failonfail]

          ending = result.exitstatus || "signal #{result.signal}"
          raise ExecutionFailure, "Execution of '#{shown}' returned #{ending}: #{output.scrub.strip}"
        end

        def execpipe(command, failonfail = true) # rubocop:disable Style/OptionalBooleanParameter
          yield StringIO.new(execute(Array(command).join(' '), failonfail: failonfail, combine: true))
        end

        def execfail(command, error_class)
          execute(command)
        rescue ExecutionFailure => e
          raise error_class, e.message, e.backtrace
        end

        private

        def environment(options)
          custom = (options[:custom_environment] || {}).transform_keys(&:to_s)
          WITHOUT_USER.merge(options.fetch(:override_locale, true) ? C_LOCALE : {}, custom)
        end

        def spawn_options(options)
          cwd = options[:cwd]
          raise ArgumentError, "the working directory #{cwd} does not exist" if cwd && !File.directory?(cwd)

          { merge: options[:combine], user: options[:uid]&.to_s, group: options[:gid]&.to_s, cwd: cwd,
            sensitive: options[:sensitive], input: options[:stdinfile] && File.binread(options[:stdinfile]) }
        end
      end

      private

      def execute(*arguments)
        Execution.execute(*arguments)
      end

      def execpipe(*arguments, &block)
        Execution.execpipe(*arguments, &block)
      end

      def execfail(*arguments)
        Execution.execfail(*arguments)
      end
    end

    # Differences between files.
    module Diff
      module_function

      def diff(old_path, new_path)
        Execution.execute(['diff', '-u', old_path, new_path], failonfail: false, combine: false)
      end
    end
  end
end
