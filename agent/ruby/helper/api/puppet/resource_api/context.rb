# frozen_string_literal: true

module Puppet
  module ResourceApi
    # What a provider logs through. A failure that it reports here becomes the error of the step.
    class Context
      include Agent::Gaps

      attr_reader :type

      def initialize(type)
        @type = type
        @failures = []
      end

      # Runs a method of the provider. Calls may nest, as when `generate` lists the type's instances.
      def raising_failures
        outer = @failures
        @failures = []
        yield.tap { raise_failures }
      ensure
        @failures.each { |failure| Puppet.err(failure.message) }
        @failures = outer
      end

      def failed?
        @failures.any?
      end

      def feature_support?(feature)
        type.feature?(feature)
      end

      # Each takes a message, or titles and a message.
      %i[debug info notice warning err].each do |level|
        define_method(level) do |*arguments|
          Puppet.public_send(level) do
            case arguments.size
            when 1 then "#{heading}: #{arguments.first}"
            when 2 then "#{label(arguments.first)}: #{arguments.last}"
            else arguments.join(', ')
            end
          end
        end
      end

      def log_exception(error, message: 'Error', trace: false)
        err(["#{message}: #{error}", *(error.backtrace if trace)].join("\n"))
      end

      %i[creating updating deleting].each do |action|
        define_method(action) do |titles, message: action.to_s.capitalize, &block|
          attempt(titles, message, :notice, &block)
        end
      end

      def failing(titles, message: 'Failing', &block)
        attempt(titles, message, :warning, &block)
      end

      def processing(title, _current, _wanted, words = 'Processing', message: words, &block)
        attempt(single(title), message, :notice, &block)
      end

      %i[created updated deleted].each do |action|
        define_method(action) { |titles, message: action.to_s.capitalize| notice("#{message}: #{titles}") }
      end

      def processed(title, current, wanted)
        notice(single(title), "went from #{current} to #{wanted}")
      end

      def attribute_changed(title, attribute, current, wanted, message: nil)
        before, after = [current, wanted].map { |value| Parameter.format_value_for_display(value) }
        notice(single(title), ["#{attribute} changed #{before} to #{after}", *message].join(': '))
      end

      def failed(titles, message: 'the provider reported a failure')
        note_failure("#{label(titles)}: #{message}", caller)
      end

      private

      def heading
        @heading || type.name
      end

      def label(titles)
        titles == [] ? type.name : "#{type.name}[#{[titles].flatten.compact.join(', ')}]"
      end

      def single(title)
        title.respond_to?(:each) ? raise(ArgumentError, "expected one title, got #{title.inspect}") : title
      end

      # The provider goes on after a block that raised.
      def attempt(titles, activity, level)
        outer = @heading
        @heading = "#{label(titles)}: #{activity}"
        yield
        public_send(level, 'Finished')
      rescue StandardError => e
        note_failure("#{heading}: #{e.message}", e.backtrace)
      ensure
        @heading = outer
      end

      def note_failure(text, backtrace)
        @failures << Error.new(text).tap { |failure| failure.set_backtrace(backtrace) }
        nil
      end

      def raise_failures
        failures = @failures.slice!(0..)
        raise Error, failures.map(&:message).join('; '), failures.first.backtrace if failures.any?
      end
    end
  end
end
