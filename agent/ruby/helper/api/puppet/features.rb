# frozen_string_literal: true

module Puppet
  # `Puppet.features.NAME?`: whether the host has something, such as a Ruby library.
  class Features
    LIBRARIES = {
      augeas: 'augeas', cfpropertylist: 'cfpropertylist', hocon: 'hocon', ldap: 'ldap', libshadow: 'shadow',
      msgpack: 'msgpack', selinux: 'selinux', ssh: 'net/ssh', syslog: 'syslog', telnet: 'net/telnet', zlib: 'zlib',
      diff: 'diff/lcs', hiera: 'hiera', minitar: 'archive/tar/minitar', openssl: 'openssl', sqlite: 'sqlite3'
    }.freeze

    def initialize
      @tests = { posix: -> { true }, manages_symlinks: -> { true }, root: -> { Process.euid.zero? } }
      add(:libuser) { %w[luseradd lgroupadd].all? { |name| File.executable?("/usr/sbin/#{name}") } }
      LIBRARIES.each { |name, library| add(name, libs: library) }
    end

    def add(name, options = {}, &test)
      @tests[name.to_sym] = test || -> { Array(options[:libs]).each { |library| require library } }
    end

    def method_missing(method, *)
      return super unless method.end_with?('?')

      name = method.to_s.chop.to_sym
      # An earlier step may have installed it.
      Agent::Loader.find("puppet/feature/#{name}.rb", among: Agent::Loader.libraries)&.then { |path| require path }
      @tests[name]&.call ? true : false
    rescue LoadError
      false
    end

    def respond_to_missing?(method, *)
      method.end_with?('?')
    end
  end
end
