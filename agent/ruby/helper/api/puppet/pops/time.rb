# frozen_string_literal: true

module Puppet
  module Pops
    # Times, to the nanosecond.
    module Time
      extend Agent::Gaps

      NSECS_PER_SEC = 1_000_000_000

      # What the two kinds share.
      class TimeData
        include Agent::Gaps
        extend Agent::Gaps
        include Comparable

        attr_reader :nsecs

        def self.parse(text, *formats)
          Agent::Scope.call('new', Types::TypeParser.new.parse(name[/\w+\z/]), text, *formats)
        end

        def initialize(nanoseconds)
          @nsecs = nanoseconds
        end

        def <=>(other)
          nsecs <=> TimeData.nanoseconds(other) if other.instance_of?(self.class) || other.is_a?(Numeric)
        end

        def eql?(other)
          other.instance_of?(self.class) && nsecs == other.nsecs
        end

        def hash
          nsecs.hash
        end

        def +(other)
          (other.is_a?(Timestamp) ? Timestamp : self.class).new(nsecs + TimeData.nanoseconds(other))
        end

        def -(other)
          (other.is_a?(Timestamp) ? Timespan : self.class).new(nsecs - TimeData.nanoseconds(other))
        end

        def to_f
          nsecs.fdiv(NSECS_PER_SEC)
        end

        def to_i
          nsecs / NSECS_PER_SEC
        end

        def format(*format_and_zone)
          Agent::Scope.call('strftime', self, *format_and_zone)
        end
        alias strftime format

        def to_s
          Types::StringConverter.convert(self)
        end

        def write_to_agent(writer)
          writer.integer(is_a?(Timestamp) ? 'm' : 'n', nsecs)
        end

        # A plain number counts seconds.
        def self.nanoseconds(value)
          value.is_a?(TimeData) ? value.nsecs : (value * NSECS_PER_SEC).to_i
        end
      end

      # A moment.
      class Timestamp < TimeData
        def self.now
          from_time(::Time.now)
        end

        def self.from_time(time)
          new(nanoseconds(time.to_r))
        end

        def to_time
          ::Time.at(Rational(nsecs, NSECS_PER_SEC)).utc
        end
      end

      # A duration.
      class Timespan < TimeData
        { days: 86_400, hours: 3600, minutes: 60, seconds: 1 }.each do |unit, seconds|
          define_method("total_#{unit}") { to_i / seconds }
        end
      end
    end
  end
end
