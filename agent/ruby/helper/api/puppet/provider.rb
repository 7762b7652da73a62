# frozen_string_literal: true

module Puppet
  # How a resource is read and changed on one kind of host. Each `provide` makes a subclass.
  class Provider
    include Util::Plugin
    extend Util::Plugin
    Agent.autoload_under self, 'api/puppet', ParsedFile: 'parsed_file'
    Agent.autoload_under self, 'api/puppet/built_in',
                         Exec: 'exec_providers', NameService: 'name_service', Package: 'package_provider'

    # A program that is looked for each time that it is run.
    class Command
      include Agent::Gaps

      attr_reader :name, :executable

      def initialize(name, executable, resolver, executor, options = {})
        @name = name
        @executable = executable
        @run = lambda do |arguments|
          path = resolver.which(executable) or raise MissingCommand, "the command #{executable} is missing"
          executor.execute([path, *arguments], options)
        end
      end

      def execute(*arguments)
        @run.call(arguments)
      end
    end

    # Whether a provider suits the host, and whether it is the default there. A subclass starts afresh.
    module Suitability
      DEEPER_THAN_ANY = 10

      def confine(tests)
        binary = tests[:for_binary]
        tests.each do |kind, values|
          confines << [binary && kind == :exists ? :command : kind, [values].flatten] unless kind == :for_binary
        end
      end

      def defaultfor(facts)
        (@defaults ||= []) << facts
      end

      def notdefaultfor(facts)
        (@exclusions ||= []) << facts
      end

      def suitable?(_short = nil)
        confines.empty? || unmet_confines.empty?
      end

      # Whether it could come to suit this host. A step can install a program, but change no such fact.
      def possible?
        confines.all? do |kind, values|
          !kind.to_s.match?(/\A(?:kernel|os\b|osfamily|operatingsystem)/) || confine_holds?(kind, values)
        end
      end

      # In place of a provider whose file was refused while it loaded. The file's plain conditions say whether
      # it would be chosen. A condition that cannot be read on its own is taken to be in its favour.
      def stand_for_refused(path, refusal)
        @refusal = refusal
        source = ::File.read(path, mode: 'rb').scrub
        @extra_depth = source.match?(/parent\W+(?!Puppet::Provider\b[^:])\w/) ? DEEPER_THAN_ANY : 0
        source.each_line.grep(/\A\s*(?:confine|(?:not)?defaultfor|commands)\b/).each do |line|
          outer_refusal = Agent.refusal
          class_eval(line, path)
        rescue StandardError, ScriptError, Agent::Unsupported
          Agent.refusal = outer_refusal
          defaultfor(kernel: /./) if line.match?(/\A\s*defaultfor/)
        end
      end

      # Why it cannot be used; or nil.
      def refusal
        @refusal || (superclass.refusal unless equal?(Provider))
      end

      def unmet_confines
        confines.reject { |kind, values| confine_holds?(kind, values) }
                .map { |kind, values| "#{kind} #{values.grep_v(Proc).join(', ')}".strip }
      end

      def default?
        !default_match.nil?
      end

      # Among several, more matching facts win, and then the provider that is derived further.
      def specificity
        ((default_match&.size || 0) * 100) + ancestors.grep(Class).size + (@extra_depth || 0)
      end

      private

      def confines
        @confines ||= []
      end

      def confine_holds?(kind, values)
        case kind.to_s.to_sym
        when :any then values.any?
        when :command then values.all? { |program| Util.which(program.to_s) }
        when :exists then values.all? { |path| ::File.exist?(path.to_s) }
        when :feature then features_present?(values)
        when :true, :false then values.all? { |test| outcome_of(test) == kind.to_s.to_sym }
        else fact_among?(kind, values)
        end
      end

      def outcome_of(test)
        test = test.call if test.respond_to?(:call)
        test ? :true : :false
      end

      def features_present?(names)
        Array(names).all? { |feature| Puppet.features.public_send("#{feature}?") }
      end

      # As in Puppet, a hash in an array matches nothing.
      def fact_among?(fact, values)
        actual = fact.is_a?(Hash) ? '' : Facter.value(fact).to_s.downcase
        return false if actual.empty?

        [values].flatten.any? { |value| value.is_a?(Regexp) ? value.match?(actual) : value.to_s.downcase == actual }
      end

      def default_match
        matching = lambda do |facts|
          facts.all? { |key, values| key == :feature ? features_present?(values) : fact_among?(key, values) }
        end
        @defaults&.find(&matching) unless @exclusions&.any?(&matching)
      end
    end

    # The programs that a provider runs, each as a method.
    module Commands
      # The block of `has_command` is evaluated on this.
      Definition = Struct.new(:optional, :variables) do
        def is_optional
          self.optional = true
        end

        def environment(values)
          variables.update(values)
        end
      end

      def commands(programs)
        programs.each { |name, program| has_command(name, program) }
      end

      def optional_commands(programs)
        programs.each { |name, program| has_command(name, program) { is_optional } }
      end

      def has_command(name, program, &block)
        definition = Definition.new(false, {})
        definition.instance_eval(&block) if block
        confine(exists: program, for_binary: true) unless definition.optional
        (@commands ||= {})[name.to_sym] = program
        define_command_methods(name, program, definition.variables)
      end

      # The program's path, or nil if it is missing.
      def command(name)
        program = @commands&.fetch(name.to_sym, nil)
        return Util.which(program) if program
        raise DevError, "the provider has no command '#{name}'" if equal?(Provider)

        superclass.command(name)
      end

      private

      def define_command_methods(name, program, variables)
        unless singleton_class.method_defined?(name)
          options = { failonfail: true, combine: true, custom_environment: variables }
          command = Command.new(name, program, Util, Util::Execution, options)
          define_singleton_method(name) { |*arguments| command.execute(*arguments) }
        end
        define_method(name) { |*arguments| self.class.send(name, *arguments) } unless method_defined?(name)
      end
    end

    # Asks a provider, or its class, about the features that its type declares.
    module Abilities
      def feature?(name)
        respond_to?("#{name}?") && send("#{name}?") ? true : false
      end

      def satisfies?(*names)
        names.flatten.all? { |name| feature?(name) }
      end

      def execute(*arguments)
        Util::Execution.execute(*arguments)
      end

      def execpipe(*arguments, &block)
        Util::Execution.execpipe(*arguments, &block)
      end

      def execfail(*arguments)
        Util::Execution.execfail(*arguments)
      end
    end

    extend Suitability
    extend Commands
    extend Abilities
    include Abilities

    class << self
      attr_accessor :name, :doc, :resource_type
      attr_writer :source
      alias desc doc=

      # Takes the options of `provide`.
      def configure(options)
        initvars
        options.each { |option, value| send("#{option}=", value) if respond_to?("#{option}=") }
        resource_type.providify
        resource_type.features.each { |feature| define_feature_test(feature) }
      end

      def initvars; end

      # The module's file that has it; or nil.
      def source_file
        resource_type && Agent::Types.provider_file_of(resource_type.name, name)
      end

      # Providers with the same source list the same instances.
      def source
        @source || name
      end

      def has_features(*names)
        (@declared_features ||= []).concat(names.flatten.map(&:to_sym))
      end
      alias has_feature has_features

      def declared_feature?(name)
        @declared_features&.include?(name)
      end

      def features
        resource_type.features.select { |feature| feature?(feature) }.sort
      end

      def supports_parameter?(attribute)
        attribute = resource_type.attrclass(attribute) unless attribute.is_a?(Class)
        needed = attribute.required_features
        needed.nil? || satisfies?(*needed)
      end

      def instances
        raise DevError, "the provider #{name} cannot list its instances"
      end

      def mk_resource_methods
        (resource_type.validproperties + resource_type.parameters - [:name]).each do |attribute|
          define_method(attribute) { @property_hash[attribute].nil? ? :absent : @property_hash[attribute] }
          define_method("#{attribute}=") { |value| @property_hash[attribute] = value }
        end
      end

      def log_source
        "#{resource_type&.name}(provider=#{name})"
      end

      private

      # In a module of its own, so that the provider's own method of that name comes first.
      def define_feature_test(feature)
        needed = resource_type.feature_methods[feature]
        @feature_tests ||= ::Module.new.tap { |tests| include(tests).extend(tests) }
        @feature_tests.define_method("#{feature}?") do
          kind = is_a?(Class) ? self : self.class
          kind.declared_feature?(feature) || needed&.all? { |method| kind.public_method_defined?(method) } || false
        end
      end
    end

    attr_accessor :resource

    # Takes a resource, or the properties of something that was found on the host.
    def initialize(origin = nil)
      @property_hash = origin.is_a?(Hash) ? origin : {}
      @resource = origin unless origin.is_a?(Hash)
    end

    def name
      @property_hash[:name] || resource&.name or raise DevError, 'a provider has neither a name nor a resource'
    end

    def command(name)
      self.class.command(name)
    end

    def <=>(other)
      name <=> other.name if other.is_a?(Provider)
    end

    def get(attribute)
      @property_hash[attribute.to_sym] || :absent
    end

    def set(values)
      @property_hash.update(values.transform_keys(&:to_sym))
    end

    def clear
      @resource = nil
    end

    def to_s
      "#{@resource}(provider=#{self.class.name})"
    end
    alias inspect to_s
    alias log_source to_s
  end
end
