# frozen_string_literal: true

module Agent
  # The manifest's scope, as templates and functions see it. Functions of the legacy API run as its methods.
  class Scope
    include Gaps
    include Puppet::Util::Logging

    ALWAYS_DEFINED = /\A(?:::)?(?:facts|trusted|server_facts|\d+)\z/.freeze
    FACTS = %w[facts ::facts].freeze
    IN_EVERY_HASH = %w[facts trusted environment].freeze
    Source = Struct.new(:type, :name, :module_name, :file, :line)
    SOURCE_TYPES = { 'Class' => :hostclass, 'Node' => :node }.freeze

    @blocks = []

    class << self
      # The scope of the innermost call from a manifest, and the Ruby blocks that calls to the agent carry.
      attr_reader :current, :blocks

      # A function of the language, for Ruby that a manifest has called.
      def call(function, *arguments, &block)
        Agent.refuse("calling '#{function}' outside of compiling") unless current
        current.call_function(function, arguments, &block)
      end

      def enter(frame)
        outer = @current
        @current = new(frame, 0)
        SharedValues.watch(@current) { yield @current }
      ensure
        @current = outer
      end
    end

    # The name of the template that is rendered in this scope, and what is known of its code.
    attr_writer :template_name, :template

    # `height` counts the parents up from the scope of the call. Nil stands for the top.
    def initialize(frame, height)
      @frame = frame
      @height = height
    end

    def ask(name, *arguments)
      Agent.call('scope', @frame, @height, name, arguments)
    end

    # Those of the variables that are defined, by name.
    def variables(names)
      return {} if names.empty?

      ask('variables', names).transform_values! { |value, identity| SharedValues.adopt(identity, value) }
    end

    def some_facts(keys)
      keys.to_h { |key| [key, Agent.call('shown_fact', key)] }.compact
    end

    # The part of `to_hash` whose names the block picks. No other fact is resolved.
    def hash_where(&wanted)
      facts = some_facts(ask('fact_names').select(&wanted))
      facts.merge(variables((ask('variable_names') | IN_EVERY_HASH).select(&wanted))).compact
    end

    def lookupvar(name, _options = nil)
      raise Puppet::ParseError, "a variable's name must be a string, not #{name.inspect}" unless name.is_a?(String)

      keys = facts_read_at(caller_locations(1, 1).first) if FACTS.include?(name)
      keys ? some_facts(keys) : variables([name]).fetch(name) { undefined_variable(name) }
    end
    alias [] lookupvar

    def exist?(name)
      FACTS.include?(name) || variables([name]).key?(name)
    end

    def include?(name)
      FACTS.include?(name) || !variables([name])[name].nil?
    end

    def setvar(name, value, _options = nil)
      SharedValues.adopt(ask('set_variable', name, value), value)
    end
    alias []= setvar

    def to_hash(recursive = true, include_undef = false) # rubocop:disable Style/OptionalBooleanParameter
      Agent.refuse('scope.to_hash(false)') unless recursive
      return Entries.new(self) if @template&.only_indexes && caller_locations(1, 1).first.path == @template_name

      all = lookupvar('facts').merge(variables(ask('variable_names') | IN_EVERY_HASH))
      include_undef ? all : all.compact
    end

    def call_function(name, arguments, &block)
      Scope.blocks.push(block)
      ask('call_function', name.to_s, [*arguments], block && [Scope.blocks.size - 1, *block_arity(block)])
    ensure
      Scope.blocks.pop
    end

    # The lambda of the manifest's call, as a block.
    def agent_lambda(least, most)
      block = proc { |*arguments| ask('call_block', arguments) }
      block.define_singleton_method(:arity) { least == most ? least : -least - 1 }
      block.define_singleton_method(:parameter_count) { most || (least + 1) }
      block.define_singleton_method(:argument_counts) { least..most }
      block
    end

    def findresource(type, title = nil)
      type, title = Puppet::Resource.type_and_title(type, title)
      title, attributes = ask('find_resource', type, title)
      title && Puppet::Resource.new(type, title, parameters: attributes).freeze
    end

    def lookupdefaults(type)
      ask('defaults', Puppet::Resource.capitalize(type))
        .to_h { |name, value| [name.to_sym, Struct.new(:name, :value).new(name.to_sym, value)] }
    end

    def resource
      reference = ask('describe')['resource']
      found = findresource(reference.type, reference.title) or return reference
      Container.new(found.type, found.title, parameters: found.parameters).freeze
    end

    def source
      type = SOURCE_TYPES.fetch(resource.type, :definition)
      name = type == :definition ? resource.type : resource.title
      Source.new(type, name.downcase.sub(/\Amain\z/, ''), variables(['module_name'])['module_name'],
                 *ask('describe')['place'])
    end

    def tags
      ask('describe')['tags']
    end

    def find_global_scope
      Scope.new(@frame, nil)
    end

    def parent
      Scope.new(@frame, @height + 1) unless is_topscope?
    end

    def is_topscope?
      @height.nil? || resource.ref == 'Class[main]'
    end

    def facts
      keys = facts_read_at(caller_locations(1, 1).first)
      keys ? some_facts(keys) : lookupvar('facts')
    end

    def catalog
      Compilation.new(self)
    end
    alias compiler catalog

    def environment
      catalog.environment
    end

    def to_s
      "Scope(#{resource})"
    end
    alias log_source to_s

    def inspect
      '#<scope>'
    end

    # `function_NAME([arguments])` prefers a module's function of the legacy API, as in Puppet.
    def method_missing(method, *arguments)
      name = method[/\Afunction_(.+)/, 1] or return super
      raise ArgumentError, "#{method} takes its arguments as one array" unless arguments.first.is_a?(Array)

      function = Puppet::Parser::Functions.find(name)
      return function.call(self, arguments.first) if function
      raise NoMethodError, "there is no function '#{name}'" unless ask('has_function', name, false)

      call_function(name, arguments.first)
    end

    def respond_to_missing?(method, *)
      method.start_with?('function_') && !Puppet::Parser::Functions.find(method[/_(.+)/, 1]).nil?
    end

    private

    # A function that a template calls may have this scope too, and read other facts.
    def facts_read_at(place)
      place.path == @template_name ? @template.facts_at(place.lineno) : FactKeys.at(place)
    end

    def block_arity(block)
      return [block.arity, block.arity] unless block.arity.negative?

      [-block.arity - 1, nil]
    end

    def undefined_variable(name)
      return if ALWAYS_DEFINED.match?(name)

      throw :undefined_variable
    rescue UncaughtThrowError
      raise ArgumentError, "Undefined variable '#{name}'" if Puppet[:strict] == :error

      Puppet.warn_once('undefined_variables', name, "Undefined variable '#{name}'") if Puppet[:strict] == :warning
    end

    # What `to_hash` gives a template that only ever looks up one key in it. Each is fetched alone.
    class Entries
      PLAIN_NAME = /\A[a-z_]\w*\z/.freeze
      # The scope answers to these without listing them.
      UNLISTED = %w[registered this_host].freeze

      def initialize(scope)
        @scope = scope
      end

      def [](name)
        is_plain = name.is_a?(String) && PLAIN_NAME.match?(name.b) && !UNLISTED.include?(name)
        is_plain ? @scope.variables([name])[name] : @scope.to_hash[name]
      end

      # Each call of `to_hash` gives a new hash, so what is stored in one is never read.
      def []=(_name, _value); end

      def key?(name)
        !self[name].nil?
      end
      alias has_key? key?
      alias include? key?
    end

    # The class, node or defined resource whose body a scope is.
    class Container < Puppet::Resource
      def to_hash
        { name: title }.merge(parameters)
      end
    end

    # The host that is compiled for.
    Node = Struct.new(:name, :environment, :scope) do
      include Gaps

      def parameters
        scope.facts
      end

      def facts
        Class.new { include Gaps }.new.tap { |made| made.define_singleton_method(:values, &method(:parameters)) }
      end
    end

    # The compiler and the catalog so far.
    class Compilation
      include Gaps

      def initialize(scope)
        @scope = scope
      end

      def resource(type, title = nil)
        @scope.findresource(type, title)
      end
      alias findresource resource

      def resources
        @scope.ask('resources').map { |reference| resource(reference.type, reference.title) }
      end

      def remove_resource(*resources)
        resources.each { |one| @scope.ask('remove_resource', one.type, one.title) }
      end

      def classes
        @scope.ask('describe')['classes']
      end

      def tags
        @scope.ask('describe')['all_tags']
      end

      def catalog
        self
      end

      def name
        Puppet[:certname]
      end

      def node
        Node.new(name, environment, @scope)
      end

      def loaders
        self
      end
      alias private_environment_loader loaders

      # Good only for telling whether there is such a function.
      def load(kind, name)
        Agent.refuse("loading a #{kind}") unless kind == :function
        Object.new.extend(Gaps) if @scope.ask('has_function', name.to_s, false)
      end

      def topscope
        @scope.find_global_scope
      end

      def environment
        Puppet.lookup(:current_environment)
      end
    end
  end
end
