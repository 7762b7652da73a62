# frozen_string_literal: true

# What a SemVer and a SemVerRange are to Ruby. The agent reads and compares them, so each holds only its text.
module SemanticPuppet
  # A version such as 1.2.3-rc.1+b7.
  class Version
    include Comparable
    include Agent::Gaps

    class ValidationFailure < ArgumentError
    end

    class << self
      def parse(text)
        Agent.call('try_new', 'SemVer', text.to_str) ||
          raise(ValidationFailure, "'#{text}' is not a semantic version")
      end

      def valid?(text)
        !Agent.call('try_new', 'SemVer', text.to_str).nil?
      end

      def from_agent(text)
        rest, build = text.split('+', 2)
        numbers, prerelease = rest.split('-', 2)
        new(*numbers.split('.').map(&:to_i), prerelease, build)
      end
    end

    attr_reader :major, :minor, :patch, :prerelease, :build

    # The last two are text, or lists of identifiers.
    def initialize(major, minor, patch, prerelease = nil, build = nil)
      @major = major
      @minor = minor
      @patch = patch
      @prerelease, @build = [prerelease, build].map { |parts| Array(parts).join('.') unless Array(parts).empty? }
    end

    def stable?
      prerelease.nil?
    end

    def to_stable
      Version.new(major, minor, patch, nil, build)
    end

    def next(part)
      numbers = { major: [major + 1, 0, 0], minor: [major, minor + 1, 0], patch: [major, minor, patch + 1] }[part]
      Version.new(*numbers) if numbers
    end

    def <=>(other)
      Agent.call('order_versions', self, other) if other.is_a?(Version)
    end

    # The build counts here, though not in the order.
    def ==(other)
      other.is_a?(Version) && to_s == other.to_s
    end
    alias eql? ==

    def hash
      to_s.hash
    end

    def to_s
      [["#{major}.#{minor}.#{patch}", *prerelease].join('-'), *build].join('+')
    end
    alias inspect to_s

    def write_to_agent(writer)
      writer.text('v', to_s)
    end
  end

  # A range such as ">=1.2 <2".
  class VersionRange
    include Agent::Gaps

    class << self
      def parse(text)
        Agent.call('try_new', 'SemVerRange', text.empty? ? '*' : text) ||
          raise(ArgumentError, "'#{text}' is not a range of versions")
      end

      alias from_agent new

      def new(*)
        Agent.refuse('SemanticPuppet::VersionRange.new')
      end
    end

    def initialize(text)
      @text = text
    end

    def to_s
      @text
    end

    # The one form that equal ranges share.
    def inspect
      Agent.call('range_identity', self)
    end

    def include?(version)
      Agent.call('range_includes', self, version)
    end
    alias member? include?
    alias cover? include?
    alias === include?

    def ==(other)
      other.is_a?(VersionRange) && inspect == other.inspect
    end
    alias eql? ==

    def hash
      inspect.hash
    end

    def write_to_agent(writer)
      writer.text('w', to_s)
    end
  end
end
