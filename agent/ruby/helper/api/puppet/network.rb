# frozen_string_literal: true

module Puppet
  # The HTTP client of Puppet 5, which gives Ruby's own responses.
  module Network
    extend Agent::Gaps

    # Where connections come from.
    module HttpPool
      extend Agent::Gaps

      class << self
        def http_instance(host, port, use_ssl = true, verify_peer = true) # rubocop:disable Style/OptionalBooleanParameter
          Connection.new(host, port, use_ssl, (SSL::SSLContext.new(verify_peer: false) unless verify_peer))
        end

        def connection(host, port, use_ssl: true, ssl_context: nil)
          raise ArgumentError, "https://#{host}:#{port} needs an ssl_context" if use_ssl && !ssl_context

          Connection.new(host, port, use_ssl, ssl_context)
        end
      end

      Connection = Struct.new(:address, :port, :use_ssl?, :ssl_context) do
        include Agent::Gaps

        %i[get head delete].each do |verb|
          define_method(verb) { |path, headers = nil, options = {}| ask(verb, path, nil, headers || {}, options) }
        end

        %i[post put].each do |verb|
          define_method(verb) do |path, body, headers = nil, options = {}|
            headers = { 'Content-Type' => 'application/x-www-form-urlencoded' }.merge(headers.to_h)
            ask(verb, path, body || '', headers, options)
          end
        end

        %i[get head post].each do |verb|
          define_method("request_#{verb}") do |*arguments, &block|
            public_send(verb, *arguments).tap { |response| block&.call(response) }
          end
        end

        def to_s
          "#{use_ssl? ? 'https' : 'http'}://#{address}:#{port}"
        end

        private

        def ask(verb, path, body, headers, options)
          url = URI("#{self}/#{path.sub(%r{\A(?:https?://[^/]*)?/}, '')}")
          options = { ssl_context: ssl_context }.merge(options)
          Puppet.runtime[:http].request(verb, url, body, headers: headers, options: options).nethttp
        end
      end
    end
  end
end
