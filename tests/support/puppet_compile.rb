# frozen_string_literal: true

# Compiles many manifests with the installed Puppet, in one start. Run it only on a throwaway host.
#
#   ruby puppet_compile.rb BATCH.json
#
# The batch has `modulepath`, `facts` (a file), `certname`, `settings` (flags) and `jobs`. A job has `manifest`,
# `hiera_config` and `result`, the file that gets its catalog or {"error": MESSAGE}. It may have its own `facts`.
# Each job runs in a fork of a process that has compiled the first one, so that one should load what the others
# share, and no more.
require 'etc'
require 'facter'
require 'json'
require 'puppet'
require 'tmpdir'

BATCH = JSON.parse(File.read(ARGV.fetch(0)))
FACTS = JSON.parse(File.read(BATCH['facts']))

# Modules' Ruby asks Facter directly, and must get the same facts as the manifests.
class << Facter
  def value(name)
    FACTS.dig(*name.to_s.split('.'))
  end

  def fact(name)
    Struct.new(:value).new(value(name))
  end
  alias [] fact
end

# JSON cannot hold a string that is not UTF-8. Puppet's notation for Binary can.
def representable(data)
  return data.transform_values { representable(_1) } if data.is_a?(Hash)
  return data.map { representable(_1) } if data.is_a?(Array)
  return data unless data.is_a?(String) && !data.dup.force_encoding('UTF-8').valid_encoding?

  { '__ptype' => 'Binary', '__pvalue' => [data].pack('m0') }
end

def environment_for(manifest)
  @environments ||= {}
  @environments[manifest] ||= Puppet::Node::Environment.create(:production, BATCH['modulepath'], manifest)
end

def compile(job)
  FACTS.replace(JSON.parse(File.read(job['facts']))) if job['facts']
  environment = environment_for(job['manifest'])
  Puppet[:hiera_config] = job['hiera_config']
  Puppet.override(current_environment: environment, environments: Puppet::Environments::Static.new(environment)) do
    node = Puppet::Node.new(BATCH['certname'], environment: environment)
    node.fact_merge(Puppet::Node::Facts.new(node.name, FACTS.dup))
    node.add_server_facts({})
    Puppet::Parser::Compiler.compile(node).filter(&:virtual?).to_data_hash
  end
end

def run_job(job)
  File.write(job['result'], JSON.generate(representable(compile(job)), allow_nan: true))
rescue StandardError, ScriptError, SystemStackError => e
  File.write(job['result'], JSON.generate(error: e.message.scrub))
end

Dir.mktmpdir do |folder|
  Puppet.initialize_settings(%w[confdir codedir vardir].map { "--#{_1}=#{folder}" } + BATCH['settings'])
  Puppet[:certname] = BATCH['certname']
  Puppet.push_context(Puppet.base_context(Puppet.settings))
  first, *others = BATCH['jobs']
  environment_for(first['manifest']).each_plugin_directory { $LOAD_PATH << _1 }
  run_job(first)
  others.each_with_index do |job, index|
    Process.wait if index >= Etc.nprocessors
    fork do
      run_job(job)
      exit!(0)
    end
  end
  Process.waitall
end
