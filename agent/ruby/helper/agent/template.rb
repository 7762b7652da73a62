# frozen_string_literal: true

require 'erb'

module Agent
  # One rendering of an ERB template. Only the variables that its code names are fetched, since a fact may
  # cost a command.
  class Template
    INLINE = 'inline template'

    # A template's Ruby, and what its text shows of the variables that it can read.
    class Compiled
      LITERAL_TEXT = /_erbout\.<< "(?>[^"\\]+|\\.)*"\.freeze/m.freeze
      # Asks whether any variable has a word in its name.
      NAME_SEARCH = /\binstance_variables\.any\? *\{ *\|(\w+)\| *\1\.to_s\.include\?[ (]['"](\w+)['"]\)? *\}/.freeze
      WHOLE_HASH = /\bto_hash\b(?!\[|\.(?:has_key|key|include)\?[( ])|\bscope\b(?![.\[])/.freeze

      # `names` are its instance variables, `words` what it searches their names for, and `facts` the only keys of
      # `$facts` that it reads, or nil. It `reflects` if it may reach any variable. It `only_indexes` if it uses
      # `scope.to_hash` for nothing but looking up keys.
      attr_reader :code, :names, :words, :facts, :reflects, :only_indexes

      def initialize(source)
        @code = ERB.new(source, trim_mode: '-').src
        @logic = logic = @code.b.gsub(LITERAL_TEXT, '')
        @names = logic.scan(/@([A-Za-z_]\w*)/).flatten.uniq
        @words = logic.scan(NAME_SEARCH).map(&:last)
        @reflects = logic.gsub(NAME_SEARCH, '').match?(FactKeys::REFLECTION)
        @facts = FactKeys.in_code(logic) unless @reflects
        @only_indexes = !@reflects && logic.include?('to_hash') && !logic.match?(WHOLE_HASH)
      end

      # As `facts`, for what this line asks of the scope.
      def facts_at(number)
        FactKeys.in_line((@lines ||= @logic.lines)[number]) unless reflects
      end
    end

    @compiled = {}

    def self.compile(source)
      @compiled[source] ||= Compiled.new(source)
    end

    def initialize(scope, path)
      @scope = scope
      @path = path
    end

    def render(source)
      compiled = Template.compile(source)
      name = @path || INLINE
      Loader.files << name unless Loader.files.include?(name)
      @scope.template_name = name
      @scope.template = compiled
      context = Context.new(@scope, @path)
      variables(compiled).compact.each { |variable, value| context.instance_variable_set(at(variable), value) }
      Gaps.note_code(name, compiled.code)
      Library.prepare_for(name)
      context.template_binding.eval(compiled.code, name, 0)
    end

    private

    def at(variable)
      variable.match?(/\W/) ? "@#{variable.gsub(/\W/, '_')}" : "@#{variable}"
    end

    def variables(compiled)
      keys = compiled.facts if compiled.names.include?('facts')
      named = keys ? @scope.variables(compiled.names - ['facts']) : @scope.variables(compiled.names)
      named['facts'] = @scope.some_facts(keys) if keys
      unnamed(compiled).reject { |name, _| name.match?(/\A\d/) }.merge(named)
    end

    def unnamed(compiled)
      return @scope.to_hash if compiled.reflects
      return {} if compiled.words.empty?

      @scope.hash_where { |name| compiled.words.any? { |word| at(name).include?(word) } }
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
