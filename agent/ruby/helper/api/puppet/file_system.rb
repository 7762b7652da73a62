# frozen_string_literal: true

module Puppet
  # Puppet's names for Ruby's file operations.
  module FileSystem
    extend Agent::Gaps

    class << self
      %i[exist? directory? file? executable? writable? symlink? readlink stat lstat size read binread expand_path
         chmod unlink].each do |name|
        define_method(name) { |*arguments, **options| File.public_send(name, *arguments, **options) }
      end

      def pathname(path)
        Pathname.new(path)
      end
    end
  end
end
