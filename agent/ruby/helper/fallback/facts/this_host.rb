# frozen_string_literal: true

# Gives Puppet what the agent knows of the host, so that both read the same levels of a hiera.yaml.
require 'json'

given = JSON.parse(ENV.fetch('MANIFEST_AGENT_FACTS', '{}').dup.force_encoding('UTF-8'))
given.each { |name, value| Facter.add(name) { setcode { value } } }

# A manifest may have variables of its own with these names, which Puppet forbids for a fact's.
if defined?(Puppet::Pops)
  unassigned = given.keys
  Puppet::Pops::Evaluator::EvaluatorImpl.prepend(Module.new do
    define_method(:set_variable) do |name, value, node, scope|
      table = scope.effective_symtable(false)
      table.delete(name) if scope.is_topscope? && table.bound?(name) && unassigned.delete(name)
      super(name, value, node, scope)
    end
  end)
end
