# frozen_string_literal: true

module Agent
  # JSON and YAML, read and laid out as Ruby's own libraries do it.
  module DataText
    class << self
      # Gives the data and nil, or nil and a complaint. The libraries' messages quote the text, which may be secret.
      def read(format, text)
        text = text.dup.force_encoding(Encoding::UTF_8)
        return [nil, 'it is not UTF-8'] unless text.valid_encoding?

        format == 'yaml' ? read_yaml(text) : read_json(text)
      end

      def write(format, data)
        return YAML.dump(data) if format == 'yaml'

        format == 'json' ? JSON.generate(data) : JSON.pretty_generate(data)
      end

      private

      def read_yaml(text)
        [YAML.safe_load(text), nil]
      rescue Psych::SyntaxError => e
        [nil, "line #{e.line}: #{e.problem}"]
      rescue Psych::BadAlias
        [nil, 'it has an alias']
      rescue Psych::DisallowedClass
        [nil, 'it has a date, a symbol or a tag; put the value in quotes']
      end

      def read_json(text)
        [JSON.parse(text), nil]
      rescue JSON::NestingError
        [nil, 'it is nested too deeply']
      rescue JSON::ParserError
        [nil, 'its syntax is wrong']
      end
    end
  end
end
