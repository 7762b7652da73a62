# frozen_string_literal: true

module Agent
  # The facts that modules define. As in Facter, one that fails has no value and does not stop the run.
  module Facts
    @facts = {}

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

      def load_file(path)
        tolerate("the facts in #{path}") { require path }
        nil
      end

      def resolve(name)
        defined(name)&.resolve
      end

      # A fact's value, or a part of it: "os.release.major".
      def value(query)
        name, *keys = query.to_s.split('.')
        keys.reduce(top_level(name.to_s.downcase)) do |value, key|
          case value
          when Hash then value[key]
          when Array then value[key.to_i] if key.match?(/\A\d+\z/)
          end
        end
      end

      def tolerate(subject)
        yield
      rescue StandardError, ScriptError => e
        raise if e.is_a?(Channel::FromAgent)

        Agent.log(:warning, "cannot resolve #{subject}: #{e.message} (at #{Loader.place_of(e)})")
      end

      private

      def top_level(name)
        fact = defined(name)
        return Agent.call('built_in_fact', name) if fact&.resolving?
        return fact.resolve if fact&.flushed?

        value = Agent.call('fact', name)
        value.nil? && fact&.added_at_run_time? ? fact.resolve : value
      end
    end
  end
end
