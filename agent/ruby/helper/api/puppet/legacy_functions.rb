# frozen_string_literal: true

module Puppet
  # What functions of the legacy API use.
  module Parser
    extend Agent::Gaps

    Scope = Agent::Scope

    # Where modules' templates and files are.
    module Files
      extend Agent::Gaps

      { find_file: 'find_file', find_template: '@find_template' }.each do |method, function|
        define_singleton_method(method) { |name, _environment = nil| Scope.call(function, name) }
      end
    end

    # Renders ERB in a scope.
    TemplateWrapper = Struct.new(:scope, :file) do
      include Agent::Gaps

      def result(text = nil)
        scope.call_function(text ? 'inline_template' : 'template', [text || file])
      end
    end

    # The legacy API of functions.
    module Functions
      extend Agent::Gaps

      # Its body is a method of the scope, so that `return` works in it.
      Function = Struct.new(:name, :arity, :rvalue) do
        def call(scope, arguments)
          least = arity.negative? ? -arity - 1 : arity
          if arguments.size < least || (arguments.size > least && !arity.negative?)
            raise ArgumentError, "#{name}() takes #{'at least ' if arity.negative?}#{least} argument(s), " \
                                 "not #{arguments.size}"
          end
          result = scope.send("real_function_#{name}", arguments)
          result if rvalue
        end
      end

      # Functions load when they are called, so there is nothing to load ahead.
      module Autoloader
        def self.loadall(*); end

        def self.load(name, *)
          !Functions.find(name).nil?
        end

        def self.loaded?(name)
          load(name)
        end
      end

      @functions = {}

      class << self
        def newfunction(name, options = {}, &body)
          Scope.define_method("real_function_#{name}", &body)
          # It need not be the function that the file is named after.
          Agent.call('define_function', name.to_s, caller_locations(1, 1).first.path)
          @functions[name.to_s] = Function.new(name, options[:arity] || -1, options[:type] == :rvalue)
        end

        # A module's function of this API, or nil.
        def find(name, path = nil)
          @functions.fetch(name.to_s) do
            path ||= Agent::Loader.find("puppet/parser/functions/#{name}.rb")
            require path if path
            @functions[name.to_s] ||= nil
          end
        end

        # Modules call this to have a function loaded. It may be one of the agent's own.
        def function(name, *)
          "function_#{name}" if find(name) || Scope.current&.ask('has_function', name.to_s, true)
        end

        def rvalue?(name, *)
          find(name)&.rvalue || false
        end

        def arity(name, *)
          find(name)&.arity || -1
        end

        def autoloader
          Autoloader
        end

        def call_from_manifest(scope, name, path, arguments, block)
          raise ArgumentError, "'#{name}' does not expect a block" if block

          function = find(name, path) or raise Error, "#{path} does not define the function '#{name}'"
          function.call(scope, arguments.map { |argument| argument.nil? ? +'' : simplify(argument) })
        end

        private

        def inner_undef
          :undef if Agent.dialect?(:undef_symbol)
        end

        # This API is older than most of the language's kinds of value, and gets them as text.
        def simplify(value)
          case value
          when nil then inner_undef
          when true, false, String, Numeric then value
          when Array then value.map { |item| simplify(item) }
          when Hash then value.to_h { |key, item| [simplify(key), simplify(item)] }
          when Resource then Resource.new(value)
          when Regexp then value.inspect
          when Pops::Types::PBinaryType::Binary, Pops::Time::TimeData then value.to_s
          else value
          end
        end
      end
    end
  end
end
