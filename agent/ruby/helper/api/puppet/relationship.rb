# frozen_string_literal: true

module Puppet
  # That one resource comes before another. With a callback, it also refreshes that one.
  class Relationship
    include Agent::Gaps

    REFRESHING = { event: :ALL_EVENTS, callback: :refresh }.freeze

    # What a metaparameter of this name on `resource` would give.
    def self.of_kind(kind, resource, other)
      ends = %i[before notify].include?(kind) ? [resource, other] : [other, resource]
      new(*ends, %i[notify subscribe].include?(kind) ? REFRESHING : {})
    end

    attr_accessor :source, :target, :callback, :event

    def initialize(source, target, options = {})
      @source = source
      @target = target
      @callback, @event = options.to_h.transform_keys(&:to_sym).values_at(:callback, :event)
    end

    # The metaparameter that would say the same on this resource, and the other one's type and title.
    def seen_from(resource)
      return [callback ? :notify : :before, *Resource.type_and_title(target, nil)] if source.equal?(resource)

      Agent.refuse("a relationship of #{resource.ref} between two other resources") unless target.equal?(resource)
      [callback ? :subscribe : :require, *Resource.type_and_title(source, nil)]
    end
  end
end
