# frozen_string_literal: true

# In shadow mode this folder starts RUBYLIB, so the real `puppet` command loads this file in place of its own. Without
# the folder, or with an observer that cannot be loaded, Puppet runs as it always does.
folder, _, inherited_path = ENV.fetch('RUBYLIB').partition(':')
ENV['RUBYLIB'] = inherited_path.empty? ? nil : inherited_path
$LOAD_PATH.delete(folder)
command = ENV.delete('MANIFEST_AGENT_SHADOW')

observer = begin
  require_relative '../../observer'
  AgentShadow::Observer.new(command.split("\n")) if ARGV.first == 'apply'
rescue StandardError, ScriptError
  nil
end

require 'puppet/util/command_line'
observer&.attach
