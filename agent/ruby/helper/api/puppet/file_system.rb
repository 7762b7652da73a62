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

      { dir: :dirname, basename: :basename }.each do |name, part|
        define_method(name) { |path| pathname(path).public_send(part) }
        define_method("#{name}_string") { |path| public_send(name, path).to_s }
      end

      def pathname(path)
        Pathname.new(path)
      end
      alias assert_path pathname

      def path_string(path)
        path.to_s
      end

      def children(path)
        pathname(path).children
      end

      def dir_exist?(path)
        dir(path).exist?
      end

      def mkpath(path)
        FileUtils.mkdir_p(path)
      end

      def dir_mkpath(path)
        mkpath(dir(path))
      end

      def touch(path, mtime: nil)
        FileUtils.touch(path, mtime: mtime)
      end

      def symlink(target, path, options = {})
        FileUtils.symlink(target, path, **options)
      end

      def read_preserve_line_endings(path)
        File.read(path, encoding: "bom|#{Encoding.default_external}")
      end

      def each_line(path, &block)
        File.foreach(path, &block)
      end

      def open(path, permissions, mode, &block)
        File.open(path, mode, permissions, &block)
      end

      def exclusive_create(path, permissions, &block)
        File.open(path, File::CREAT | File::EXCL | File::WRONLY, permissions, &block)
      end

      # A file that is there keeps its owner, and its mode unless one is given. A link counts as no file: its own mode
      # is 0777, and whoever made it has chosen its target.
      def replace_file(path, permissions = nil, new_mode: 0o640)
        old = File.lstat(path) if File.exist?(path) && !File.symlink?(path)
        Tempfile.create(basename_string(path), dir_string(path)) do |file|
          yield file
          file.chown(old.uid, old.gid) if old
          file.chmod((permissions || old&.mode || new_mode) & 0o7777)
          file.fsync
          File.rename(file.path, path)
        end
      end
    end
  end
end
