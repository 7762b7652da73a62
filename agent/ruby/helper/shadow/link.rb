# frozen_string_literal: true

module AgentShadow
  # The agent's process, and three pipes to it: see starlingx/shadow/watch.h. Every wait has an end.
  class Link
    # Longer than the agent itself waits for a plan, so that it can record why it gave up.
    WAIT_SECONDS = 13
    KILL_SECONDS = 0.5

    def self.now
      Process.clock_gettime(Process::CLOCK_MONOTONIC)
    end

    # It gets neither the script's locks nor the pipe to the log, so it can hold up nobody with them.
    def initialize(command)
      catalog, @catalog = IO.pipe
      report, @report = IO.pipe
      @release, release = IO.pipe
      @pid = Process.spawn(*command, 0 => catalog, 1 => release, 2 => File::NULL, 3 => report,
                                     close_others: true, pgroup: true)
    ensure
      [catalog, report, release].compact.each(&:close)
    end

    # Once this returns, the agent runs nothing on the host any more.
    def hand_over(message)
      return unless @pid

      deadline = Link.now + WAIT_SECONDS
      cut unless deliver(@catalog, message, deadline) && ready?([@release], nil, deadline)
      @release.close
    end

    def finish(message)
      return unless @pid

      deadline = Link.now + WAIT_SECONDS
      @catalog.close
      cut unless deliver(@report, message, deadline) && reap(deadline)
    end

    def cut
      [@catalog, @report, @release].each(&:close)
      return unless @pid

      Process.kill(:KILL, -@pid)
      reap(Link.now + KILL_SECONDS)
    rescue SystemCallError
      nil
    ensure
      @pid = nil
    end

    private

    def ready?(readers, writers, deadline)
      left = deadline - Link.now
      left.positive? && IO.select(readers, writers, nil, left)
    end

    def deliver(pipe, message, deadline)
      until message.empty?
        return false unless ready?(nil, [pipe], deadline)

        size = pipe.write_nonblock(message, exception: false)
        message = message.byteslice(size..) unless size == :wait_writable
      end
      pipe.close
      true
    end

    def reap(deadline)
      until Process.wait(@pid, Process::WNOHANG)
        return false if Link.now > deadline

        sleep 0.005
      end
      @pid = nil
      true
    end
  end
end
