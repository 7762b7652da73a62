# frozen_string_literal: true

module Puppet
  # The modern API of functions.
  module Functions
    extend Agent::Gaps

    # What `create_function` makes a subclass of.
    class Function
      include Agent::Gaps
      extend Agent::Gaps

      # The block of `local_types` is evaluated on this.
      LocalTypes = Struct.new(:aliases) do
        def type(definition)
          name, type = definition.split('=', 2).map(&:strip)
          aliases[name] = type
        end
      end

      class << self
        attr_accessor :name

        def dispatch(method_name, &block)
          dispatcher.signatures << signature(method_name, &block)
        end

        def argument_mismatch(method_name, &block)
          dispatcher.mismatches << signature(method_name, &block)
        end

        def local_types(&block)
          LocalTypes.new(dispatcher.local_types).instance_eval(&block)
        end

        def dispatcher
          @dispatcher ||= Dispatcher.new
        end

        private

        def signature(method_name, &block)
          Agent::Signature.new(method_name, dispatcher.local_types).tap { |made| made.instance_eval(&block) if block }
        end
      end

      def call(scope, *arguments, &block)
        self.class.dispatcher.dispatch(self, scope, arguments, &block)
      end

      def closure_scope
        Agent::Scope.current.find_global_scope
      end

      def call_function(name, *arguments, &block)
        closure_scope.call_function(name, arguments, &block)
      end

      def inspect
        "#<function #{self.class.name}>"
      end
    end

    # A function that may be handed its caller's scope.
    class InternalFunction < Function
      def call_function_with_scope(scope, name, *arguments, &block)
        scope.call_function(name, arguments, &block)
      end
    end

    # Chooses among a function's signatures.
    class Dispatcher
      attr_reader :signatures, :mismatches, :local_types

      def initialize
        @signatures = []
        @mismatches = []
        @local_types = {}
      end

      def dispatch(function, scope, arguments, &block)
        signature = signatures.find { |one| one.accepts?(arguments, block) }
        return signature.invoke(function, scope, arguments, block) if signature

        handler = mismatches.find { |one| one.accepts?(arguments, block) }
        reason = handler ? handler.invoke(function, scope, arguments, block) : complaint(arguments, block)
        raise ArgumentError, "'#{function.class.name}' #{reason}"
      end

      private

      def complaint(arguments, block)
        return signatures.first.complaint(arguments, block) if signatures.one?

        "expects one of: #{signatures.map { |one| "#{one}, where it #{one.complaint(arguments, block)}" }.join('; ')}"
      end
    end

    @functions = {}
    @required = {}

    class << self
      def create_function(name, base = Function, &block)
        function = Class.new(base)
        function.name = name.to_s
        function.class_eval(&block)
        signatures = function.dispatcher.signatures
        signatures << Agent::Signature.of_method(function.instance_method(name[/\w+\z/])) if signatures.empty?
        @functions[function.name] = function.new
        function
      end

      def call_from_manifest(scope, name, path, arguments, block)
        return Parser::Functions.call_from_manifest(scope, name, path, arguments, block) if legacy?(name, path)

        @required[path] ||= require(path) || true
        function = @functions.fetch(name) { raise Error, "#{path} does not define the function '#{name}'" }
        return function.call(scope, *arguments, &block) unless name == 'fact'

        Agent::FactKeys.walking(path, arguments) { function.call(scope, *arguments, &block) }
      end

      private

      def legacy?(name, path)
        !path.end_with?("/puppet/functions/#{name.gsub('::', '/')}.rb")
      end
    end
  end
end
