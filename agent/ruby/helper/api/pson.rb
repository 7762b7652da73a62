# frozen_string_literal: true

require 'json'

# Puppet's dialect of JSON, which differs in its encodings alone.
module PSON
  extend Agent::Gaps

  PSONError = JSON::JSONError
  ParserError = JSON::ParserError

  class << self
    def parse(text, _options = nil)
      JSON.parse(text.respond_to?(:read) ? text.read : text, allow_nan: true)
    end
    alias load parse

    def generate(value)
      JSON.generate(value)
    end
    alias dump generate

    def pretty_generate(value)
      JSON.pretty_generate(value)
    end
  end
end

Object.define_method(:to_pson) { |*| PSON.generate(self) }
