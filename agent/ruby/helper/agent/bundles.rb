# frozen_string_literal: true

module Agent
  # The long lists of references that many resources share as a relationship; see the agent's catalog/bundle.h.
  # Each is fetched once. Ruby lets the copies of an array share its memory, until one is changed.
  module Bundles
    TYPE = 'Bundle of references'

    @contents = Hash.new { |known, title| known[title] = Agent.call('catalog_bundle', title) }

    class << self
      # The attributes, with the contents of each bundle in its place.
      def unfold(attributes)
        attributes.transform_values do |value|
          value.is_a?(Array) && value.any? { |item| bundle?(item) } ? join(value) : value
        end
      end

      private

      def bundle?(item)
        item.is_a?(Puppet::Resource) && item.type == TYPE
      end

      def join(items)
        first, *others = items.map { |item| bundle?(item) ? @contents[item.title] : [item] }
        others.each_with_object(first.dup) { |more, all| all.concat(more) }
      end
    end
  end
end
