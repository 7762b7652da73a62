# frozen_string_literal: true

module Agent
  # One `dispatch` of a function of the modern API. Its block is evaluated on this object.
  class Signature
    include Gaps

    Parameter = Struct.new(:type, :name, :required, :repeated)
    PARAMETER_KINDS = {
      param: [true, false], required_param: [true, false], optional_param: [false, false],
      repeated_param: [false, true], optional_repeated_param: [false, true], required_repeated_param: [true, true]
    }.freeze

    # What `cache_param` gives: a hash for each object that asks, kept for the run.
    class Cache
      include Gaps

      def retrieve(owner)
        (@hashes ||= {}.compare_by_identity)[owner] ||= {}
      end
    end

    attr_reader :method_name

    # For a function without `dispatch`, whose method is named after it.
    def self.of_method(method)
      declarations = { req: :param, opt: :optional_param, rest: :repeated_param }
      new(method.name, {}).tap do |signature|
        method.parameters.each do |kind, name|
          signature.public_send(declarations[kind], 'Any', name) if declarations.key?(kind)
        end
        signature.optional_block_param
      end
    end

    def initialize(method_name, local_types)
      @method_name = method_name
      @local_types = local_types
      @parameters = []
      @injected = []
    end

    PARAMETER_KINDS.each do |declaration, (required, repeated)|
      define_method(declaration) { |type, name| @parameters << Parameter.new(type, name, required, repeated) }
    end

    def block_param(*type_and_name)
      optional_block_param(*type_and_name)
      @block_required = true
    end
    alias required_block_param block_param

    def optional_block_param(*type_and_name)
      @block_type = type_and_name.find { |item| item.is_a?(String) } || 'Callable'
    end

    def return_type(type)
      @return_type = type
    end

    def scope_param
      @injected << :scope
    end

    def cache_param
      @injected << :cache
    end

    def accepts?(arguments, block)
      counts.cover?(arguments.size) && accepts_block?(block) &&
        arguments.each_with_index.all? { |argument, index| instance?(parameter_at(index).type, argument) }
    end

    # Why it does not accept them.
    def complaint(arguments, block)
      return "expects #{counts_text}, got #{arguments.size}" unless counts.cover?(arguments.size)
      return block_complaint(block) unless accepts_block?(block)

      argument, index = arguments.each_with_index.find { |item, at| !instance?(parameter_at(at).type, item) }
      parameter = parameter_at(index)
      Agent.call('mismatch', expand(parameter.type), argument, "parameter '#{parameter.name}'")
    end

    def invoke(function, scope, arguments, block)
      injected = @injected.map { |kind| kind == :scope ? scope : (@cache ||= Cache.new) }
      result = function.send(@method_name, *injected, *arguments, &block)
      return result if @return_type.nil? || instance?(@return_type, result)

      subject = "the value returned by '#{function.class.name}'"
      raise Puppet::ParseError, Agent.call('mismatch', expand(@return_type), result, subject)
    end

    def to_s
      "(#{@parameters.map { |parameter| "#{parameter.type} #{parameter.name}" }.join(', ')})"
    end

    private

    def counts
      @parameters.count(&:required)..(@parameters.last&.repeated ? nil : @parameters.size)
    end

    def counts_text
      return "at least #{counts.begin} argument(s)" unless counts.end

      "#{[counts.begin, counts.end].uniq.join(' to ')} argument(s)"
    end

    def parameter_at(index)
      @parameters[index] || @parameters.last
    end

    def instance?(type, value)
      type == 'Any' || (type == 'String' && value.is_a?(String)) ||
        Agent.call('is_instance', expand(type), value)
    end

    # Writes out the function's own type aliases.
    def expand(type, seen = [])
      return type if @local_types.empty?

      type.gsub(%r{'[^']*'|"[^"]*"|/[^/]*/|[A-Z][\w:]*}) do |word|
        Agent.refuse("the recursive local type #{word}") if seen.include?(word)
        @local_types.key?(word) ? expand(@local_types[word], seen + [word]) : word
      end
    end

    def accepts_block?(block)
      return !@block_required unless block
      return false unless @block_type

      # A Variant has several.
      callables = @block_type.scan(/Callable(?<nested>\[(?:[^\[\]]|\g<nested>)*\])/).flatten
      callables.empty? || callables.any? do |brackets|
        block_argument_counts(brackets[1..-2]).all? { |count| block.argument_counts.cover?(count) }
      end
    end

    # The numbers of arguments that the lambda must take, from `Callable[1,2]` or `Callable[String, Any]`.
    def block_argument_counts(inner)
      items = inner.gsub(/(?<nested>\[(?:[^\[\]]|\g<nested>)*\])/, '').split(',').map(&:strip)
      numbers = items.grep(/\A\d+\z/).map(&:to_i)
      numbers.empty? ? [items.size] : numbers
    end

    def block_complaint(block)
      return 'expects a block' unless block

      @block_type ? "expects a block that is a #{@block_type}" : 'does not expect a block'
    end
  end
end
