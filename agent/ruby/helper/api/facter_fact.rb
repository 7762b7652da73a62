# frozen_string_literal: true

module Facter
  module Util
    # A fact and the ways to resolve it.
    class Fact
      include Agent::Gaps

      attr_reader :name, :attempts

      def initialize(name)
        @name = name.to_s.downcase.to_sym
        @resolutions = []
        @attempts = 0
      end

      def add(options = {}, &block)
        define_resolution(nil, options, &block)
      end

      def define_resolution(name, options = {}, &block)
        found = name && resolution(name)
        resolution = found || Resolution.new(name)
        Agent::Facts.tolerate("the fact '#{@name}'") do
          resolution.options = options
          resolution.instance_eval(&block) if block
          @resolutions << resolution unless found
        end
        resolution
      end

      def resolution(name)
        @resolutions.find { |resolution| resolution.name == name }
      end

      def value
        Agent::Facts.value(@name)
      end

      def flush
        @resolutions.each(&:flush)
        @value = nil
        Agent::Facts.forget_answers
      end

      # The value of the weightiest suitable resolution that has one. Without a weight, a core fact wins.
      def resolve
        return @value if @resolving || !@value.nil?

        begin
          @attempts += 1
          @resolving = true
          @value = Agent::Facts.tolerate("the fact '#{@name}'") { first_value }
        ensure
          @resolving = false
        end
      end

      def resolving?
        @resolving
      end

      private

      def first_value
        ranked = @resolutions.select(&:suitable?).sort_by.with_index { |one, index| [-one.weight, index] }
        ranked.each do |resolution|
          core = Agent.call('built_in_fact', @name) unless resolution.weight.positive?
          value = core.nil? ? resolution.value : core
          return value unless value.nil?
        end
        nil
      end
    end

    # One way to resolve a fact: simple, or an aggregate of chunks.
    class Resolution
      include Agent::Gaps
      extend Agent::Gaps

      class << self
        %i[exec which with_env search_paths absolute_path? expand_command].each do |name|
          define_method(name) { |*arguments, &block| Core::Execution.public_send(name, *arguments, &block) }
        end
      end

      attr_reader :name
      attr_accessor :timeout

      def initialize(name)
        @name = name
        @conditions = []
        @chunks = {}
      end

      def options=(options)
        @weight = options.fetch(:weight, @weight)
        @timeout = options.fetch(:timeout, @timeout)
        self.value = options[:value] if options.key?(:value)
      end

      def value=(value)
        @code = -> { value }
      end

      def confine(facts = nil, &test)
        if facts.is_a?(Hash)
          facts.each { |fact, wanted| @conditions << -> { fact_matches?(fact, wanted) } }
        elsif test && facts
          @conditions << -> { Facter.value(facts).then { |value| !value.nil? && test.call(fold(value)) } }
        elsif test
          @conditions << test
        end
      end

      def has_weight(weight)
        @weight = weight
        self
      end

      def weight
        @weight || @conditions.size
      end

      def setcode(command = nil, &block)
        @code = block || -> { Core::Execution.exec(command).then { |output| output unless output == '' } }
        self
      end

      def chunk(name, options = {}, &block)
        @chunks[name] = [Array(options[:require]), block]
      end

      def aggregate(&block)
        @aggregate = block
      end

      def on_flush(&block)
        @on_flush = block
      end

      def flush
        @on_flush&.call
      end

      def suitable?
        @conditions.all? do |condition|
          condition.call
        rescue StandardError => e
          raise if e.is_a?(Agent::Channel::FromAgent)
        end
      end

      def value
        normalize(timeout&.positive? ? Timeout.timeout(timeout) { compute } : compute)
      end

      private

      def compute
        return @code&.call if @chunks.empty?

        results = Hash.new do |known, name|
          needs, block = @chunks.fetch(name)
          known[name] = block.call(*known.values_at(*needs))
        end
        @chunks.each_key { |name| results[name] }
        @aggregate ? @aggregate.call(results) : results.values.compact.reduce { |all, part| merge(all, part) }
      end

      def merge(left, right)
        return left + right if [left, right].all?(Array)
        return left.merge(right) { |_, *both| merge(*both) } if [left, right].all?(Hash)

        raise ArgumentError, "cannot merge #{left.inspect} and #{right.inspect}"
      end

      def fact_matches?(fact, wanted)
        value = fold(Facter.value(fact))
        !value.nil? && [wanted].flatten.any? { |one| fold(one) === value } # rubocop:disable Style/CaseEquality
      end

      def fold(value)
        value.is_a?(String) || value.is_a?(Symbol) ? value.to_s.downcase : value
      end

      def normalize(value)
        case value
        when nil, true, false, Integer, Float, String then value
        when Array then value.map { |item| normalize_part(item) }
        when Hash then value.to_h { |key, item| [normalize_part(key), normalize_part(item)] }
        when Symbol then value.to_s
        when Time, Date then value.iso8601
        else raise TypeError, "a fact cannot hold a #{value.class}"
        end
      end

      def normalize_part(value)
        value.nil? ? '' : normalize(value)
      end
    end
  end
end
