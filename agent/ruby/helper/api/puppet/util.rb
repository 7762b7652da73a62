# frozen_string_literal: true

require_relative 'uris'

module Puppet
  # Small tools, which are also mixed into types and providers.
  module Util
    extend Agent::Gaps

    Agent.autoload_under self, 'api/puppet',
                         Execution: 'execution', Diff: 'execution', FileType: 'parsed_file', Package: 'package',
                         IniConfig: 'ini_config', Json: 'formats', Yaml: 'formats'
    Agent.autoload_under self, 'api/puppet',
                         Checksums: 'checksums', POSIX: 'accounts', RetryAction: 'retry_action',
                         SUIDManager: 'accounts', SELinux: 'file_modes', SymbolicFileMode: 'file_modes'
    include Uris
    extend Uris

    # Log methods, whose lines start with the object's `log_source`.
    module Logging
      LEVELS = { debug: :debug, info: :info, notice: :notice, warning: :warning, err: :error, alert: :error,
                 emerg: :error, crit: :error }.freeze

      def self.first_time?(key)
        (@seen ||= {}).key?(key) ? false : @seen[key] = true
      end

      LEVELS.each_key do |level|
        define_method(level) do |text = nil, &block|
          send_log(level, block ? block.call : text) if level != :debug || Agent.debug
        end
      end

      def send_log(level, text)
        text = text.join(' ') if text.is_a?(Array)
        Agent.log(LEVELS.fetch(level.to_sym), [log_source, text].compact.join(': '))
      end

      def warn_once(kind, key, text, *)
        warning(text) if Logging.first_time?([kind, key])
      end

      def warnonce(text)
        warn_once('warnings', text, text)
      end

      def debug_once(text)
        debug(text) if Logging.first_time?([:debug, text])
      end

      def notice_once(text)
        notice(text) if Logging.first_time?([:notice, text])
      end

      def deprecation_warning(text, key = nil)
        warn_once('deprecations', key || text, text)
      end

      def log_exception(error, message = :default, _options = nil)
        err(message == :default ? error.message : message)
      end

      def log_source; end
    end

    # How much is logged.
    module Log
      extend Agent::Gaps

      def self.level
        Agent.debug ? :debug : :notice
      end

      def self.levels
        Logging::LEVELS.keys
      end

      def self.sendlevel?(level)
        levels.index(level) >= levels.index(self.level)
      end

      def self.create(options)
        Puppet.send_log(options[:level], [options[:source], options[:message]].compact.join(': '))
      end
    end

    # Lines that are logged once.
    module Warnings
      extend Agent::Gaps

      module_function

      %i[warnonce notice_once debug_once].each { |name| define_method(name) { |text| Puppet.public_send(name, text) } }
    end

    # `fail` raises a Puppet::Error, unless it is given a class.
    module Errors
      def fail(*arguments)
        kind = arguments.first.is_a?(Class) ? arguments.shift : Puppet::Error
        arguments.pop if arguments.size > 1 && arguments.last.is_a?(Exception)
        raise kind, arguments.join(' ')
      end

      def devfail(message)
        raise Puppet::DevError, message
      end
    end

    # The agent runs on Linux alone.
    module Platform
      extend Agent::Gaps

      %i[windows? solaris? jruby? jruby_fips?].each { |name| define_singleton_method(name) { false } }

      def self.fips_enabled?
        Facter.value(:fips_enabled)
      end
    end

    ABSOLUTE_PATHS = { posix: %r{\A/},
                       windows: %r{\A(?:[A-Z]:[\\/]|[\\/]{2}[^\\/]+[\\/][^\\/]+)}i }.freeze

    module_function

    def which(program)
      Agent::Commands.which(program.to_s, Agent::Commands.search_path | %w[/usr/sbin /sbin])
    end

    def absolute_path?(path, platform = nil)
      ABSOLUTE_PATHS.fetch(platform || :posix).match?(path.is_a?(String) ? path : path.to_s)
    end

    def get_env(name, _mode = nil)
      ENV.fetch(name, nil)
    end

    def set_env(name, value = nil, _mode = nil)
      ENV[name] = value
    end

    def withenv(values, _mode = nil, &block)
      Agent::Commands.with_environment(values, &block)
    end

    def withumask(mask)
      saved = File.umask(mask)
      yield
    ensure
      File.umask(saved)
    end

    def symbolizehash(hash)
      hash.to_h { |key, value| [key.to_sym, value.is_a?(Hash) ? Util.symbolizehash(value) : value] }
    end

    def deterministic_rand_int(seed, limit)
      Random.new(seed).rand(limit)
    end

    def deterministic_rand(seed, limit)
      Util.deterministic_rand_int(seed, limit).to_s
    end

    # The mode is for a file that is new.
    def replace_file(path, mode, &block)
      mode = SymbolicFileMode.symbolic_mode_to_int(mode) if mode.is_a?(String)
      FileSystem.replace_file(path, new_mode: mode || 0o644, &block)
      Pathname.new(path)
    end

    def thinmark(&block)
      Benchmark.realtime(&block)
    end

    %i[uid gid get_posix_field].each do |name|
      define_singleton_method(name) { |*arguments| Object.new.extend(POSIX).public_send(name, *arguments) }
    end

    # What types, providers and their attributes share, as classes and as objects.
    module Plugin
      include Agent::Gaps
      include Util
      include Errors
      include Logging
    end
  end
end
