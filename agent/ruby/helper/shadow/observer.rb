# frozen_string_literal: true

require_relative 'link'
require_relative 'messages'

module AgentShadow
  # This runs in the real Puppet, for starlingx/shadow/watch.c. It starts the agent, hands it the catalog, keeps Puppet
  # from applying that until the agent has stopped reading the host, and at the end tells what Puppet did.
  #
  # Puppet must behave as without it. So it redefines no method, which would show in a --trace, prints and logs nothing,
  # writes no file, and lets no error of its own out.
  class Observer
    ERROR_LEVELS = %i[err alert emerg crit].freeze

    def initialize(command)
      @started = Link.now
      @held = 0
      @errors = 0
      @traces = []
      @link = Link.new(command)
      owner = Process.pid
      at_exit { quietly { finish } if Process.pid == owner }
    end

    def attach
      quietly do
        after(Puppet::Parser::Compiler.method(:compile)) { |call| hand_over(call.return_value) }
        after(Puppet::Transaction::Report.instance_method(:finalize_report)) { |call| keep_report(call.self) }
        after(Puppet::Util::Log.instance_method(:initialize)) do |call|
          @errors += 1 if ERROR_LEVELS.include?(call.self.level)
        end
      end
    end

    private

    def quietly
      yield
    rescue StandardError, ScriptError, SystemStackError
      @link.cut
    end

    def after(method)
      @traces << TracePoint.new(:return) { |call| quietly { yield call } }
      @traces.last.enable(target: method)
    end

    # There is no catalog if the compile failed, and then Puppet has logged why; or if it was interrupted.
    def hand_over(catalog)
      return if @handed_over || (catalog.nil? && @errors.zero?)

      @handed_over = true
      start = Link.now
      @link.hand_over(Messages.json(version: Puppet.version, catalog: catalog && Messages.catalog(catalog)))
      @held = Link.now - start
    end

    def keep_report(report)
      @report = report
      @applied_at = Time.now
    end

    def finish
      steps = Messages.steps(@report, @applied_at) if @report&.transaction_completed
      @link.finish(Messages.json(steps: steps, errors: @errors, held_ms: Messages.milliseconds(@held),
                                 duration_ms: Messages.milliseconds(Link.now - @started - @held)))
    end
  end
end
