# frozen_string_literal: true

module Agent
  # Tells the agent which files a function or a template reads, so that it knows when the same request would
  # compile to something else. Each is told before it is read: a change in between then counts as a change.
  module Inputs
    # Facts and providers read the host's state, which is no input.
    WATCHED_REQUESTS = %w[render call_function call_block].freeze
    LEFT_OUT = ['/proc/', '/sys/', '/dev/', "#{ROOT}/", *Loader::SYSTEM_FOLDERS].map(&:b).freeze
    WILDCARD = /[*?\[\\]/.freeze
    INNERMOST_BRACES = /\{([^{}]*)\}/.freeze

    TESTS = {
      presence: %i[exist? exists? file? directory? readable? writable? executable? stat lstat ftype],
      text: %i[size size? zero? empty?],
      links: %i[symlink? readlink realpath]
    }.freeze
    # Pathname, YAML, JSON and the rest of the library go through these, and File.open through `initialize`.
    METHODS = {
      IO.singleton_class => { text: %i[read binread readlines foreach copy_stream], opening: %i[sysopen] },
      File => { opening: %i[initialize] },
      Kernel => { opening: %i[open] },
      Kernel.singleton_class => { opening: %i[open] },
      File.singleton_class => TESTS,
      FileTest.singleton_class => TESTS,
      Dir => { names: %i[initialize] },
      Dir.singleton_class => { names: %i[open entries children each_child foreach empty?],
                               presence: %i[exist? exists?], glob: %i[glob []] }
    }.freeze

    @known = Hash.new { |all, kind| all[kind] = {} }
    @untold = []

    class << self
      def during(request)
        outer = @watching
        @watching = WATCHED_REQUESTS.include?(request)
        @wrapped ||= wrap_all if @watching
        yield
      ensure
        @watching = outer
        tell
      end

      def watching?
        @watching && !Thread.current[:agent_inputs_busy]
      end

      # For the helper's own reading.
      def unwatched
        outer = Thread.current[:agent_inputs_busy]
        Thread.current[:agent_inputs_busy] = true
        yield
      ensure
        Thread.current[:agent_inputs_busy] = outer
      end

      def see(way, arguments)
        return if !watching? || from_rubygems?

        unwatched { examine(way, arguments) }
        tell
      end

      private

      def wrap_all
        METHODS.each { |owner, ways| ways.each { |way, names| names.each { |name| wrap(owner, name, way) } } }
      end

      # Not with `prepend`, under which a module that aliases and redefines the method would recurse for ever.
      def wrap(owner, name, way)
        hidden = owner.private_method_defined?(name, false)
        return unless hidden || owner.method_defined?(name, false)

        original = owner.instance_method(name)
        owner.define_method(name) do |*arguments, &block|
          Inputs.see(way, arguments)
          original.bind_call(self, *arguments, &block)
        end
        owner.send(:ruby2_keywords, name)
        owner.send(:private, name) if hidden
      end

      # It searches all the folders that a gem may be in.
      def from_rubygems?
        Library.has_rubygems && caller_locations(3, 1).first&.path&.match?(%r{/rubygems(?:\.rb\z|/)})
      end

      def examine(way, arguments)
        options = arguments.last.is_a?(Hash) ? arguments.last : {}
        case way
        when :opening then opening(absolute(arguments[0]), options[:mode] || arguments[1])
        when :glob then (arguments - [options]).flatten.grep_v(Integer).each { |text| glob(text, options[:base]) }
        when :names then folder(absolute(arguments[0]))
        else note(way, absolute(arguments[0]))
        end
      rescue ArgumentError, TypeError, EncodingError, IOError, SystemCallError
        # It is a descriptor, or else the call itself is about to fail.
        nil
      end

      # A `..` stays, since it may follow a link.
      def absolute(path, base = nil)
        text = File.path(path).b
        return text if text.start_with?('/')

        File.join(base ? absolute(base) : Dir.pwd.b, text)
      end

      def opening(path, mode)
        if !mode.is_a?(Integer)
          note(:text, path) unless mode.to_s.match?(/\A(?:w|a(?!.?\+))/)
        elsif mode.anybits?(File::EXCL)
          # A temporary file holds only what the code puts there.
          %i[text presence links].each { |kind| @known[kind][path] = true }
        elsif mode.nobits?(File::WRONLY | File::TRUNC)
          note(:text, path)
        end
      end

      def folder(path)
        note(File.directory?(path) ? :names : :presence, path)
      end

      # The folders in which a new name could be a new match.
      def glob(pattern, base)
        text = File.path(pattern).b
        braces = INNERMOST_BRACES.match(text)
        return braces[1].split(',', -1).each { |one| glob(braces.pre_match + one + braces.post_match, base) } if braces

        parts = text.split('/')
        first = parts.index { |part| part.match?(WILDCARD) }
        return note(:presence, absolute(text, base)) unless first

        folders_below(absolute(parts.take(first).map { |part| "#{part}/" }.join, base), parts.drop(first))
      end

      def folders_below(top, parts)
        return if left_out?(top)

        folder(top)
        (1...parts.size).each do |count|
          Dir.glob("#{parts.take(count).join('/')}/", File::FNM_DOTMATCH, base: top).each do |below|
            folder(File.join(top, below.b))
          end
        end
      end

      def left_out?(path)
        "#{File.absolute_path(path)}/".b.start_with?(*LEFT_OUT)
      end

      def note(kind, path)
        @untold << [kind.to_s, path] unless @known[kind][path] || left_out?(path)
        @known[kind][path] = true
      end

      # What another thread has read waits for the main one.
      def tell
        Agent.call('input', *@untold.shift) while @untold.any? && Channel.usable?
      end
    end
  end
end
