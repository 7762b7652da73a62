# frozen_string_literal: true

module Puppet
  module ResourceApi
    # A resource of a registered type. The host is read once for it, when its state is first needed.
    module Instance
      def initialize(attributes)
        given = attributes.to_hash.transform_keys(&:to_sym)
        frame = given.slice(:title, :catalog, :sensitive_parameters)
        frame[:title] ||= given[:name] || given[name_var]
        super(self.class.canonical(own_attributes(given, frame)).merge(frame))
      end

      def type_definition
        self.class.type_definition
      end

      def name
        title
      end

      # How the provider knows the resource: by its namevar, or by a hash of them if there are several.
      def rsapi_title
        key.size == 1 ? key.values.first : key
      end

      def rsapi_current_state
        observe(read_state) unless @state
        @state
      end

      def rsapi_canonicalized_target_state
        @rsapi_canonicalized_target_state ||=
          self.class.canonical(@parameters.slice(*type_definition.attributes.keys).transform_values(&:plain))
      end

      # Takes what `get` gave for this resource, or nil if it gave nothing.
      def observe(state)
        check_listing(state) if state && Puppet[:strict] != :off
        @state = state || absent_state
      end

      # A resource that Ruby made, to purge it for instance, needs no parameters.
      def validate
        demand(:parameter) if catalog
      end

      def retrieve
        current = rsapi_current_state.dup
        current[:ensure] &&= current[:ensure].to_sym if type_definition.ensurable?
        demand(nil, :init_only) if catalog && !purging? && should(:ensure) == :present
        current
      end

      def to_resource
        Resource.new(type, title, parameters: retrieve)
      end

      # Gives true, false or nil for no opinion, and perhaps words for the change.
      def ask_insync(attribute)
        return unless type_definition.feature?('custom_insync')

        arguments = [rsapi_title, attribute, rsapi_current_state, rsapi_canonicalized_target_state]
        verdict, words = self.class.ask_provider(:insync?) { |insync, context| insync.call(context, *arguments) }
        return [verdict, words] if [true, false, nil].include?(verdict)

        raise DevError, "`insync?` of the provider gave a #{verdict.class} for '#{attribute}', not true, false or nil"
      end

      def generate
        return unless type_definition.feature?('custom_generate')

        arguments = [rsapi_title, rsapi_current_state, rsapi_canonicalized_target_state]
        self.class.ask_provider(:generate) { |generate, context| generate.call(context, *arguments) }
      end

      # A dry run never comes here, as in Puppet, so `noop` is always false.
      def flush
        wanted = rsapi_canonicalized_target_state
        check_init_only(wanted)
        changes = { rsapi_title => { is: rsapi_current_state, should: wanted } }
        self.class.ask_provider(:set) do |set, context|
          next set.call(context, changes, noop: false) if type_definition.feature?('supports_noop')

          set.call(context, changes)
        end
        @state = wanted
      end

      private

      # With those that the title stands for. The provider gets a Sensitive value as such.
      def own_attributes(given, frame)
        hidden = given.slice(*frame[:sensitive_parameters])
                      .transform_values { |value| Pops::Types::PSensitiveType::Sensitive.new(value) }
        named = given.reject { |name, _| frame.key?(name) }.merge(hidden).transform_keys { |name| own_name(name) }
        self.class.parse_title(frame[:title].to_s).merge(named)
      end

      def key
        type_definition.namevars.to_h { |namevar| [namevar, self[namevar]] }
      end

      def read_state
        wanted = key
        state = self.class.list([rsapi_title]).find do |one|
          wanted.all? { |namevar, value| !value.nil? && one[namevar] == value }
        end
        state&.tap { type_definition.check_schema(state) }
      end

      def absent_state
        state = key.size == 1 ? { title: rsapi_title } : key
        type_definition.ensurable? ? state.merge(ensure: :absent) : state
      end

      def demand(*behaviours)
        missing = behaviours.flat_map { |behaviour| type_definition.behaving_as(behaviour) }
                            .select { |name| self[name].nil? && type_definition.mandatory?(name) } - [:ensure]
        raise ResourceError, "mandatory attributes are missing: #{missing.join(', ')}" if missing.any?
      end

      def check_listing(state)
        if type_definition.feature?('canonicalize')
          canonical = self.class.canonical(Marshal.load(Marshal.dump(state))) || state
          differing = (state.keys | canonical.keys).reject { |name| state.slice(name) == canonical.slice(name) }
          ResourceApi.complain("`get` gave #{ref} with #{differing.join(', ')} not in canonical form") if differing.any?
        end
        check_listed_title(state[:title]) if key.size > 1 && type_definition.title_patterns.any?
      end

      def check_listed_title(listed)
        pattern, = self.class.title_patterns.find { |regexp, _| regexp.match?(listed) }
        return if pattern && self.class.parse_title(listed) == key

        ResourceApi.complain("`get` gave #{ref} without a title from which its namevars can be read")
      end

      def check_init_only(wanted)
        return unless [@state, wanted].all? { |state| state[:ensure] == 'present' }

        wanted.slice(*type_definition.behaving_as(:init_only)).each do |name, value|
          ResourceApi.complain("'#{name}' of #{ref} can only be set at creation (init_only)") if value != @state[name]
        end
      end
    end
  end
end
