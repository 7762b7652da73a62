# frozen_string_literal: true

module Agent
  # For the objects of the plug-in API: whatever they lack is refused by name.
  module Gaps
    def method_missing(name, *)
      Agent.refuse(is_a?(Module) ? "#{self}.#{name}" : "#{self.class}##{name}")
    end

    def respond_to_missing?(*)
      false
    end

    def const_missing(name)
      Agent.refuse("#{self}::#{name}")
    end
  end
end
