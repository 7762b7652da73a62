# frozen_string_literal: true

module Puppet
  # Modules' own files, by their puppet: URLs. There is no server to ask.
  module FileServing
    extend Agent::Gaps

    # `Content.indirection.find(url)` gives an object with the file's `content`, or nil.
    module Content
      extend Agent::Gaps

      Found = Struct.new(:content) { include Agent::Gaps }

      def self.indirection
        self
      end

      def self.find(url, _options = nil)
        name, rest = %r{\Apuppet:///modules/(\w+)/(.+)}.match(url)&.captures
        Agent.refuse("the source '#{url}'") if name.nil? || rest.split('/').include?('..')
        path = Puppet::Module.find(name)&.then { |found| "#{found.path}/files/#{rest}" }
        return unless path && File.file?(path)

        Agent.call('trust', path)
        Found.new(File.binread(path))
      end
    end
  end
end
