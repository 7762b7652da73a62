# frozen_string_literal: true

module Agent
  # Runs modules' commands through the agent's spawner.
  module Commands
    Result = Struct.new(:output, :exitstatus, :signal, :timed_out)
    # What makes Ruby, and so Puppet and Facter, hand a command line to the shell. Others run without one,
    # which `pgrep -f` can tell.
    SHELL_CHARACTERS = /[*?{}\[\]<>()~&|\\$;'`"\n#]|\A\s*\w+=/.freeze
    SHELL_WORDS = %w[
      ! . : alias bg break case cd command continue do done elif else esac eval exec exit export fc fg fi for
      getopts hash if in jobs read readonly return set shift then times trap type ulimit umask unalias unset until
      wait while
    ].freeze
    # For `$?.pid`. Linux gives it to no process, while a signal to 0 would reach the agent.
    NO_PID = 1 << 22

    # Lets the spawner know when an enclosing Timeout ends, so that it can end the command.
    module Deadline
      def timeout(seconds, *, &block)
        return super unless seconds&.positive?

        Commands.within(seconds) { super }
      end
    end

    @deadlines = []
    @started = 0

    class << self
      # How many commands have been started.
      attr_reader :started

      def watch_timeouts
        Timeout.singleton_class.prepend(Deadline)
      end

      def within(seconds)
        @deadlines.push(now + seconds)
        yield
      ensure
        @deadlines.pop
      end

      # `command` is a command line or an argument vector. The options are merge, user, group, cwd, input,
      # sensitive and timeout. A nil in `environment` removes a variable.
      def run(command, environment, options)
        @started += 1
        variables = ENV.to_h.merge(environment.transform_keys(&:to_s)).compact.map { |pair| pair.join('=') }
        options = options.merge(assumed_identity) unless options[:user] || options[:group]
        result = Result.new(*Agent.call('run', argument_vector(command), variables, File.umask,
                                        File.expand_path(options[:cwd] || '.'), timeout_ms(options[:timeout]),
                                        *options.values_at(:merge, :user, :group, :input, :sensitive)))
        raise Timeout::Error, 'execution expired' if result.timed_out && @deadlines.any? { |time| time <= now }

        publish_status(result)
        result
      end

      # The user and group that the code has taken on, if any. The agent is still root, and has to be told.
      def assumed_identity
        return {} if Process.euid == Process.uid && Process.egid == Process.gid

        { user: (Process.euid.to_s unless Process.euid == Process.uid), group: Process.egid.to_s }
      end

      # Modules read `$?` after a command. No Ruby code can set it, other than by waiting for a child.
      def publish_status(result)
        last = Process.last_status
        return if last && last.exitstatus == result.exitstatus && last.termsig == result.signal

        return status_setter.call(result.exitstatus ? result.exitstatus << 8 : result.signal, NO_PID) if status_setter

        system('/bin/sh', '-c', result.exitstatus ? "exit #{result.exitstatus}" : "kill -#{result.signal} $$")
      end

      def which(program, folders)
        candidates = program.start_with?('/') ? [program] : folders.map { |folder| File.expand_path(program, folder) }
        candidates.find { |path| File.file?(path) && File.executable?(path) }
      end

      def search_path
        ENV.fetch('PATH', '').split(':')
      end

      def with_environment(values)
        saved = ENV.to_h
        values.each { |name, value| ENV[name.to_s] = value&.to_s }
        yield
      ensure
        ENV.replace(saved)
      end

      private

      # The interpreter's own function, since each fork of this process costs milliseconds. Ruby 2.7 cannot call it.
      def status_setter
        return @status_setter if defined?(@status_setter)

        @status_setter = nil
        return if RUBY_VERSION < '3'

        require 'fiddle'
        @status_setter = Fiddle::Function.new(Fiddle::Handle::DEFAULT['rb_last_status_set'], [Fiddle::TYPE_INT] * 2,
                                              Fiddle::TYPE_VOID, need_gvl: true)
      rescue LoadError, StandardError
        nil
      end

      def now
        Process.clock_gettime(Process::CLOCK_MONOTONIC)
      end

      def timeout_ms(seconds)
        least = [seconds, *@deadlines.map { |time| time - now }].compact.min
        least && [(least * 1000).ceil, 1].max
      end

      def argument_vector(command)
        words = Array(command).flatten.map(&:to_s)
        return words unless words.size == 1

        line = words.first.b
        SHELL_CHARACTERS.match?(line) || SHELL_WORDS.include?(line.split.first) ? ['/bin/sh', '-c', line] : line.split
      end
    end
  end
end
