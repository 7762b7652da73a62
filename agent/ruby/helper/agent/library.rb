# frozen_string_literal: true

module Agent
  # Modules use much of Ruby's library without a `require`, because Puppet has loaded it. Each part costs
  # milliseconds, so here it loads when one of its names is first used.
  module Library
    CONSTANTS = {
      Addrinfo: 'socket', Base64: 'base64', Benchmark: 'benchmark', CSV: 'csv', Date: 'date',
      DateTime: 'date', Digest: 'digest', ERB: 'erb', Etc: 'etc', FileUtils: 'fileutils', Find: 'find',
      Forwardable: 'forwardable', IPAddr: 'ipaddr', IPSocket: 'socket', JSON: 'json',
      Logger: 'logger', Monitor: 'monitor', Open3: 'open3', OpenSSL: 'openssl', OpenStruct: 'ostruct',
      OptionParser: 'optparse', Pathname: 'pathname', Psych: 'psych', RbConfig: 'rbconfig', Resolv: 'resolv',
      SecureRandom: 'securerandom', Set: 'set', Shellwords: 'shellwords', SimpleDelegator: 'delegate',
      Singleton: 'singleton', Socket: 'socket', SocketError: 'socket', StringIO: 'stringio',
      StringScanner: 'strscan', TCPServer: 'socket', TCPSocket: 'socket', Tempfile: 'tempfile', Timeout: 'timeout',
      UDPSocket: 'socket', UNIXSocket: 'socket', URI: 'uri', YAML: 'yaml', Zlib: 'zlib',
      BasicSocket: 'socket', Delegator: 'delegate', MonitorMixin: 'monitor', Ripper: 'ripper',
      SingleForwardable: 'forwardable', TSort: 'tsort', UNIXServer: 'socket', ScanError: 'strscan',
      CGI: "#{ROOT}/api/cgi.rb", Gem: "#{ROOT}/api/gem.rb"
    }.freeze

    # The methods that those parts add to Ruby's own classes.
    METHODS = {
      Object => { to_json: 'json', to_yaml: 'yaml', to_set: 'set', Pathname: 'pathname', URI: 'uri', JSON: 'json',
                  DelegateClass: 'delegate', Digest: 'digest', gem: 'rubygems', j: 'json', jj: 'json',
                  pretty_inspect: 'pp', to_pson: "#{ROOT}/api/pson.rb" },
      Object.singleton_class => { yaml_tag: 'yaml' },
      Class => { json_creatable?: 'json' },
      Integer => { to_bn: 'openssl' },
      String => { shellescape: 'shellwords', shellsplit: 'shellwords', to_json_raw: 'json',
                  to_json_raw_object: 'json' },
      Array => { shelljoin: 'shellwords' },
      Time => { iso8601: 'time', xmlschema: 'time', httpdate: 'time', rfc2822: 'time', rfc822: 'time',
                to_date: 'date', to_datetime: 'date', to_time: 'date' },
      IO => { wait_readable: 'io/wait', wait_writable: 'io/wait', wait: 'io/wait', ready?: 'io/wait', nread: 'io/wait',
              nonblock: 'io/nonblock', nonblock?: 'io/nonblock', 'nonblock=': 'io/nonblock' },
      Time.singleton_class => { parse: 'time', strptime: 'time', iso8601: 'time', xmlschema: 'time',
                                httpdate: 'time', rfc2822: 'time' },
      Dir.singleton_class => { mktmpdir: 'tmpdir', tmpdir: 'tmpdir' }
    }.freeze

    # Modules require these at the top of a file, and most runs never reach the code that uses them. So to require
    # one does nothing, as under Puppet, and it too loads on first use.
    PUT_OFF = %w[fileutils ipaddr json open3 openssl pathname resolv rubygems socket tempfile uri yaml].freeze

    PLAIN_REQUIRE = /\A\s*require[ (]['"](\w+)['"]\)?\s*(?:#.*\s*)?\z/.freeze
    GEM_TEST = /defined\?[\s(:]*Gem::|Gem\.(?:const|method|singleton)|(?:module|<<) Gem\b/.freeze
    REDEFINITION = /(?:\bdef +(?:\w+\.)?|\balias +\S+ +|(?<![:&]):)to_(json|yaml)\b/.freeze

    @stand_ins = Hash.new { |all, feature| all[feature] = [] }

    class << self
      # Whether the whole of RubyGems has been asked for, and whether api/gem.rb has loaded.
      attr_accessor :has_rubygems, :has_gem_version
    end

    # Takes the place of a call to `require`. An autoload calls it too, from wherever the constant is named, and
    # that must not be put off.
    def self.can_wait?(feature, place)
      line = place && Loader.line_at(place)
      line && line[PLAIN_REQUIRE, 1] == feature
    end

    def self.add_on_first_use(owner, name, feature)
      @stand_ins[feature] << [owner, name]
      owner.define_method(name) do |*arguments, &block|
        Library.remove_stand_in(owner, name)
        require feature
        send(name, *arguments, &block)
      end
      owner.send(:ruby2_keywords, name)
    end

    # A stand-in would hide the real method, where the library puts that in a module further up.
    def self.withdraw(feature)
      self.has_rubygems = true if feature == 'rubygems'
      @stand_ins.delete(feature)&.each { |owner, name| remove_stand_in(owner, name) }
    end

    # It may be gone already: code can keep a method, and call it again.
    def self.remove_stand_in(owner, name)
      return unless owner.method_defined?(name, false)

      owner.remove_method(name) if owner.instance_method(name).source_location&.first == __FILE__
    end

    # A part such as 'uri/generic' would set off the loading of the whole from within, which then fails.
    def self.load_whole_of(feature)
      whole = feature[%r{\A\w+(?=/)}] or return
      return before_part_of_rubygems(feature) if whole == 'rubygems'

      name = CONSTANTS.key(whole)
      Object.const_get(name) if name && Object.autoload?(name)
    end

    # Most of RubyGems' start goes on reading what Ruby's own library has, so that a newer gem can replace a part.
    # Here those parts load from the library in any case, since they come first. It asks for this file just before.
    def self.before_part_of_rubygems(feature)
      return load_rubygems unless has_rubygems && feature == 'rubygems/defaults/operating_system'

      Gem::Specification.define_singleton_method(:load_defaults) { nil } if Gem.const_defined?(:Specification, false)
    end

    # Gives whether it was still to be loaded.
    def self.load_rubygems
      !has_rubygems && require('rubygems')
    end

    # Takes the path of a module's file or template that is about to run. Tests for a part of RubyGems cannot
    # load that part, so code that has one gets it beforehand. So does code that wraps or replaces `to_json` or
    # `to_yaml`, which must find the real one there.
    def self.prepare_for(path)
      code = Loader.code_of(path)
      code.scan(REDEFINITION) { |(feature)| require feature } if code.include?('to_json') || code.include?('to_yaml')
      load_rubygems if has_gem_version && !has_rubygems && GEM_TEST.match?(code)
    end

    CONSTANTS.each { |name, feature| Object.autoload(name, feature) unless Object.const_defined?(name) }
    Dir.autoload(:Tmpname, 'tmpdir')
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
