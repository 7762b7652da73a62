# frozen_string_literal: true

module Puppet
  # The run as a whole. A provider may end it early, as before a reboot.
  class Application
    extend Agent::Gaps

    def self.stop!
      Agent.call('stop_run')
      @is_stopped = true
    end

    def self.stop_requested?
      @is_stopped == true
    end
  end
end
