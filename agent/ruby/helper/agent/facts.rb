# frozen_string_literal: true

module Agent
  # The facts that modules define. As in Facter, one that fails has no value and does not stop the run.
  module Facts
    # For a hash of all facts that leaves unknown ones out. The agent fails when it is asked for one of those.
    module Incomplete
      { %i[[] assoc dig fetch key? has_key? include? member?] => 0..0, %i[fetch_values slice values_at] => 0.. }
        .each do |methods, positions|
        methods.each do |method|
          define_method(method) do |*arguments, &block|
            (arguments[positions].grep(String) - keys).each { |name| Agent.call('shown_fact', name) }
            super(*arguments, &block)
          end
        end
      end

      %i[compact dup merge transform_values].each do |method|
        define_method(method) do |*arguments, &block|
          super(*arguments, &block).tap { |copy| copy.extend(Incomplete) if copy.is_a?(Hash) }
        end
      end
    end

    @facts = {}
    # What the agent has said of the facts that are no collections. It says the same until they are flushed.
    @answers = {}
    @depth = 0

    class << self
      def define(name)
        @facts[name.to_s.downcase] ||= Facter::Util::Fact.new(name)
      end

      def defined(name)
        @facts[name.to_s.downcase]
      end

      def names
        @facts.keys
      end

      def flush
        @facts.each_value(&:flush)
        forget_answers
      end

      def forget_answers
        @answers.clear
        Agent.call('flush_facts')
      end

      def load_file(path)
        for_agent { tolerate("the facts in #{path}") { require path } }
        nil
      end

      def resolve(name)
        for_agent { defined(name)&.resolve }
      end

      # A fact's value, or a part of it: "os.release.major".
      def value(query)
        name, *keys = query.to_s.split('.')
        found = keys.reduce(top_level(name.to_s.downcase)) { |value, key| part(value, key) }
        # A name may have dots of its own, as mtu_eth0.100 does.
        found.nil? && keys.any? ? top_level(query.to_s.downcase) : found
      end

      def tolerate(subject)
        yield
      rescue StandardError, ScriptError => e
        raise if e.is_a?(Channel::FromAgent)

        Puppet.warnonce("cannot resolve #{subject}: #{e.message} (at #{Loader.place_of(e)})")
        nil
      end

      private

      # Meanwhile the agent's answer for a fact may not be its last.
      def for_agent
        @depth += 1
        yield
      ensure
        @depth -= 1
      end

      def answer(name)
        return @answers[name].dup if @answers.key?(name)

        value = Agent.call('fact', name)
        @answers[name] = value.dup unless @depth.positive? || value.is_a?(Enumerable)
        value
      end

      def part(value, key)
        case value
        when Hash then value[key]
        when Array then value[key.to_i] if key.match?(/\A\d+\z/)
        end
      end

      def top_level(name)
        fact = defined(name)
        return Agent.call('built_in_fact', name) if fact&.resolving?

        attempts = fact&.attempts
        value = answer(name)
        # The agent keeps its first answer, and the run may have installed since what the fact looks for.
        value.nil? && fact && fact.attempts == attempts ? fact.resolve : value
      end
    end
  end
end
