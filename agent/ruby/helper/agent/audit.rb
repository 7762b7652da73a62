# frozen_string_literal: true

module Agent
  # Reads a type's code for uses of the API that the helper lacks, so that they are refused before the run
  # changes anything, and not when the line is reached.
  module Audit
    USE = /(?<![\w:'"`])(?:::)?((?:Puppet|Facter)(?:::[A-Z]\w*)*)(?:\.([a-z_]\w*[?!]?))?/.freeze
    API_WORDS = %w[Puppet Facter catalog].freeze
    RESCUE_LIST = /^[ \t]*rescue\b(?:.*,\s*\n)*.*/.freeze
    CATALOG_GAP = /\bcatalog\.(?:relationship_graph|alias|remove_resource)\b/.freeze
    # Lines that cannot fail here: comments, tests for an API's presence, and definitions.
    HARMLESS = /\A\s*(?:#|class |module )|defined\?|respond_to\?|Windows/.freeze
    # Puppet 7 lacks these too. Modules name them in branches for older releases.
    RETIRED = %w[
      Puppet.warn Puppet::Util.execute Puppet::Util.execpipe Puppet::Util::SUIDManager.run_and_capture
    ].freeze
    DEFINITION = %r{/lib/(?:facter/|puppet/(?:type/|functions/|parser/))}.freeze

    @passed = {}
    @passed_providers = Hash.new { |all, type| all[type] = {} }

    class << self
      def check(type, provider)
        @passed_providers[type][provider] ||= begin
          type.load_providers
          providers = provider ? [provider] : type.provider_hash.values.select(&:possible?)
          refusal = providers.all?(&:refusal) && providers.first&.refusal
          raise(Agent.refusal = refusal) if refusal

          files_of(type, providers).each { |path| @passed[path] ||= check_file(path) }
        end
      end

      # Whether anything but a definition has the method's name.
      def mentioned?(method, paths)
        mention = /(?<!def )(?<!def self\.)(?<!\w)#{Regexp.escape(method.to_s.delete_suffix('='))}(?!\w)/
        paths.any? { |path| File.file?(path) && mention.match?(File.read(path).scrub) }
      end

      def helper_files
        Dir.glob('**/*.rb', base: ROOT).map { |path| "#{ROOT}/#{path}" }
      end

      private

      # Those of the type, the providers and their parents, and the libraries that their modules have loaded.
      def files_of(type, providers)
        parents = providers.flat_map { |provider| provider.ancestors.grep(Puppet::Provider.singleton_class) }
        own = [Types.file_of(type.name.to_s), type.own_provider_file, *parents.map(&:source_file)].compact
        folders = own.map { |path| path[%r{\A.*/lib/}] }.uniq
        own | (Loader.files.select { |path| path.start_with?(*folders) }.grep_v(DEFINITION) - provider_files)
      end

      def provider_files
        Types.loaded.flat_map(&:provider_files)
      end

      def check_file(path)
        # A list of errors may go on over several lines.
        text = File.binread(path)
        text = text.gsub(RESCUE_LIST) { |list| "\n" * list.count("\n") } if text.include?('rescue')
        lines_of_interest(text).each do |line, offset|
          check_line(line) unless HARMLESS.match?(line)
        rescue Unsupported => e
          number = text[0, offset].count("\n") + 1
          e.set_backtrace(["#{path}:#{number}"])
          raise if runs_later?(RubyVM::InstructionSequence.compile_file(path), number)

          Agent.refusal = nil
        end
        true
      end

      # Those that may use the API, in order, each with its offset.
      def lines_of_interest(text)
        starts = API_WORDS.flat_map do |word|
          found = []
          at = -1
          found << ((text.rindex("\n", at) || -1) + 1) while (at = text.index(word, at + 1))
          found
        end
        starts.sort.uniq.map { |start| [text[start..(text.index("\n", start) || -1)], start] }
      end

      # Whether the line is in a block, or in a method that may be called. Any other line has run by now, or
      # never will.
      def runs_later?(code, number)
        around = enclosing(code, number)
        _, method = around.assoc(:method)
        method ? may_be_called?(method) : around.any?
      end

      # The kind and name of each method and block that the line is in.
      def enclosing(code, number)
        code.to_enum(:each_child).flat_map do |child|
          *, details, label, _path, _real_path, _line, kind = child.to_a.first(10)
          first, _, last = details[:code_location]
          is_inside = { method: first..last, block: (first + 1)..last }[kind]&.cover?(number)
          [*([[kind, label]] if is_inside), *enclosing(child, number)]
        end
      end

      # One that is reached although nothing mentions it is refused then.
      def may_be_called?(method)
        mentioned?(method, Loader.files + helper_files)
      end

      def check_line(line)
        code = line.sub(/\s#\s.*/, '')
        code.scan(USE) { |constant, method| check_use(constant, method) }
        code[CATALOG_GAP]&.then { |use| Agent.refuse(use) }
      end

      def check_use(constant, method)
        return if RETIRED.include?("#{constant}.#{method}")

        owner = constant.split('::').reduce(Object) do |outer, name|
          next outer.const_get(name) if outer.const_defined?(name, false)
          break if from_a_module?("#{outer}::#{name}")

          outer.const_missing(name)
        end
        Agent.refuse("#{constant}.#{method}") if method && owner.is_a?(Gaps) && !owner.respond_to?(method, true)
      end

      # Modules add errors and classes of their own to Puppet's namespace, in files that may not have loaded.
      def from_a_module?(constant)
        path = constant.gsub('::', '/')
        constant.start_with?('Puppet::Error::') ||
          [path, path.gsub(/(?<=[a-z])(?=[A-Z])/, '_')].any? { |form| Loader.find("#{form.downcase}.rb") }
      end
    end
  end
end
