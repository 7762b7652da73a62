# frozen_string_literal: true

module Agent
  # Templates change variables' arrays and hashes in place, and count on others to see that. So each is one
  # object for all Ruby code, and a change goes back to the agent when the call ends.
  module SharedValues
    @values = {}
    # For each call under way, what its values hashed to when it got them.
    @watched = []

    class << self
      # The agent gives an identity to arrays and hashes alone.
      def adopt(identity, value)
        return value unless identity

        shared = @values[identity] ||= value
        @watched.last[identity] ||= shared.hash
        shared
      end

      def watch(scope)
        @watched.push({})
        result = yield
        @watched.last.each do |identity, before|
          scope.ask('update_shared', identity, @values[identity]) unless @values[identity].hash == before
        end
        result
      ensure
        @watched.pop
      end
    end
  end
end
