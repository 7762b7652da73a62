# frozen_string_literal: true

# Compiles each environment of a code folder with the installed Puppet, in one start. Run it only on a throwaway host.
#
#   ruby puppet_environments.rb CODEDIR FACTS.json [SETTING...]
#
# An environment's global.yaml is its run's hiera_config. It prints, by environment, the message of each notify, or
# {"error": MESSAGE}.
require 'json'
require 'puppet'
require 'tmpdir'

CODEDIR, FACTS_FILE, *SETTINGS = ARGV

def notices(name)
  Puppet[:hiera_config] = "#{CODEDIR}/environments/#{name}/global.yaml"
  environment = Puppet.lookup(:environments).get!(name)
  Puppet.override(current_environment: environment) do
    node = Puppet::Node.new('test', environment: environment)
    node.fact_merge(Puppet::Node::Facts.new(node.name, JSON.parse(File.read(FACTS_FILE))))
    Puppet::Parser::Compiler.compile(node).resources.select { _1.type == 'Notify' }.to_h { [_1.title, _1[:message]] }
  end
rescue StandardError => e
  { error: e.message.scrub }
end

Dir.mktmpdir do |folder|
  Puppet.initialize_settings(["--confdir=#{folder}", "--vardir=#{folder}", "--codedir=#{CODEDIR}", *SETTINGS])
  Puppet.push_context(Puppet.base_context(Puppet.settings))
  puts JSON.generate(Dir.children("#{CODEDIR}/environments").sort.to_h { [_1, notices(_1)] })
end
