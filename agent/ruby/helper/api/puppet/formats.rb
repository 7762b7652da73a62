# frozen_string_literal: true

module Puppet
  module Util
    # JSON, with Puppet's error class.
    module Json
      extend Agent::Gaps

      class ParseError < StandardError; end

      def self.load(text, options = {})
        JSON.parse(text.respond_to?(:read) ? text.read : text, symbolize_names: options[:symbolize_keys])
      rescue JSON::ParserError => e
        raise ParseError, e.message
      end

      def self.load_file(path, options = {})
        load(File.read(path, encoding: 'utf-8'), options)
      end

      def self.load_file_if_valid(path, options = {})
        load_file(path, options)
      rescue ParseError, Errno::ENOENT
        nil
      end

      def self.dump(value, options = {})
        options[:pretty] ? JSON.pretty_generate(value) : JSON.generate(value)
      end
    end

    # YAML, with Puppet's error class.
    module Yaml
      extend Agent::Gaps

      class YamlLoadError < Puppet::Error; end

      def self.safe_load(text, classes = [], filename = nil)
        YAML.safe_load(text, permitted_classes: classes, aliases: true, filename: filename) || false
      rescue Psych::Exception => e
        raise YamlLoadError, e.message
      end

      def self.safe_load_file(path, classes = [])
        safe_load(File.read(path, encoding: 'bom|utf-8'), classes, path)
      end

      def self.safe_load_file_if_valid(path, classes = [])
        safe_load_file(path, classes)
      rescue YamlLoadError, Errno::ENOENT
        nil
      end

      def self.dump(value, path)
        FileSystem.replace_file(path, 0o660) { |file| YAML.dump(value, file) }
      end
    end
  end
end
