# frozen_string_literal: true

require 'erb'
require 'set'

# Which modules use which names of the API. A name is `require FILE`, a constant, or a constant or `scope` with
# calls on it.
class Census
  ROOTS = /\A(?:Puppet|Facter|PuppetX|Hiera|SemanticPuppet|PSON)(?:::|\z)/.freeze
  FILES = %r{\A(?:puppet|facter|hiera|semantic_puppet)(?:/|\z)}.freeze
  SCOPES = %i[scope closure_scope].freeze
  # What these calls give is part of the API too.
  CHAINED = /\APuppet\.(?:settings|run_mode)\z|\.(?:singleton|indirection)\z|
             \Ascope(?:\.(?:compiler|catalog|environment|resource|source|node))+\z/x.freeze
  # Each argument of these is a name of its own.
  KEYED = /\APuppet\.(?:\[\]|lookup|runtime\.\[\]|settings\.(?:\[\]|value))\z/.freeze

  attr_reader :users

  def initialize
    @users = Hash.new { |known, name| known[name] = Set.new }
    @modules = Set.new
  end

  def modules
    @modules.to_a
  end

  def add_module(path)
    @module = File.basename(path)
    Dir.glob("#{path}/{lib/**/*.rb,templates/**/*.erb}").each { |file| add_file(file) }
  end

  private

  def add_file(path)
    code = File.read(path, encoding: 'utf-8').scrub
    code = ERB.new(code, trim_mode: '-').src if path.end_with?('.erb')
    @modules << @module
    # A function of the legacy API is a method of the scope.
    @in_scope = path.include?('/parser/functions/')
    visit(RubyVM::AbstractSyntaxTree.parse(code))
  rescue SyntaxError
    warn "#{path} is not valid Ruby"
  end

  def visit(node)
    return unless node.is_a?(RubyVM::AbstractSyntaxTree::Node)

    name = (required_file(node) if node.type == :FCALL) || name_of(node)
    @users[name] << @module if name && name != 'scope'
    node.children.each { |child| visit(child) }
  end

  def required_file(node)
    file = literal(node.children[1]) if node.children.first == :require
    "require #{file.delete_suffix('.rb')}" if FILES.match?(file)
  end

  def name_of(node)
    first, second = node&.children
    case node&.type
    when :CONST, :COLON3 then first.to_s if ROOTS.match?(first)
    when :COLON2 then name_of(first)&.then { |outer| "#{outer}::#{second}" }
    when :LVAR, :DVAR, :VCALL, :FCALL then bare_name(node)
    when :CALL, :QCALL, :ATTRASGN then call_name(*node.children)
    end
  end

  def bare_name(node)
    name = node.children.first
    return 'scope' if SCOPES.include?(name)

    "scope.#{name}" if @in_scope && node.type.end_with?('CALL') && !Object.new.respond_to?(name, true)
  end

  def call_name(receiver, method, arguments)
    owner = name_of(receiver) or return
    name = "#{owner}.#{method}"
    return "#{name} #{literal(arguments)}" if KEYED.match?(name) && literal(arguments)

    name if (ROOTS.match?(owner) && !owner.include?('.')) || owner == 'scope' || CHAINED.match?(owner)
  end

  def literal(arguments)
    first = arguments.children.first if arguments&.type == :LIST
    first.children.first.to_s if %i[STR LIT SYM].include?(first&.type)
  end
end
