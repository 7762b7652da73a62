# frozen_string_literal: true

module Agent
  # Tells from a module's code which keys of `$facts` it can read, since to resolve all facts runs every module's
  # commands. Each method gives nil, which stands for all, unless the text leaves no doubt.
  module FactKeys
    LOOKUP = /(?:\[|lookupvar\()\s*['"](?:::)?facts['"]\s*[\])]/.freeze
    LITERAL_KEY = /(?:\[|\.dig\(|\.fetch\()\s*(?:'(\w+)'|"(\w+)")(?=\s*[\]),])/.freeze
    # Each mention of `facts`, with its first key where that is a literal and nothing more.
    MENTION = /(?:#{LOOKUP}|\bfacts\b)#{LITERAL_KEY}?/.freeze
    REFLECTION = /instance_variable|instance_exec|\bextend[ (]+[A-Z:]|\bbinding\b|eval\b/.freeze
    COMPUTED_NAME = /(?:\[|lookupvar\b\(?+)(?!\s*(?:\d+|'[\w:]+'|"[\w:]+")\s*[\])])/.freeze
    LONE_LOOKUP = /^\s*facts = \w+\[['"]facts['"]\]\s*\n/.freeze
    # The next line shows that the assignment's own value goes nowhere.
    ASSIGNMENT = /#{LONE_LOOKUP}(?=\s*(?:\w+ = )?\(?facts\b)/.freeze
    # A line that interpolates may be part of a heredoc.
    COMMENT = /(?:^\s*| (?=# rubocop:))(?!.*#\{)#.*/.freeze
    # The digest of puppetlabs-stdlib's fact(), without comments and spacing. It walks from `$facts` along its argument.
    WALKER = '798856a7d94388f02a3c1800364e871cd0be5d595c9a23f029cf1a82dd671afa'

    @places = {}
    @walkers = {}

    class << self
      def in_code(code)
        return unless code.include?('facts')

        keys = code.scan(MENTION).map { |quoted| quoted.compact.first }
        keys.uniq if keys.any? && keys.all?
      end

      # For a line that has just asked a scope for `facts`, perhaps by a name that it does not spell out.
      def in_line(line)
        in_code(line) if line && !COMPUTED_NAME.match?(line)
      end

      # For a place in the backtrace that has just asked a scope for `facts`.
      def at(place)
        return @walked if @walker && place.path == @walker

        @places.fetch([place.path, place.lineno]) { |key| @places[key] = find(place) }
      end

      # Surrounds a call of a function named `fact`.
      def walking(path, arguments)
        outer = [@walker, @walked]
        first = arguments.first[/\A\w+(?=\.|\z)/] if arguments.first.is_a?(String) && arguments.first.valid_encoding?
        @walker = (path if first && walker?(path))
        @walked = [first]
        yield
      ensure
        @walker, @walked = outer
      end

      private

      def find(place)
        line = Loader.line_at(place)
        line&.match?(LONE_LOOKUP) ? through_variable(Loader.code_of(place.path)) : in_line(line)
      end

      def through_variable(code)
        in_code(code.gsub(COMMENT, '').gsub(ASSIGNMENT, '')) unless REFLECTION.match?(code)
      end

      def walker?(path)
        @walkers.fetch(path) do
          words = Loader.code_of(path).gsub(COMMENT, '').split
          @walkers[path] = Digest::SHA256.hexdigest(words.join(' ')) == WALKER
        end
      end
    end
  end
end
