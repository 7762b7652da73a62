# frozen_string_literal: true

module Puppet
  module Util
    # The order of versions, as the function `versioncmp` has it.
    module Package
      extend Agent::Gaps

      # Separators sort before anything else, and a dash before a dot.
      SEPARATOR_RANKS = { '-' => 0, '.' => 1 }.freeze

      def self.compare_segments(pair)
        ranks = pair.map { |segment| SEPARATOR_RANKS.fetch(segment, SEPARATOR_RANKS.size) }
        return ranks.reduce(:<=>) if ranks.uniq.size > 1

        pair.map(&(pair.all?(/\A[1-9]\d*\z/) ? :to_i : :upcase)).reduce(:<=>)
      end

      module_function

      def versioncmp(left, right, ignore_trailing_zeroes = false) # rubocop:disable Style/OptionalBooleanParameter
        versions = [left, right]
        versions.map! { |version| version.sub(/\A([^-]*?)[.0]+(?=-|\z)/, '\1') } if ignore_trailing_zeroes
        segments = versions.map { |version| version.scan(/\d+|[-.]|[^-.\d]+/) }
        differing = segments.reduce(:zip).find { |ours, theirs| theirs && ours != theirs }
        differing ? Package.compare_segments(differing) : versions.reduce(:<=>)
      end
    end
  end
end
