# frozen_string_literal: true

module Agent
  # Finds and loads modules' files. Puppet and Facter may be on Ruby's load path, and are never loaded.
  module Loader
    RESERVED = %r{\A(?:puppet(?:_x|_pal)?|facter|hiera|semantic_puppet)(?:/|\z)}.freeze
    # The parts of the API that no module's file of the same name replaces. LibraryFiles has the other names.
    PROVIDED = %w[
      facter facter/util/resolution facter/core/execution puppet puppet_x puppet/error puppet/coercion
      puppet/file_system puppet/functions puppet/parser/functions puppet/parameter puppet/parameter/boolean
      puppet/parameter/path puppet/property puppet/property/boolean puppet/property/ensure puppet/property/list
      puppet/property/ordered_list puppet/provider puppet/provider/parsedfile puppet/resource puppet/type
      puppet/type/package puppet/type/service puppet/util puppet/util/diff puppet/util/errors
      puppet/util/execution puppet/util/feature puppet/util/filetype puppet/util/inifile puppet/util/json
      puppet/util/logging puppet/util/package puppet/util/platform puppet/util/yaml puppet/version
      puppet/resource_api puppet/resource_api/simple_provider
    ].freeze
    # Modules' INI editors, in place of which the agent edits.
    INI_EDITORS = %r{(?:\A|/)puppet/util/(?:ini_file|openstackconfig)\z}.freeze
    SYSTEM_FOLDERS = $LOAD_PATH.map { |folder| "#{folder}/" }.freeze

    class << self
      # Module folders by name, their lib folders, and their files that were loaded or rendered.
      attr_reader :modules, :libraries, :files

      def start(modules)
        @modules = modules
        @files = []
        @holders = {}
        @lines = {}
        @libraries = modules.values.map { |path| "#{path}/lib" }.select { |path| File.directory?(path) }
        $LOAD_PATH.concat(@libraries)
        # This sees a file between its parsing and its running, however it was asked for.
        TracePoint.new(:script_compiled) { |event| admit(event.instruction_sequence.path) unless event.eval_script }
                  .enable
      end

      # The first module's file at this path under lib/, or nil. To see a folder that is new since the run first
      # looked for it, search `among` all the libraries.
      def find(relative, among: holders_of(File.dirname(relative)))
        among.map { |library| "#{library}/#{relative}" }.find { |path| File.file?(path) }
      end

      # The bytes of one of `files`.
      def code_of(path)
        Gaps.template_code(path)&.b || Inputs.unwatched { File.binread(path) }
      rescue SystemCallError
        ''
      end

      # The line at a place in the backtrace, if that is in a module's Ruby file.
      def line_at(place)
        path = place.path
        return unless path&.end_with?('.rb') && @files&.include?(path) && !Gaps.template_code(path)

        (@lines[path] ||= code_of(path).lines)[place.lineno - 1]
      end

      # Every module's files in this folder under lib/. The first of a name hides the others.
      def find_all(folder)
        paths = holders_of(folder).flat_map do |library|
          Dir.glob('*.rb', base: "#{library}/#{folder}").sort.map { |name| "#{library}/#{folder}/#{name}" }
        end
        paths.uniq { |path| File.basename(path) }
      end

      # What to load for a `require`; nil if there is no need.
      def resolve(feature)
        name = File.path(feature).delete_suffix('.rb')
        Library.withdraw(name)
        Library.load_whole_of(name)
        return "#{ROOT}/api/ini_editors.rb" if INI_EDITORS.match?(name)
        return admit_extension(feature) unless RESERVED.match?(name)
        return provide(name) if PROVIDED.include?(name)

        find_reserved(name) || expect_in_library(name)
      end

      # "path:line" of the innermost module code that the error passed through, or "".
      def place_of(error)
        line = error.backtrace&.find { |entry| @files&.any? { |path| entry.start_with?("#{path}:") } }
        line.to_s[/\A.*?:\d+/].to_s
      end

      private

      # The lib folders that have this folder. A function's search is an input of the run, so it looks for itself.
      def holders_of(folder)
        @holders[[folder, Inputs.watching?]] ||= candidates_for(folder).select do |library|
          File.directory?("#{library}/#{folder}")
        end
      end

      # Each type has a folder of providers, and few modules have it.
      def candidates_for(folder)
        parent, name = File.split(folder)
        return @libraries if parent != 'puppet/provider' || Inputs.watching?

        @provider_folders ||= holders_of(parent).to_h { |lib| [lib, Dir.glob('*', base: "#{lib}/#{parent}")] }
        @provider_folders.select { |_, names| names.include?(name) }.keys
      end

      def provide(name)
        "#{ROOT}/api/puppet.rb" if name == 'puppet_x'
      end

      def expect_in_library(name)
        require_relative 'library_files'
        return if LibraryFiles.include?(name)

        Agent.refuse("require '#{name}'") if name.match?(/\A(?:hiera|puppet_pal)\b/)
        raise LoadError, "cannot load such file -- #{name}"
      end

      def find_reserved(name)
        folders = $LOAD_PATH.reject { |folder| SYSTEM_FOLDERS.include?("#{folder}/") }
        folders.map { |folder| File.expand_path("#{name}.rb", folder) }.find { |path| File.file?(path) }
      end

      # Compiled code is not parsed, so it has to be caught here.
      def admit_extension(feature)
        return feature if File.path(feature).end_with?('.rb')

        kind, path = $LOAD_PATH.resolve_feature_path(feature)
        admit(path) if kind == :so && @files && path&.start_with?('/')
        feature
      rescue LoadError
        feature
      end

      def admit(path)
        return if path.start_with?("#{ROOT}/")

        system = SYSTEM_FOLDERS.select { |folder| path.start_with?(folder) }.max_by(&:size)
        if system
          Agent.refuse("loading #{path}") if RESERVED.match?(path.delete_prefix(system).delete_suffix('.rb'))
        else
          Agent.call('trust', File.expand_path(path))
          @files << path
          Library.prepare_for(path)
        end
      end
    end

    # Comes before Kernel's own `require`.
    module Require
      def require(feature)
        return false if Library::PUT_OFF.include?(feature) && Library.can_wait?(feature, caller_locations(1, 1).first)

        path = Loader.resolve(feature)
        loaded = path ? super(path) : false
        Commands.watch_timeouts if loaded && path == 'timeout'
        loaded
      rescue LoadError
        # It may be a gem. RubyGems takes longer to load than most runs last, so it waits until now.
        retry if Library.load_rubygems
        raise
      end
    end

    Kernel.singleton_class.prepend(Require)
    Object.include(Require.dup.tap { |copy| copy.send(:private, :require) })
  end
end
