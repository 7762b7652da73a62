# frozen_string_literal: true

# The helper's own side of the talk with the agent.
module Agent
  # Calls in both directions, which nest: while one side waits for an answer, it serves the other's calls.
  module Channel
    # Marks an error that the agent raised, so that it can go back as it came.
    module FromAgent
      attr_accessor :agent_handle
    end

    UNINTERRUPTED = { Object => :never }.freeze
    INTERRUPTIBLE = { Object => :immediate }.freeze

    class << self
      def serve(socket)
        @socket = socket
        @socket.close_on_exec = true
        @socket.sync = true
        @pid = Process.pid
        while (message = receive)
          answer(message)
        end
      end

      def usable?
        Thread.current == Thread.main && Process.pid == @pid
      end

      def call(name, *arguments)
        Agent.refuse('using the plug-in API from another thread or process') unless usable?
        request = Wire.encode(['call', name, *arguments])
        # A Timeout that fired in the middle would leave an answer unread.
        kind, *rest = Thread.handle_interrupt(UNINTERRUPTED) { exchange(request) }
        kind == 'ok' ? rest.first : raise(error_from_agent(*rest))
      end

      private

      def exchange(request)
        transmit(request)
        while (message = receive || exit!(1)).first == 'call'
          Thread.handle_interrupt(INTERRUPTIBLE) { answer(message) }
        end
        message
      end

      # A `throw` from a nested call cannot cross the agent's frames, and ends in the `ensure`.
      def answer(message)
        outer_refusal = Agent.refusal
        Agent.refusal = nil
        reply = outcome(*message.drop(1))
      ensure
        exit!(0) unless Process.pid == @pid
        Agent.refusal = outer_refusal
        reply ? transmit(reply) : abort_jump
      end

      def outcome(name, *arguments)
        success(Inputs.during(name) { Requests.public_send(name, *arguments) })
      rescue Exception => e # rubocop:disable Lint/RescueException
        Wire.encode(failure(Agent.refusal || e))
      end

      def success(value)
        raise Agent.refusal if Agent.refusal

        Wire.encode(['ok', value])
      end

      def abort_jump
        warn 'a `throw`, `break` or `return` tried to leave a call from the agent'
        exit!(1)
      end

      def failure(error)
        return ['error', '', '', false, error.agent_handle] if error.is_a?(FromAgent)

        message = error.is_a?(SystemExit) ? "the module's Ruby called exit" : error.message.to_s
        ['error', message, Loader.place_of(error), error.is_a?(Unsupported), nil]
      end

      def error_from_agent(message, _place, unsupported, handle)
        error = (unsupported ? Unsupported : Puppet::ParseError).new(message).extend(FromAgent)
        error.agent_handle = handle
        Agent.refusal = error if unsupported
        error
      end

      def transmit(bytes)
        @socket.write([bytes.bytesize, bytes].pack('L<a*'))
      end

      def receive
        header = @socket.read(4)
        header && Wire.decode(@socket.read(header.unpack1('L<')))
      end
    end
  end

  def self.call(name, *arguments)
    Channel.call(name, *arguments)
  end
end
