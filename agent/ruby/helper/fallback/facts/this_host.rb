# frozen_string_literal: true

# Gives Puppet what the agent knows of the host, so that both read the same levels of a hiera.yaml.
require 'json'

JSON.parse(ENV.fetch('MANIFEST_AGENT_FACTS', '{}').dup.force_encoding('UTF-8')).each do |name, value|
  Facter.add(name) { setcode { value } }
end
