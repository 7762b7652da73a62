# frozen_string_literal: true

require 'openssl'

module Puppet
  # Whom the HTTP client trusts, and who it says that it is.
  module SSL
    extend Agent::Gaps

    class SSLError < Puppet::Error; end
    class CertVerifyError < SSLError; end
    class CertMismatchError < SSLError; end

    # The server is verified unless `verify_peer` is false.
    SSLContext = Struct.new(:store, :client_cert, :private_key, :client_chain, :verify_peer, :cacerts, :crls,
                            :revocation, keyword_init: true) do
      include Agent::Gaps
      extend Agent::Gaps

      def initialize(parts = {})
        super(**{ verify_peer: true, revocation: true, client_chain: [], cacerts: [], crls: [] }.merge(parts))
      end

      # Puppet's CA and the host's certificate, where it has them, and perhaps the system's CAs.
      def self.of_host(system: false)
        ca, list, certificate, key = %i[localcacert hostcrl hostcert hostprivkey].map do |name|
          Puppet[name] if File.exist?(Puppet[name])
        end
        raise SSLError, "there is no CA certificate in #{Puppet[:localcacert]}" unless ca || system

        context = new(store: system ? system_store(ca) : own_store(ca, list))
        return context unless certificate && key

        context.client_cert = OpenSSL::X509::Certificate.new(File.read(certificate))
        context.private_key = read_key(key)
        context
      end

      def self.system_store(authority)
        store = OpenSSL::X509::Store.new.tap(&:set_default_paths)
        [authority, Puppet[:ssl_trust_store]].compact.each { |path| store.add_file(path) if File.size?(path) }
        store
      end

      def self.own_store(authority, list)
        store = OpenSSL::X509::Store.new.add_file(authority)
        checked = Puppet[:certificate_revocation].to_s
        return store if checked == 'false'
        raise SSLError, "there is no list of revoked certificates in #{Puppet[:hostcrl]}" unless list

        store.flags = OpenSSL::X509::V_FLAG_CRL_CHECK | (checked == 'leaf' ? 0 : OpenSSL::X509::V_FLAG_CRL_CHECK_ALL)
        store.add_file(list)
      end

      def self.read_key(path)
        OpenSSL::PKey.read(File.read(path), File.exist?(Puppet[:passfile]) ? File.binread(Puppet[:passfile]) : '')
      end
      private_class_method :system_store, :own_store, :read_key

      def secure(http)
        http.use_ssl = true
        http.verify_mode = verify_peer == false ? OpenSSL::SSL::VERIFY_NONE : OpenSSL::SSL::VERIFY_PEER
        http.ciphers = Puppet[:ciphers] if Puppet[:ciphers]
        http.extra_chain_cert = client_chain unless client_chain.empty?
        http.cert_store = store
        http.cert = client_cert
        http.key = private_key
      end
    end
  end
end
