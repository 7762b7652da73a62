# frozen_string_literal: true

# Evaluates each program of a JSON array with real Puppet, and prints the value or error of each.
# The arguments are Puppet's settings, such as `--strict=error`.
require 'json'
require 'puppet'

def evaluate(scope, code)
  scope.with_local_scope({}) do
    text = Puppet::Pops::Parser::EvaluatingParser.singleton.evaluate_string(scope, code)
    { 'value' => text.dup.force_encoding('UTF-8').scrub }
  end
rescue StandardError => e
  { 'error' => e.message.dup.force_encoding('UTF-8').scrub }
end

Puppet.initialize_settings(ARGV)
Puppet.push_context(Puppet.base_context(Puppet.settings))
environment = Puppet::Node::Environment.create(:production, [])
Puppet.push_context(current_environment: environment, environments: Puppet::Environments::Static.new(environment))
compiler = Puppet::Parser::Compiler.new(Puppet::Node.new('cases', environment: environment))
Puppet.override(compiler.context_overrides) do
  compiler.send(:set_node_parameters)
  compiler.send(:evaluate_main)
  puts JSON.generate(JSON.parse($stdin.read).map { |code| evaluate(compiler.topscope, code) })
end
