# frozen_string_literal: true

require 'net/http'

module Puppet
  # `Puppet.runtime[:http]`, on Ruby's own client.
  module HTTP
    extend Agent::Gaps

    class HTTPError < Puppet::Error; end
    class ConnectionError < HTTPError; end
    class RouteError < HTTPError; end
    class ProtocolError < HTTPError; end
    class SerializationError < HTTPError; end
    class TooManyRedirects < HTTPError; end
    class TooManyRetryAfters < HTTPError; end

    # For callers that take a status as an error. The client itself does not.
    class ResponseError < HTTPError
      attr_reader :response

      def initialize(response)
        super(response.reason)
        @response = response
      end
    end

    # An answer. Within the block of a request, its body may be read piece by piece.
    class Response
      include Agent::Gaps
      extend Forwardable

      attr_reader :url, :nethttp

      def_delegators :@nethttp, :body, :read_body, :[], :each_header
      def_delegator :@nethttp, :message, :reason

      def initialize(url, nethttp)
        @url = url
        @nethttp = nethttp
      end

      def code
        nethttp.code.to_i
      end

      def success?
        (200..299).cover?(code)
      end
    end

    # Each request has a connection of its own.
    class Client
      include Agent::Gaps

      def initialize(ssl_context: nil, redirect_limit: 10, retry_limit: 100)
        @defaults = { ssl_context: ssl_context, redirect_limit: redirect_limit, retry_limit: retry_limit }
      end

      %i[get head delete].each do |verb|
        define_method(verb) { |url, **terms, &block| request(verb, url, nil, **terms, &block) }
      end

      %i[post put].each do |verb|
        define_method(verb) do |url, body, **terms, &block|
          typed = terms.fetch(:headers, {}).keys.any? { |name| name.to_s.casecmp?('content-type') }
          raise ArgumentError, "'#{verb}' needs a string and a Content-Type" unless typed && body.is_a?(String)

          request(verb, url, body, **terms, &block)
        end
      end

      def close; end

      def request(verb, url, body, headers: {}, params: {}, options: {}, &block) # rubocop:disable Metrics/ParameterLists
        url = url.dup.tap { |copy| copy.query = query(params) } unless params.empty?
        headers = { 'X-Puppet-Version' => Puppet.version, 'User-Agent' => Puppet[:http_user_agent] }.merge(headers)
        Exchange.new(Net::HTTP.const_get(verb.capitalize), headers.compact, body, @defaults.merge(options))
                .run(url, &block)
      end

      private

      def query(params)
        pairs = params.flat_map { |name, values| [name].product([values].flatten(1).compact) }
        pairs.map do |name, value|
          raise SerializationError, "a query cannot hold a #{value.class}" if value.is_a?(Enumerable)

          "#{name}=#{Util.uri_query_encode(value.to_s)}"
        end.join('&')
      end
    end

    # One request, with its redirections and repeats.
    class Exchange
      REDIRECTIONS = [301, 302, 307].freeze
      BUSY = [429, 503].freeze
      CREDENTIALS = /\A(?:authorization|cookie)\z/i.freeze

      def initialize(kind, headers, body, options)
        @kind = kind
        @headers = headers
        @body = body
        @options = options
        @redirections = @retries = 0
      end

      def run(url, &block)
        @login = @options[:basic_auth]&.values_at(:user, :password) || ([url.user, url.password] if url.password)
        loop do
          response = attempt(url, &block)
          return response if final?(response)

          REDIRECTIONS.include?(response.code) ? url = redirect(response) : wait(response)
        end
      end

      private

      def attempt(url)
        request = @kind.new(url, @headers)
        request.body = @body
        request.basic_auth(*@login) if @login
        response = nil
        Connection.open(url, @options) do |http|
          http.request(request) do |answer|
            response = Response.new(url, answer)
            yield response if block_given? && final?(response)
          end
        end
        response
      end

      def final?(response)
        !REDIRECTIONS.include?(response.code) && !(BUSY.include?(response.code) && response['retry-after'])
      end

      def redirect(response)
        from = response.url
        raise TooManyRedirects, "#{from.host} redirects too often" if (@redirections += 1) > @options[:redirect_limit]

        url = from.merge(response['location'] || raise(ProtocolError, 'a redirection names no location'))
        unless url.host.casecmp?(from.host) || Puppet[:location_trusted]
          @headers = @headers.reject { |name, _| CREDENTIALS.match?(name) }
          @login = nil
        end
        url
      rescue URI::InvalidURIError => e
        raise ProtocolError, e.message
      end

      def wait(response)
        raise TooManyRetryAfters, "#{response.url.host} stays busy" if (@retries += 1) > @options[:retry_limit]

        given = response['retry-after']
        sleep((Integer(given, exception: false) || (Time.httpdate(given) - Time.now)).clamp(0, Puppet[:runinterval]))
      rescue ArgumentError
        raise ProtocolError, "Retry-After is neither a number nor a date: #{given}"
      end
    end

    # A connection under Puppet's settings for proxies, timeouts and certificates.
    module Connection
      class << self
        def open(url, options)
          http = prepare(url, options)
          connected = false
          http.start do
            connected = true
            yield http
          end
        rescue HTTPError, Agent::Channel::FromAgent
          raise
        rescue StandardError => e
          kind = connected ? HTTPError : failure_to_connect(e)
          raise kind.new("the request to #{url.scheme}://#{url.host}:#{url.port}#{url.path} failed: #{e.message}", e)
        end

        private

        def failure_to_connect(error)
          case error.message
          when /hostname.*(?:mismatch|does not match)/i then SSL::CertMismatchError
          when /certificate verify failed/ then SSL::CertVerifyError
          else error.is_a?(SSL::SSLError) ? error.class : ConnectionError
          end
        end

        def prepare(url, options)
          http = Net::HTTP.new(url.hostname, url.port, *proxy(url))
          http.open_timeout, http.read_timeout = %i[http_connect_timeout http_read_timeout].map do |name|
            Puppet[name] if Puppet[name].is_a?(Integer)
          end
          # Ruby would send a PUT or DELETE a second time if the first got no answer.
          http.max_retries = 0
          http.local_host = Puppet[:sourceaddress]
          if url.scheme == 'https'
            context = options[:ssl_context] || SSL::SSLContext.of_host(system: options[:include_system_store])
            context.secure(http)
          end
          http
        end

        def proxy(url)
          given = given_proxy
          exempt = variable('no_proxy') || Puppet[:no_proxy].to_s
          given.first && !Agent.call('url_is_listed', url.to_s, exempt) ? given : [nil]
        end

        # The variable wins over the settings.
        def given_proxy
          uri = URI(variable('http_proxy').to_s)
          return [uri.hostname, uri.port, uri.user, uri.password] if uri.hostname

          %w[host port user password].map do |part|
            Puppet["http_proxy_#{part}"].then { |value| value unless value == 'none' }
          end
        rescue URI::InvalidURIError
          # Ruby's message quotes it, with its password.
          raise ConnectionError, 'the variable http_proxy is not a URL'
        end

        def variable(name)
          ENV.values_at(name, name.upcase).compact.first
        end
      end
    end
  end
end
