# frozen_string_literal: true

module Agent
  # Puppet::LookupContext, which a Hiera backend is given. Its caches are here, since they may hold any Ruby object,
  # such as a connection. The rest is asked of the agent's hiera/context.c.
  class LookupContext
    include Gaps

    # A `throw` cannot cross the agent, so `not_found` goes through it as an error. This makes it a `throw` again.
    module Rethrowing
      def call_function(name, arguments, &block)
        super
      rescue Puppet::ParseError
        arguments.grep(LookupContext).first&.given_up? ? throw(:no_such_key) : raise
      end
    end
    Scope.prepend(Rethrowing)

    @known = {}
    @file_data = {}

    class << self
      attr_reader :file_data

      def of(attributes)
        @known[attributes['number']] ||= new(attributes)
      end

      def to_s
        'Puppet::LookupContext'
      end
    end

    def initialize(attributes)
      @attributes = attributes
      @cache = {}
    end

    def environment_name
      @attributes['environment_name'].to_sym
    end

    def module_name
      @attributes['module_name']
    end

    def not_found
      throw :no_such_key
    end

    def interpolate(value)
      Scope.current.call_function('interpolate', [self, value])
    end

    def explain
      Scope.current.call_function('explain', [self]) { yield.to_s }
    end

    def cache(key, value)
      @cache[key] = value
    end

    def cache_all(entries)
      @cache.update(entries)
      nil
    end

    def cache_has_key(key)
      @cache.key?(key)
    end

    def cached_value(key)
      @cache[key]
    end

    def cached_entries(&block)
      return @cache.each_pair unless block

      @cache.to_a.each(&block)
      nil
    end

    # What a block made of a file is kept by the path alone, for all backends, as in Puppet.
    def cached_file_data(path)
      path = File.path(path)
      LookupContext.file_data.fetch(path) do
        content = Scope.current.call_function('cached_file_data', [self, path])
        LookupContext.file_data[path] = block_given? ? yield(content) : content
      end
    end

    def inspect
      "#<#{self.class}>"
    end

    # Runs a function that was given this context.
    def catching_not_found(scope)
      catch(:no_such_key) { return yield }
      scope.ask('call_function', 'not_found', [self], nil)
    end

    def given_up?
      Scope.current.ask('call_function', '@take_not_found', [self], nil)
    end

    def write_to_agent(writer)
      writer.tagged('L', @attributes)
    end
  end
end
