# frozen_string_literal: true

module Puppet
  module Util
    # Escapes in URIs, for the methods of Util.
    module Uris
      PARTS = %r{\A((?:[^:/?#]+:)?(?://[^/?#]*)?)([^?#]*)(?:\?([^#]*))?(?:\#(.*))?\z}m.freeze
      UNFIT_IN_PATH = %r{[^-\w.!~*'();/?:@&=+$,\[\]]}n.freeze
      UNFIT_IN_QUERY = /[^-\w.~*]/n.freeze

      def uri_encode(text, options = {})
        raise ArgumentError, 'there is no text to encode' unless text

        site, path, query, fragment = PARTS.match(text).captures
        pairs = query&.split('&')&.map { |pair| pair.split('=').map { |part| uri_query_encode(part) }.join('=') }
        [site, Uris.escape(path, UNFIT_IN_PATH), pairs && "?#{pairs.join('&')}",
         fragment && "#{options[:allow_fragment] ? '#' : '%23'}#{uri_query_encode(fragment)}"].join
      end

      def uri_query_encode(text)
        text && Uris.escape(text, UNFIT_IN_QUERY)
      end

      def uri_unescape(text)
        text.b.gsub(/%(\h\h)/) { Regexp.last_match(1).hex.chr }.force_encoding(Encoding::UTF_8)
      end

      def uri_to_path(uri)
        uri_unescape(uri.path) if uri.is_a?(URI)
      end

      def path_to_uri(path)
        return unless path

        path, query = uri_encode(path).split('?')
        URI::Generic.build(scheme: 'file', path: path, query: query)
      end

      def self.escape(text, unfit)
        text.b.gsub(unfit) { |byte| format('%%%02X', byte.ord) }.force_encoding(Encoding::UTF_8)
      end
    end
  end
end
