# frozen_string_literal: true

module Puppet
  module Util
    # Runs a block again after an error, each time after a longer wait.
    module RetryAction
      extend Agent::Gaps

      class RetryException < Exception # rubocop:disable Lint/InheritException
        class NoBlockGiven < self; end
        class NoRetriesGiven < self; end
        class RetriesExceeded < self; end
      end

      def self.retry_action(options = {})
        raise RetryException::NoBlockGiven unless block_given?

        retries = options[:retries] or raise RetryException::NoRetriesGiven
        (1..).each do |attempt|
          return yield
        rescue *(options[:retry_exceptions] || [StandardError]) => e
          raise RetryException::RetriesExceeded, "#{e.message}, also after #{retries} retries" if attempt > retries

          Puppet.info("Trying again after #{e.class}: #{e.message}")
          sleep(((2**attempt) - 1) / 10.0)
        end
      end
    end
  end
end
