# frozen_string_literal: true

module Puppet
  # Modules' own files by their puppet: URLs, and the host's by their paths. There is no server to ask.
  module FileServing
    extend Agent::Gaps

    # A file that a source names.
    Found = Struct.new(:path) do
      include Agent::Gaps

      alias_method :full_path, :path

      def content
        File.binread(path)
      end

      def ftype
        File.stat(path).ftype
      end
    end

    # `indirection.find(source)` gives a Found, or nil.
    module Finder
      include Agent::Gaps

      def indirection
        self
      end

      def find(source, _options = nil)
        path = source.start_with?('/', 'file:///') ? local_path(source) : module_path(source)
        Found.new(path) if path && File.exist?(path)
      end

      private

      def local_path(source)
        source.start_with?('/') ? source : Util.uri_unescape(source.delete_prefix('file://'))
      end

      def module_path(url)
        name, rest = %r{\Apuppet:///modules/(\w+)/(.+)}.match(url)&.captures
        Agent.refuse("the source '#{url}'") if name.nil? || rest.split('/').include?('..')
        Puppet::Module.find(name)&.file(rest)&.tap { |path| Agent.call('trust', path) if File.file?(path) }
      end
    end

    module Content
      extend Finder
    end

    module Metadata
      extend Finder
    end
  end
end
