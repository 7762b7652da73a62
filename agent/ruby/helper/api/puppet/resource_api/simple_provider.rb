# frozen_string_literal: true

module Puppet
  module ResourceApi
    # A `set` for providers that would rather write `create`, `update` and `delete`.
    class SimpleProvider
      def self.create_absent(namevar, title)
        (title.is_a?(Hash) ? title : { namevar => title }).merge(ensure: 'absent')
      end

      def set(context, changes)
        raise DevError, "#{self.class} needs a type with `ensure`" unless context.type.ensurable?

        changes.each do |name, change|
          current = change.fetch(:is) { simple_lookup(context, name) }
          simple_change(context, name, current, change[:should])
        end
      end

      %i[create update delete].each do |action|
        define_method(action) { |*| raise DevError, "#{self.class} has no method `#{action}`" }
      end

      private

      def simple_lookup(context, name)
        states = context.type.feature?('simple_get_filter') ? get(context, [name]) : get(context)
        key = name.is_a?(Hash) ? name : { context.type.namevars.first => name }
        states&.find { |state| key <= state }
      end

      def simple_change(context, name, current, wanted)
        case [current, wanted].map { |state| state ? state[:ensure].to_s : 'absent' }
        when %w[absent present] then context.creating(name) { create(context, name, wanted) }
        when %w[present absent] then context.deleting(name) { delete(context, name) }
        when %w[present present], ['present', ''] then context.updating(name) { update(context, name, wanted) }
        end
      end
    end
  end
end
