# frozen_string_literal: true

module Puppet
  # Truth values as manifests write them.
  module Coercion
    BOOLEANS = { 'true' => true, 'false' => false, 'yes' => true, 'no' => false }.freeze

    def self.boolean(value)
      BOOLEANS.fetch(value.to_s.downcase) { raise ArgumentError, "expected a boolean, got #{value.inspect}" }
    end
  end

  # An attribute of a resource. Each `newparam` makes a subclass.
  class Parameter
    include Util::Plugin
    extend Util::Plugin

    # One allowed value: a word, which is kept as a symbol, or a pattern.
    Choice = Struct.new(:name, :aliases, :options) do
      def matches?(value)
        text = value.to_s
        pattern? ? name.match?(text) : name.to_s == text || aliases.any? { |word| word.to_s == text }
      end

      def pattern?
        name.is_a?(Regexp)
      end
    end

    # The values that an attribute allows. With none, it allows all.
    class Choices
      include Agent::Gaps

      def initialize
        @choices = []
      end

      def add(name, options = {})
        name = name.to_s.to_sym unless name.is_a?(Regexp) || name == ''
        Choice.new(name, [], options).tap { |choice| @choices << choice }
      end

      # Words come before patterns.
      def match?(value)
        found = nil
        @choices.each do |choice|
          next unless choice.matches?(value)
          return choice unless choice.pattern?

          found ||= choice
        end
        found
      end

      def newvalues(*names)
        names.each { |name| add(name) }
      end

      def regexes
        @choices.select(&:pattern?).map(&:name)
      end

      def empty?
        @choices.empty?
      end

      def values
        @choices.reject(&:pattern?).map(&:name)
      end

      def validate(value)
        return if @choices.empty? || match?(value)

        allowed = @choices.map { |choice| choice.pattern? ? choice.name.inspect : choice.name }
        raise ArgumentError, "invalid value #{value.inspect}: expected #{allowed.join(' or ')}"
      end

      def munge(value)
        choice = match?(value)
        choice.nil? || choice.pattern? ? value : choice.name
      end
    end

    ValueCollection = Choices

    class << self
      attr_accessor :name, :doc
      attr_reader :required_features
      alias desc doc=

      # A new attribute of this kind.
      def derive(name, options, &block)
        Class.new(self).tap do |attribute|
          attribute.name = name.to_sym
          attribute.initvars
          options.each { |option, value| attribute.send("#{option}=", value) if attribute.respond_to?("#{option}=") }
          attribute.isnamevar if options[:namevar]
          attribute.class_eval(&block) if block
        end
      end

      def initvars; end

      def value_collection
        @value_collection ||= Choices.new
      end

      def newvalues(*names)
        value_collection.newvalues(*names)
      end

      def aliasvalue(name, other)
        value_collection.match?(other).aliases << name
      end

      { defaultto: :default, sensitive: :is_sensitive }.each do |declaration, method|
        define_method(declaration) { |value = nil, &block| define_method(method, &(block || proc { value })) }
      end

      %i[munge unmunge validate].each do |hook|
        define_method(hook) { |&block| define_method("unsafe_#{hook}", &block) }
      end

      def nodefault
        undef_method(:default) if method_defined?(:default)
      end

      def isnamevar
        Agent::Types.loaded.each(&:forget_attributes)
        @isnamevar = true
      end

      def isnamevar?
        @isnamevar
      end

      def isrequired; end

      def required_features=(features)
        @required_features = Array(features).flatten.map { |feature| feature.to_s.downcase.to_sym }
      end

      def format_value_for_display(value)
        show = method(:format_value_for_display)
        case value
        when Array then "[#{value.map(&show).join(', ')}]"
        when Hash then "{#{value.map { |pair| pair.map(&show).join(' => ') }.join(', ')}}"
        when String, Symbol then "'#{value}'"
        else value.nil? ? 'undef' : value.to_s
        end
      end
    end

    attr_accessor :resource, :sensitive

    def initialize(resource:, value: nil)
      @resource = resource
      self.value = value unless value.nil?
    end

    def name
      self.class.name
    end

    def isnamevar?
      self.class.isnamevar?
    end

    def metaparam?
      Type.metaparam?(name)
    end

    def provider
      resource.provider
    end

    %i[file line tags].each { |method| define_method(method) { resource.public_send(method) } }

    def noop
      resource.noop?
    end

    def value
      unmunge(@value) unless @value.nil?
    end

    def value=(value)
      validate(value)
      @value = munge(value)
    end

    def munge(value)
      unsafe_munge(value)
    end

    def unmunge(value)
      unsafe_unmunge(value)
    end

    def validate(value)
      unsafe_validate(value)
    end

    def unsafe_validate(value)
      self.class.value_collection.validate(value)
    end

    def unsafe_munge(value)
      self.class.value_collection.munge(value)
    end

    def unsafe_unmunge(value)
      value
    end

    def log(text)
      send_log(resource[:loglevel], text)
    end

    def path
      "#{resource.path}/#{name}"
    end
    alias log_source path

    def to_s
      name.to_s
    end
    alias inspect to_s

    # Takes true, false, yes and no, and gives true or false.
    class Boolean < Parameter
      def self.initvars
        newvalues(*Coercion::BOOLEANS.keys)
      end

      def unsafe_munge(value)
        Coercion.boolean(value)
      end
    end

    # Takes more arguments for a command: strings and hashes.
    class PackageOptions < Parameter
      def unsafe_munge(options)
        [options].flatten.each do |option|
          raise ArgumentError, 'an option must be a string or a hash' unless option.is_a?(String) || option.is_a?(Hash)
        end
      end
    end

    # Takes an absolute path.
    class Path < Parameter
      class << self
        def accept_arrays(accept = true) # rubocop:disable Style/OptionalBooleanParameter
          @arrays = accept
        end

        def arrays?
          @arrays
        end
      end

      def unsafe_validate(paths)
        raise ArgumentError, "#{name} takes one path" if paths.is_a?(Array) && !self.class.arrays?
        raise ArgumentError, "#{name} must be an absolute path" unless Array(paths).all? { |one| absolute_path?(one) }
      end
      alias validate_path unsafe_validate
    end
  end
end
