# frozen_string_literal: true

module Puppet
  class Type
    # A resource's automatic relationships.
    module Relations
      # The type and title of each resource that the type's blocks name for this kind of relationship. Puppet
      # ignores those of a class or a defined type, and following one may close a cycle.
      def automatically_related(kind)
        self.class.automatic_relations.flat_map do |(own_kind, type), block|
          next [] unless own_kind == kind && Agent::Types.exist?(type.to_s.downcase)

          [instance_eval(&block)].flatten.compact.map do |other|
            other.respond_to?(:ref) ? Resource.type_and_title(other, nil) : [type, other.to_s]
          end
        end
      end

      Declarations::RELATIONS.each do |kind|
        define_method("auto#{kind}") do |_catalog = nil|
          others = automatically_related(kind).filter_map { |type, title| catalog.resource(type, title) }
          others.map { |other| Relationship.of_kind(kind, self, other) }
        end
      end
    end
  end
end
