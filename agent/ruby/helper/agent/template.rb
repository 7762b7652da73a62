# frozen_string_literal: true

require 'erb'

module Agent
  # One rendering of an ERB template. Only the variables that its code names are fetched, since a fact may
  # cost a command.
  class Template
    INLINE = 'inline template'
    LITERAL_TEXT = /_erbout\.<< "(?:[^"\\]|\\.)*"\.freeze/m.freeze
    REFLECTION = /instance_variable|\bbinding\b|eval\b/.freeze
    # Each mention of `facts`, with its first key where that is a literal.
    FACTS = /\bfacts\b(?:(?:['"]\s*[\])])?(?:\[|\.dig\(|\.fetch\()\s*(?:'(\w+)'|"(\w+)"))?/.freeze

    def self.compile(source)
      (@compiled ||= {})[source] ||= ERB.new(source, trim_mode: '-').src
    end

    def initialize(scope, path)
      @scope = scope
      @path = path
    end

    def render(source)
      code = Template.compile(source)
      name = @path || INLINE
      Loader.files << name unless Loader.files.include?(name)
      context = Context.new(@scope, @path)
      variables(code.b.gsub(LITERAL_TEXT, '')).each do |variable, value|
        context.instance_variable_set("@#{variable.gsub(/\W/, '_')}", value) unless value.nil?
      end
      Gaps.note_code(name, code)
      context.template_binding.eval(code, name, 0)
    end

    private

    def variables(code)
      names = code.scan(/@([A-Za-z_]\w*)/).flatten.uniq
      return all_variables.merge(@scope.variables(names)) if code.match?(REFLECTION)

      keys = code.scan(FACTS).map { |quoted| quoted.compact.first }
      @scope.needed_facts = keys if keys.any? && keys.all?
      @scope.variables(names)
    end

    def all_variables
      @scope.to_hash.reject { |name, _| name.match?(/\A\d/) }
    end

    # `self` within a template.
    class Context
      def initialize(scope, file)
        @__scope__ = scope
        @__file__ = file
      end

      def scope
        @__scope__
      end

      def file
        @__file__
      end

      def has_variable?(name)
        scope.include?(name.to_s)
      end

      # The agent fails if the name is that of a fact that cannot be known.
      %i[instance_variable_get instance_variable_defined?].each do |method|
        define_method(method) { |name| super(name).tap { |found| scope.exist?(name[1..]) unless found } }
      end

      def classes
        scope.catalog.classes
      end

      def all_tags
        scope.catalog.tags
      end

      def tags
        raise NotImplementedError, 'a template has no `tags`: use `all_tags`'
      end

      %i[debug info notice warning err].each do |level|
        define_method(level) { |text| Puppet.public_send(level, text) }
      end

      def to_s
        "template[#{file || 'inline'}]"
      end
      alias inspect to_s
    end
  end
end

# Defined out here, so that a template sees no local variable and none of the helper's constants.
Agent::Template::Context.define_method(:template_binding) { instance_eval('binding', __FILE__, __LINE__) }
