# frozen_string_literal: true

require 'json'
require 'puppet/indirector/catalog/compiler'

module Puppet
  class Resource
    class Catalog
      # This runs in the real Puppet, for apply/fallback.c. It compiles as Puppet does, and withholds a catalog that
      # has a class or type that the agent names. So the catalog that is judged is the one that would be applied.
      class AgentGuard < Compiler
        desc 'Compiles a catalog, and refuses it if it has a class that needs a sandbox.'

        # The commands of the run must find the environment as the agent had it.
        FOLDER = ENV.delete('MANIFEST_AGENT_GUARD')
        inherited_path = ENV.fetch('RUBYLIB').partition(':').last
        ENV['RUBYLIB'] = inherited_path.empty? ? nil : inherited_path

        def find(request)
          confined = JSON.parse(File.read(File.join(FOLDER, 'confined.json')))
          catalog = super
          hold_back(catalog) if File.exist?(File.join(FOLDER, 'noop'))
          # Not catalog.classes, which has the name of the node too, and lacks the main class.
          classes = catalog.resources.select { |one| one.type == 'Class' }.map { |one| one.title.to_s.downcase }
          types = (catalog.resources.map { |one| one.type.downcase } & confined).reject { |one| Puppet::Type.type(one) }
          refused = ((classes & confined) + types).first
          return catalog unless refused

          File.write(File.join(FOLDER, 'refused'), refused)
          Puppet.err("the class '#{refused}' needs a sandbox")
          exit(1)
        end

        private

        # For a dry run, in which `noop => false` must not win over the setting.
        def hold_back(catalog)
          catalog.resources.each { |one| one[:noop] = true unless one[:noop].nil? }
        end
      end
    end
  end
end
