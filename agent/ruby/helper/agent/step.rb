# frozen_string_literal: true

module Agent
  # One resource on its way through a run. `plan` only reads the host, and `apply` does what it found.
  class Step
    AUTOMATIC = Puppet::Type::Declarations::RELATIONS.to_h { |kind| [kind, :"auto#{kind}"] }.freeze

    # By provider class: nil, or the error that its prefetch raised.
    @prefetched = {}
    @to_finish = {}

    # The helper outlives the run, and can then no longer report a failure or be waited for.
    module AtExit
      private

      def at_exit(&block)
        is_a_modules = Loader.files.include?(block&.source_location&.first)
        Step.current && is_a_modules ? Step.current.after_last_step(&block) : super
      end
    end
    Object.include(AtExit)

    class << self
      # The step that is changing the host; or nil.
      attr_accessor :current
      # While a step is planned, an object that stands for that plan; or nil.
      attr_accessor :planning

      def first_of?(kind)
        !@to_finish.key?(kind) && (@to_finish[kind] = true)
      end

      def prefetch(resource)
        kind = resource.provider.class
        return unless kind.respond_to?(:prefetch)

        @prefetched[kind] = run_prefetch(resource.class, kind) unless @prefetched.key?(kind)
        raise @prefetched[kind] if @prefetched[kind]
      end

      private

      def run_prefetch(type, kind)
        resources = Catalog.of_type(type).grep_v(NativeResource)
        resources.each { |one| one.set_default(:provider) }
        kind.prefetch(resources.select { |one| one.provider.instance_of?(kind) }.to_h { |one| [one.name, one] })
        nil
      rescue StandardError => e
        Puppet::Error.new("cannot prefetch with the provider '#{kind.name}': #{e.message}")
                     .tap { |error| error.set_backtrace(e.backtrace) }
      end
    end

    def initialize(resource)
      @resource = resource
      # What it generated and the catalog had already. That too comes after it.
      @generated_known = []
      @last_words = []
    end

    # Gives the provider's file, if it is known by now, and whether the resource has `generate`, is
    # `depthfirst?`, and has `eval_generate`. The agent says what the resource's attributes ask it to hide.
    def validate(hides_file, hides_values)
      provider = resource.provider&.class
      Audit.check(resource.class, provider)
      Reopened.check_new_files
      resource.finish
      resource.pre_run_check if Catalog.renewed?(resource.ref)
      @hides_values = hides_values
      note_hiding(hides_file)
      [provider ? provider.source_file : resource.class.own_provider_file, resource.respond_to?(:generate),
       resource.depthfirst? ? true : false, resource.respond_to?(:eval_generate)]
    end

    # Gives the type, title and attributes of each new resource.
    def generate
      @generated_known, made = Catalog.generated_by { resource.generate }.partition { |one| Catalog.resource(one.ref) }
      made.map { |one| announce(one) }
    end

    # The same from `eval_generate`; or why no provider works. As in Puppet, their own relationships do not count,
    # and a folder comes before what is in it.
    def expand
      raise Puppet::DevError, 'a type with `eval_generate` cannot be `depthfirst?`' if resource.depthfirst?

      complaint = prepare_provider
      return complaint if complaint

      made = Catalog.generated_by { resource.eval_generate }.reject { |one| Catalog.resource(one.ref) }
      folders_first(made).map { |one| announce(one, Puppet::Type::Declarations::RELATIONS) }
    end

    # Gives the kind of each automatic relationship, and the other resource's type and title.
    def relate
      Reopened.check_put_off
      resource.pre_run_check unless Catalog.waiting?(resource.ref)
      known = @generated_known.map { |one| [resource.depthfirst? ? :require : :before, one.type, one.title] }
      Puppet::Type::Declarations::RELATIONS.flat_map { |kind| automatic_relations(kind) } + added_relations + known
    end

    # Gives the name of each property that is to change, with its values before and after, and the INI setting that
    # the step holds; or why no provider works.
    def plan
      complaint = prepare_provider
      return complaint if complaint

      @current = retrieve
      @pending = out_of_sync
      [@pending.map { |property| [property.name.to_s, *shown_values(property)] }, held_setting]
    end

    # Gives the words for each change. As in Puppet, a property that fails does not stop the others.
    def apply
      failures = []
      done = @pending.filter_map do |property|
        acting { property.sync }
        done_text(property)
      rescue StandardError => e
        failures << e
        nil
      end
      acting { resource.flush } if done.any?
      raise failures.first if failures.any?

      [done]
    end

    def refresh
      return false if !resource.respond_to?(:refresh) || (resource.class.self_refresh && resource.deleting?)
      return false if @pending&.any?(&:invalidates_refreshes?) || !resource.needs_refresh?

      acting { resource.refresh } unless Puppet[:noop]
      true
    end

    def after_last_step(&block)
      Agent.call('finish_later')
      block.tap { @last_words << block }
    end

    def finish
      @last_words.each(&:call)
      nil
    end

    private

    attr_reader :resource

    def retrieve
      Step.planning = Object.new
      resource.retrieve.to_hash.transform_keys { |key| key.respond_to?(:to_sym) ? key.to_sym : key.name }
    ensure
      Step.planning = nil
    end

    def acting
      Step.current = self
      yield
    ensure
      Step.current = nil
    end

    # The agent decides what is hidden. It must know the file before any step, since an earlier one may edit it too.
    def note_hiding(hides_file)
      sensitive = resource.properties.any?(&:sensitive)
      Agent.call('note_sensitive') if sensitive
      files.each { |path| Agent.call('note_file', path) } if hides_file || sensitive
    end

    # Where the provider will write, as far as it can tell by now. If none is chosen yet, where any of them would.
    def files
      provider = resource.provider
      askable = provider ? [provider, provider.class] : resource.class.provider_hash.values
      askable.product(%i[file_path default_target]).filter_map do |one, method|
        path = one.respond_to?(method) && one.public_send(method)
        path if path.is_a?(String) && path.start_with?('/')
      rescue StandardError
        nil
      end.uniq
    end

    # Few types have their own method for these, and only then are the other resources' objects needed.
    def automatic_relations(kind)
      if resource.method(AUTOMATIC[kind]).owner == Puppet::Type::Relations
        return resource.automatically_related(kind).map { |type, title| [kind, type, title] }
      end

      resource.public_send(AUTOMATIC[kind], Catalog).map { |edge| edge.seen_from(resource) }
    end

    # A type may add to its own `require` or `notify`.
    def added_relations
      Puppet::Type::Declarations::RELATIONS.flat_map do |kind|
        others = resource[kind]
        next [] if others.nil? || others == resource.original_parameters[kind]

        added = [others].flatten.compact - [resource.original_parameters[kind]].flatten
        added.map { |other| [kind, *Puppet::Resource.type_and_title(other, nil)] }
      end
    end

    def announce(made, left_out = [])
      settings = made.to_hash.slice(:ensure, *Puppet::Type.metaparams - [:loglevel])
      attributes = given_to(made).merge(settings).compact.reject { |name, _| left_out.include?(name) }
      Catalog.expect(made)
      [Puppet::Resource.capitalize(made.type), made.title, attributes.transform_keys(&:to_s)]
    end

    # A step in Ruby goes on with the object. A built-in type gets only this, so it must lack nothing.
    def given_to(made)
      given = made.original_parameters
      plain = given.reject { |_, value| value.is_a?(Puppet::Provider) }
      return plain if (plain.size == given.size && made.later_parameters.empty?) ||
                      !Agent.call('is_built_in', made.type.to_s)

      given.merge(made.later_parameters)
           .transform_values { |value| value.is_a?(Puppet::Provider) ? name_of(value) : value }
    end

    # The name that cron's provider makes up for a job says nothing to the built-in type.
    def name_of(provider)
      is_made_up = provider.class.resource_type.name == :cron && provider.get(:unmanaged) == true
      Agent.refuse('generating a cron job that has no name') if is_made_up
      provider.class.name.to_s
    end

    def folders_first(made)
      files = made.select { |one| one.type == :file }.to_h { |one| [one[:path], one] }
      made.flat_map do |one|
        one.type == :file ? [*Pathname(one[:path]).descend.filter_map { |path| files[path.to_s] }, one] : [one]
      end.uniq
    end

    # Gives nil, or why no provider works.
    def prepare_provider
      Reopened.check_put_off
      complaint = choose_provider
      return complaint if complaint

      kind = resource.provider&.class
      Audit.check(resource.class, kind)
      after_last_step { kind.post_resource_eval } if kind.respond_to?(:post_resource_eval) && Step.first_of?(kind)
      Step.prefetch(resource)
      nil
    end

    def choose_provider
      type = resource.class
      return unless type.paramclass(:provider)

      resource.set_default(:provider)
      chosen = resource.provider&.class
      return if chosen&.suitable?

      candidates = chosen ? [chosen] : type.provider_hash.values
      needs = candidates.map { |kind| "'#{kind.name}' needs #{kind.unmet_confines.join(' and ')}" }
      "no provider of #{type.name} works on this host: #{needs.join('; ')}"
    end

    # A change of `ensure` stands for all the others.
    def out_of_sync
      differing = ->(property) { property.should && !property.safe_insync?(@current[property.name]) }
      existence, others = resource.properties.partition { |property| property.name == :ensure }
      return existence if existence.any?(&differing)

      resource.present?(@current) ? others.select(&differing) : []
    end

    # Never the values themselves: a type may hide a secret in these two methods alone.
    def shown_values(property)
      return [nil, nil] if property.sensitive

      words = [property.is_to_s(@current[property.name]).to_s, property.should_to_s(property.should).to_s]
      gives_away?(property, words.join("\n")) ? [nil, nil] : words
    end

    def done_text(property)
      words = property.change_to_s(@current[property.name], property.should).to_s unless property.sensitive
      words.nil? || gives_away?(property, words) ? 'changed [redacted] to [redacted]' : words
    end

    # Most types that take `secret` have their own words for a hidden value, and those are kept.
    def gives_away?(property, words)
      return false if !@hides_values || property.name == :ensure

      values = [@current[property.name], property.should].flatten.compact - [:absent, '']
      values.any? { |value| [value.to_s, value.to_s.inspect[1..-2]].any? { |text| words.b.include?(text.b) } }
    end

    def held_setting
      provider = resource.provider
      return unless defined?(IniEditor) && provider.respond_to?(:section) && provider.respond_to?(:setting)

      editor = provider.instance_variables.map { |name| provider.instance_variable_get(name) }.grep(IniEditor).first
      editor&.claim(provider.section.to_s, provider.setting.to_s)
    end
  end
end
