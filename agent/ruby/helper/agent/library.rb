# frozen_string_literal: true

module Agent
  # Modules use much of Ruby's library without a `require`, because Puppet has loaded it. Each part costs
  # milliseconds, so here it loads when one of its names is first used.
  module Library
    CONSTANTS = {
      Addrinfo: 'socket', Base64: 'base64', Benchmark: 'benchmark', CSV: 'csv', Date: 'date',
      DateTime: 'date', Digest: 'digest', ERB: 'erb', Etc: 'etc', FileUtils: 'fileutils', Find: 'find',
      Forwardable: 'forwardable', Gem: 'rubygems', IPAddr: 'ipaddr', IPSocket: 'socket', JSON: 'json',
      Logger: 'logger', Monitor: 'monitor', Open3: 'open3', OpenSSL: 'openssl', OpenStruct: 'ostruct',
      OptionParser: 'optparse', Pathname: 'pathname', Psych: 'psych', RbConfig: 'rbconfig', Resolv: 'resolv',
      SecureRandom: 'securerandom', Set: 'set', Shellwords: 'shellwords', SimpleDelegator: 'delegate',
      Singleton: 'singleton', Socket: 'socket', SocketError: 'socket', StringIO: 'stringio',
      StringScanner: 'strscan', TCPServer: 'socket', TCPSocket: 'socket', Tempfile: 'tempfile', Timeout: 'timeout',
      UDPSocket: 'socket', UNIXSocket: 'socket', URI: 'uri', YAML: 'yaml', Zlib: 'zlib',
      BasicSocket: 'socket', Delegator: 'delegate', MonitorMixin: 'monitor', Ripper: 'ripper',
      SingleForwardable: 'forwardable', TSort: 'tsort', UNIXServer: 'socket', CGI: "#{ROOT}/api/cgi.rb"
    }.freeze

    # The methods that those parts add to Ruby's own classes.
    METHODS = {
      Object => { to_json: 'json', to_yaml: 'yaml', to_set: 'set', Pathname: 'pathname', URI: 'uri', JSON: 'json',
                  DelegateClass: 'delegate', Digest: 'digest', gem: 'rubygems',
                  pretty_inspect: 'pp', to_pson: "#{ROOT}/api/pson.rb" },
      String => { shellescape: 'shellwords', shellsplit: 'shellwords' },
      Array => { shelljoin: 'shellwords' },
      Time => { iso8601: 'time', xmlschema: 'time', httpdate: 'time', rfc2822: 'time', rfc822: 'time',
                to_date: 'date', to_datetime: 'date', to_time: 'date' },
      IO => { wait_readable: 'io/wait', wait_writable: 'io/wait' },
      Time.singleton_class => { parse: 'time', strptime: 'time', iso8601: 'time', xmlschema: 'time',
                                httpdate: 'time', rfc2822: 'time' },
      Dir.singleton_class => { mktmpdir: 'tmpdir', tmpdir: 'tmpdir' }
    }.freeze

    def self.add_on_first_use(owner, name, feature)
      owner.define_method(name) do |*arguments, &block|
        owner.remove_method(name)
        require feature
        send(name, *arguments, &block)
      end
      owner.send(:ruby2_keywords, name)
    end

    # A stand-in would hide the real method, where the library puts that in a module further up.
    def self.withdraw(feature)
      METHODS.each do |owner, methods|
        methods.each do |name, source|
          next unless source == feature && owner.method_defined?(name, false)

          owner.remove_method(name) if owner.instance_method(name).source_location&.first == __FILE__
        end
      end
    end

    # A part such as 'uri/generic' would set off the loading of the whole from within, which then fails.
    def self.load_whole_of(feature)
      name = CONSTANTS.key(feature[%r{\A\w+(?=/)}])
      Object.const_get(name) if name && Object.autoload?(name)
    end

    CONSTANTS.each { |name, feature| Object.autoload(name, feature) unless Object.const_defined?(name) }
    METHODS.each do |owner, methods|
      methods.each { |name, feature| add_on_first_use(owner, name, feature) unless owner.method_defined?(name) }
    end
  end
end

# Many libraries add to this module, and must not set off the loading of another.
module Net
  autoload :HTTP, 'net/http'

  # Its responses and errors come with it.
  def self.const_missing(name)
    autoload?(:HTTP) && const_get(:HTTP) ? const_get(name) : super
  end
end

# Ruby 3.2 dropped these names, and Puppet puts them back.
[File, Dir].each { |kind| kind.singleton_class.alias_method(:exists?, :exist?) unless kind.respond_to?(:exists?) }

# A global variable cannot load on first use, and one that is missing reads as nil.
require 'English'

# Puppet gives every object these.
class Object
  alias meta_def define_singleton_method

  def meta_eval(&block)
    singleton_class.instance_eval(&block)
  end

  def meta_undef(name)
    singleton_class.remove_method(name)
  end

  def class_def(name, &block)
    define_method(name, &block)
  end
end

# Puppet's translation functions, which give the text as it is.
module Kernel
  private

  def _(text)
    text
  end

  def n_(singular, plural, count)
    count == 1 ? singular : plural
  end
end
