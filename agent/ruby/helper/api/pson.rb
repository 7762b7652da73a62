# frozen_string_literal: true

require 'json'

# Puppet's dialect of JSON.
module PSON
  extend Agent::Gaps

  PSONError = JSON::JSONError
  ParserError = JSON::ParserError

  class << self
    def parse(text, _options = nil)
      value = JSON.parse(text.respond_to?(:read) ? text.read : text, allow_nan: true)
      value.is_a?(Array) || value.is_a?(Hash) ? value : raise(ParserError, 'expected an array or an object')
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
