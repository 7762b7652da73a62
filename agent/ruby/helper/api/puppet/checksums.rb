# frozen_string_literal: true

module Puppet
  module Util
    # Digests of text and files, and checksums in the form "{sha256}...".
    module Checksums
      extend self # rubocop:disable Style/ModuleFunction
      extend Agent::Gaps

      # How many hexadecimal digits each has.
      DIGESTS = { sha256: 64, sha384: 96, sha512: 128, sha224: 56, md5: 32, sha1: 40 }.freeze
      # A "lite" digest covers only the start.
      LITE = { sha256lite: :sha256, md5lite: :md5, sha1lite: :sha1 }.freeze
      LITE_BYTES = 512
      KNOWN_CHECKSUMS = [*DIGESTS.keys, *LITE.keys, :mtime, :ctime, :none].freeze
      FORM = /\A\{(\w+)\}(.+)/.freeze

      (DIGESTS.keys + LITE.keys).each do |kind|
        base = LITE.fetch(kind, kind)
        limit = LITE_BYTES if LITE.key?(kind)
        define_method(kind) { |text| OpenSSL::Digest.hexdigest(base.to_s, limit ? text[0, limit] : text) }
        define_method("#{kind}?") { |text| text =~ /\A\h{#{DIGESTS[base]}}\z/ }
        define_method("#{kind}_hex_length") { DIGESTS[base] }
        define_method("#{kind}_file") do |path|
          digest = OpenSSL::Digest.new(base.to_s)
          (limit ? digest.update(File.binread(path, limit).to_s) : digest.file(path)).hexdigest
        end
        define_method("#{kind}_stream") { |&fill| OpenSSL::Digest.new(base.to_s).tap(&fill).hexdigest } unless limit
      end

      %i[mtime ctime none].each { |kind| define_method(kind) { |_text| '' } }
      %i[mtime ctime].each { |kind| define_method("#{kind}_file") { |path| File.public_send(kind, path) } }

      def none_file(_path)
        ''
      end

      def known_checksum_types
        KNOWN_CHECKSUMS
      end

      def checksum?(text)
        text =~ /\A\{\w{3,10}\}\S+/
      end

      def sumtype(checksum)
        checksum[FORM, 1]
      end

      def sumdata(checksum)
        checksum[FORM, 2]
      end
    end
  end
end
