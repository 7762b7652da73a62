# frozen_string_literal: true

# What the agent can ask of the helper.
module Agent
  # One method a request. A `frame` numbers the agent's call whose scope and lambda are meant.
  module Requests
    class << self
      def start(modules, settings, debug, dialect)
        Agent.puppet_version, Agent.behaviours = dialect
        Agent.settings = settings
        Agent.debug = debug
        Loader.start(modules)
        nil
      end

      def render(frame, path, source)
        Scope.enter(frame) { |scope| Template.new(scope, path).render(source) }
      end

      def call_function(frame, name, path, arguments, block_arity)
        Scope.enter(frame) do |scope|
          block = block_arity && scope.agent_lambda(*block_arity)
          call = proc { Puppet::Functions.call_from_manifest(scope, name, path, arguments, block) }
          context = arguments.find { |argument| argument.respond_to?(:catching_not_found) }
          context ? context.catching_not_found(scope, &call) : call.call
        end
      end

      def call_block(number, arguments)
        Scope.blocks.fetch(number).call(*arguments)
      end

      def load_facts(path)
        Facts.load_file(path)
      end

      def resolve_fact(name)
        Facts.resolve(name)
      end

      def read_data(format, text)
        require_relative 'data_text'
        DataText.read(format, text)
      end

      def write_data(format, data)
        require_relative 'data_text'
        [DataText.write(format, data)]
      end

      def present(*arguments)
        require_relative 'present'
        Present.find(*arguments)
      end

      def fact_names
        [Facts.names]
      end

      %i[describe_type parse_title unmanaged default_provider].each do |request|
        define_method(request) { |*arguments| Types.public_send(request, *arguments) }
      end

      def reopened(*arguments)
        Reopened.file_for(*arguments)
      end

      def renew(number, *)
        Catalog.renew(number)
      end

      def validate(number, noop, show_diff, description, hiding)
        Puppet.settings.for_step(noop, show_diff)
        Catalog.enroll(number, description).validate(*hiding)
      end

      %i[generate relate expand plan apply refresh finish].each do |request|
        define_method(request) do |number, noop, show_diff|
          Puppet.settings.for_step(noop, show_diff)
          Catalog.step(number).public_send(request)
        end
      end
    end
  end

  class << self
    attr_accessor :behaviours, :debug, :puppet_version, :settings

    # Whether the Puppet that the run follows has this behaviour of base/dialect.h.
    def dialect?(behaviour)
      behaviours.fetch(behaviour.to_s)
    end

    def log(level, text)
      call('log', level, text.to_s) if debug || level != :debug
      nil
    end
  end
end
