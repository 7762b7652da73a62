# frozen_string_literal: true

module Puppet
  module Util
    # Puppet's own model of INI files, which keeps comments and the order of lines.
    module IniConfig
      extend Agent::Gaps

      class IniParseError < Puppet::Error; end

      # Its entries are lines of comment, and pairs of a key and its value.
      class Section
        include Agent::Gaps

        attr_reader :name, :file, :entries
        attr_writer :destroy

        def initialize(name, file)
          @name = name
          @file = file
          @entries = []
          @dirty = @destroy = false
        end

        def [](key)
          pair(key)&.last
        end

        def []=(key, value)
          mark_dirty
          (pair(key) || entries.push([key]).last)[1] = value
        end

        def add_line(line)
          entries << line
        end

        def destroy?
          @destroy
        end

        def dirty?
          @dirty || @destroy
        end

        { mark_dirty: true, mark_clean: false }.each { |name, state| define_method(name) { @dirty = state } }

        def format
          return '' if destroy?

          lines = entries.map { |entry| entry.is_a?(String) ? entry : ("#{entry.join('=')}\n" unless entry.last.nil?) }
          "[#{name}]\n#{lines.join}"
        end

        private

        def pair(key)
          entries.grep(Array).assoc(key)
        end
      end

      # Its contents are the comments before the first section, and the sections.
      class PhysicalFile
        include Agent::Gaps

        COMMENT = /\A(?:\s*\z|[#;]|\s*rem\s)/i.freeze
        HEADING = /\A\[([^\]]+)\]/.freeze
        SETTING = /\A\s*([^\s=]+)\s*=(.*)/.freeze

        attr_reader :filetype, :contents
        attr_accessor :destroy_empty, :file_collection

        def initialize(path, options = {})
          @path = path
          @filetype = FileType.filetype(:flat).new(path)
          @contents = []
          @destroy_empty = options[:destroy_empty]
        end

        def read
          parse(filetype.read)
        end

        def parse(text)
          @section = @key = nil
          text.each_line.with_index(1) do |line, number|
            take(line) or raise IniParseError, "#{@path}:#{number}: this is no comment, heading or setting of a section"
          end
          sections.each(&:mark_clean)
        end

        def sections
          contents.grep(Section)
        end

        def get_section(name)
          sections.find { |section| section.name == name }
        end

        def add_section(name)
          taken = get_section(name) || file_collection&.get_section(name)
          raise IniParseError, "#{@path}: there is a section [#{name}] already" if taken

          contents.push(Section.new(name, @path)).last
        end

        def format
          contents.map { |part| part.is_a?(Section) ? part.format : part }.join
        end

        def store
          if destroy_empty && sections.all?(&:destroy?) then FileSystem.unlink(@path)
          elsif sections.any?(&:dirty?) then filetype.write(format)
          end
          sections.each(&:mark_clean)
        end

        private

        # Nil if the line has no place here.
        def take(line)
          return (@section&.entries || contents) << line if COMMENT.match?(line)
          return @section[@key] += "\n#{line.chomp}" if @key && line.match?(/\A\s/)

          @key, value = SETTING.match(line)&.captures
          return (@section[@key] = value.strip if @section && @key) unless HEADING.match?(line)

          @key = nil
          @section = add_section(line[HEADING, 1])
        end
      end

      # Several files, among which no section's name repeats.
      class FileCollection
        include Agent::Gaps

        attr_reader :files

        def initialize
          @files = {}
        end

        def read(path)
          files.delete(path)
          file(path).read
        end

        def store
          files.each_value(&:store)
        end

        def each_section(&block)
          files.values.flat_map(&:sections).each(&block)
        end

        def each_file(&block)
          files.keys.each(&block)
        end

        def get_section(name)
          each_section.find { |section| section.name == name }
        end
        alias [] get_section

        def include?(name)
          !get_section(name).nil?
        end

        def add_section(name, path)
          file(path).add_section(name)
        end

        private

        def file(path)
          files[path] ||= PhysicalFile.new(path).tap { |made| made.file_collection = self }
        end
      end

      File = FileCollection
    end
  end
end
