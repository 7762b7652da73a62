# frozen_string_literal: true

# ERB needs only the escapes, and every template would pay for the rest. That loads when one of its names is used.
class CGI
  class << self
    def method_missing(name, *arguments, &block)
      require('cgi') ? public_send(name, *arguments, &block) : super
    end

    def respond_to_missing?(name, *)
      require('cgi') && respond_to?(name)
    end

    def const_missing(name)
      require('cgi') ? const_get(name) : super
    end
  end
end

require 'cgi/util'
