# frozen_string_literal: true

# Evaluates each program of a JSON array with real Puppet, and prints the value or error of each.
require 'json'
require 'puppet'
require 'puppet_pal'

Puppet.initialize_settings

def evaluate(compiler, code)
  scope = compiler.send(:internal_compiler).topscope
  scope.with_local_scope({}) do
    text = Puppet::Pops::Parser::EvaluatingParser.singleton.evaluate_string(scope, code)
    { 'value' => text.dup.force_encoding('UTF-8').scrub }
  end
rescue StandardError => e
  { 'error' => e.message.dup.force_encoding('UTF-8').scrub }
end

programs = JSON.parse($stdin.read)
Puppet::Pal.in_tmp_environment('cases', modulepath: [], facts: {}) do |pal|
  pal.with_catalog_compiler do |compiler|
    # These are the defaults of `puppet apply`, which PAL makes stricter.
    Puppet[:strict] = :warning
    Puppet[:strict_variables] = false
    puts JSON.generate(programs.map { |code| evaluate(compiler, code) })
  end
end
