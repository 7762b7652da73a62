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
      whole = "#{self}::#{name}"
      Gaps.in_rescue_list?(name, caller_locations(1, 1).first) ? Gaps.never_raised(whole) : Agent.refuse(whole)
    end

    @templates = {}
    @rescued = {}

    class << self
      # A template's Ruby, which is in no file. Its lines count from 0.
      def note_code(path, code)
        @templates[path] = code
      end

      def template_code(path)
        @templates[path]
      end

      # Ruby reads such a list only while an error is on its way.
      def in_rescue_list?(name, place)
        return false unless $ERROR_INFO

        path = place.path
        code = @templates[path]
        return rescued_in(RubyVM::AbstractSyntaxTree.parse(code)).include?([name, place.lineno + 1]) if code
        return false unless path.end_with?('.rb')

        (@rescued[path] ||= rescued_in(RubyVM::AbstractSyntaxTree.parse_file(path))).include?([name, place.lineno])
      end

      # An error that the helper lacks is not raised either, so this stands for it and matches nothing.
      def never_raised(name)
        Module.new.extend(Gaps).tap { |made| made.define_singleton_method(:to_s) { name } }
      end

      private

      # Each constant in a `rescue` list, with its line.
      def rescued_in(node, listed: false)
        return [] unless node.is_a?(RubyVM::AbstractSyntaxTree::Node)

        own = listed && node.type == :COLON2 ? [[node.children.last, node.first_lineno]] : []
        own + node.children.each_with_index.flat_map do |child, index|
          rescued_in(child, listed: listed || (node.type == :RESBODY && index.zero?))
        end
      end
    end
  end
end
