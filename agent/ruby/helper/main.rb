# frozen_string_literal: true

# The agent's Ruby helper. It answers requests on descriptor 3 until the agent closes it.
# agent/ serves the requests, and api/ is the plug-in API that modules are written against.
# Both load piece by piece, on first use. The code runs on Ruby 2.7 and later.
module Agent
  ROOT = __dir__

  # A part of Puppet's or Facter's API that the helper lacks. It is no StandardError, so that a module's
  # `rescue` cannot turn a gap into a wrong value.
  class Unsupported < Exception # rubocop:disable Lint/InheritException
  end

  class << self
    # The refusal that the current request ran into, even if the module went on to rescue it.
    attr_accessor :refusal

    def refuse(what)
      raise(self.refusal = Unsupported.new("#{what} is not supported in a module's Ruby"))
    end

    def autoload_under(namespace, folder, files)
      files.each { |name, file| namespace.autoload(name, "#{ROOT}/#{folder}/#{file}.rb") }
    end
  end

  autoload_under self, 'agent',
                 Audit: 'audit', Catalog: 'catalog', Commands: 'commands', Facts: 'facts', Gaps: 'gaps',
                 NativeResource: 'native_resource', Reopened: 'reopened', Scope: 'scope',
                 SharedValues: 'shared_values', Signature: 'signature', Step: 'step', Template: 'template',
                 Types: 'types', Bundles: 'bundles', FactKeys: 'fact_keys', LookupContext: 'lookup_context'
  autoload_under Object, 'api', Puppet: 'puppet', Facter: 'facter', PSON: 'pson', SemanticPuppet: 'semantic_puppet'
end

started_ahead = ARGV.delete('--ahead')
if ARGV.first == '--precompiled'
  require_relative 'agent/precompiled'
  Agent::Precompiled.use(ARGV.shift(2).last)
end
# The other arguments name the variables that were set for Ruby's own sake. Commands must not inherit those.
ENV.delete(ARGV.shift) until ARGV.empty?

require_relative 'agent/wire'
require_relative 'agent/channel'
require_relative 'agent/requests'
require_relative 'agent/library'
require_relative 'agent/loader'
require_relative 'agent/inputs'

# The agent decides when a run stops: a step that has begun must be able to end.
%w[INT TERM HUP].each { |signal| trap(signal) { nil } }
$stdout.sync = true
# The agent is busy with other things, and will want facts and templates.
if started_ahead
  %w[Agent::Facts Agent::Commands Facter::Util::Fact Agent::SharedValues].each { |name| Object.const_get(name) }
  Agent::Template.compile('')
end
Agent::Channel.serve(IO.new(3, 'r+b'))
# Ruby's own teardown takes milliseconds, and only temporary files need it.
exit!(0) if Object.autoload?(:Tempfile)
