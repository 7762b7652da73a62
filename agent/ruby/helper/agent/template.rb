# frozen_string_literal: true

require 'erb'

module Agent
  # One rendering of an ERB template. Only the variables that its code names are fetched, since a fact may
  # cost a command.
  class Template
    INLINE = 'inline template'
    LITERAL_TEXT = /_erbout\.<< "(?>[^"\\]+|\\.)*"\.freeze/m.freeze

    # A template's Ruby, the variables that it names, whether it may reach others, and the only facts that it reads.
    Compiled = Struct.new(:code, :names, :reflects, :facts)

    @compiled = {}

    def self.compile(source)
      @compiled[source] ||= begin
        code = ERB.new(source, trim_mode: '-').src
        logic = code.b.gsub(LITERAL_TEXT, '')
        Compiled.new(code, logic.scan(/@([A-Za-z_]\w*)/).flatten.uniq, logic.match?(FactKeys::REFLECTION),
                     FactKeys.in_code(logic))
      end
    end

    def initialize(scope, path)
      @scope = scope
      @path = path
    end

    def render(source)
      compiled = Template.compile(source)
      name = @path || INLINE
      Loader.files << name unless Loader.files.include?(name)
      context = Context.new(@scope, @path)
      variables(compiled).each do |variable, value|
        context.instance_variable_set("@#{variable.gsub(/\W/, '_')}", value) unless value.nil?
      end
      Gaps.note_code(name, compiled.code)
      Library.prepare_for(name)
      context.template_binding.eval(compiled.code, name, 0)
    end

    private

    def variables(compiled)
      return all_variables.merge(@scope.variables(compiled.names)) if compiled.reflects

      @scope.needed_facts = compiled.facts
      @scope.variables(compiled.names)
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
