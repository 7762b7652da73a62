# frozen_string_literal: true

# The API of custom facts.
module Facter
  extend Agent::Gaps

  class ResolveCustomFactError < StandardError; end

  class << self
    def add(name, options = {}, &block)
      Agent::Facts.define(name).tap { |fact| fact.define_resolution(nil, options, &block) }
    end

    def define_fact(name, _options = {}, &block)
      Agent::Facts.define(name).tap { |fact| fact.instance_eval(&block) if block }
    end

    def value(name)
      Agent::Facts.value(name)
    end

    def fact(name)
      found = value(name)
      Agent::Facts.defined(name) || (Util::Fact.new(name) unless found.nil?)
    end
    alias [] fact

    def core_value(name)
      Agent.call('built_in_fact', name.to_s.downcase)
    end

    def to_hash
      Agent.call('all_facts')
    end

    def list
      to_hash.keys.sort
    end

    def each(&block)
      to_hash.each(&block)
      self
    end

    # Definitions load on demand, so there are none to forget or to load ahead.
    def flush
      Agent::Facts.flush
    end
    alias clear flush
    alias reset flush

    def loadfacts; end

    def version
      value(:facterversion)
    end

    def debug(text)
      Agent.log(:debug, "Facter: #{text}")
    end
    alias debugonce debug

    def warn(text)
      Agent.log(:warning, "Facter: #{text}")
    end

    def warnonce(text)
      Puppet.warn_once('facter', text, "Facter: #{text}")
    end

    def log_exception(error, message = nil)
      warn(message || error.message)
    end

    def trace?
      Puppet[:trace]
    end

    def debugging?
      Agent.debug
    end
  end

  # The namespace of Execution.
  module Core
    extend Agent::Gaps

    # The commands of facts.
    module Execution
      extend Agent::Gaps

      class ExecutionFailure < StandardError; end

      TIMEOUT_SECONDS = 300
      NOT_FOUND = Agent::Commands::Result.new('', 127).freeze
      PROGRAM = /\A(?:"(.+?)"|'(.+?)'|([^ ]+))(.*)/m.freeze

      class << self
        def which(program)
          Agent::Commands.which(program, search_paths)
        end

        def search_paths
          Agent::Commands.search_path + %w[/sbin /usr/sbin]
        end

        def absolute_path?(path, _platform = nil)
          path.start_with?('/')
        end

        def with_env(values, &block)
          Agent::Commands.with_environment(values, &block)
        end

        # The command line with its program's full path; nil if there is no such program.
        def expand_command(command)
          match = PROGRAM.match(command)
          path = match && which(match.captures.first(3).compact.first)
          path && "#{path.match?(/\s/) ? "'#{path}'" : path}#{match[4]}"
        end

        def exec(command)
          execute(command, on_fail: nil)
        end

        def execute(command, options = {})
          line = options.fetch(:expand, true) ? expand_command(command) : command
          return not_found(command, options) unless line

          seconds = options.values_at(:timeout, :time_limit, :limit).compact.first.to_i.nonzero? || TIMEOUT_SECONDS
          line = ['/bin/sh', '-c', line] if Agent.dialect?(:facter_always_uses_shell)
          result = Agent::Commands.run(line, { LC_ALL: 'C', LANG: 'C' }, timeout: seconds)
          result.timed_out ? give_up(options, "'#{command}' ran for over #{seconds} s") : result.output.strip
        end

        private

        # Facter leaves in `$?` the status of whichever fact came before. Here there may have been none.
        def not_found(command, options)
          Agent::Commands.publish_status(NOT_FOUND)
          give_up(options, "cannot run '#{command}': command not found")
        end

        def give_up(options, message)
          options.fetch(:on_fail, :raise) == :raise ? raise(ExecutionFailure, message) : options[:on_fail]
        end
      end
    end
  end

  # Modules put their own helpers here too.
  module Util
    extend Agent::Gaps
    Agent.autoload_under self, 'api', Fact: 'facter_fact', Resolution: 'facter_fact'

    # Reading with a fallback.
    module FileHelper
      extend Agent::Gaps

      def self.safe_read(path, fallback = '')
        File.readable?(path) ? File.read(path) : fallback
      end

      def self.safe_readlines(path, fallback = [])
        File.readable?(path) ? File.readlines(path) : fallback
      end
    end
  end
end
