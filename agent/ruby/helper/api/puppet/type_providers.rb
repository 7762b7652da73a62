# frozen_string_literal: true

module Puppet
  class Type
    # A type's providers and their features. The files load when a provider is first needed.
    module Providers
      attr_writer :defaultprovider

      def provide(name, options = {}, &block)
        parent = options[:parent] || Provider
        parent = provider(parent) || lack_provider(parent) unless parent.is_a?(Class)

        made = name_constant("Provider#{name.to_s.gsub(/\W/, '_').capitalize}", Class.new(parent))
        made.configure(options.merge(name: name.to_sym, resource_type: self))
        made.class_eval(&block) if block
        provider_hash[name.to_sym] = made
      end

      def unprovide(name)
        @defaultprovider = nil if provider_hash.delete(name.to_sym) == @defaultprovider
      end

      def lack_provider(name)
        raise ArgumentError, "#{self.name} has no provider '#{name}'"
      end

      def provider_hash
        @provider_hash ||= {}
      end

      def provider(name)
        path = !provider_hash.key?(name.to_sym) && Agent::Loader.find("puppet/provider/#{self.name}/#{name}.rb")
        load_provider(path) if path
        provider_hash[name.to_sym]
      end

      def providers
        load_providers
        provider_hash.keys
      end

      def provider_files
        @provider_files ||= Agent::Loader.find_all("puppet/provider/#{name}")
      end

      # Only a type of the Resource API has one provider that is its own.
      def own_provider_file; end

      def load_providers
        return if @providers_loaded

        @providers_loaded = true
        provider_files.each { |path| load_provider(path) }
      rescue Exception # rubocop:disable Lint/RescueException
        @providers_loaded = false
        raise
      end

      def providers_by_source
        [defaultprovider, *suitableprovider].compact.uniq(&:source)
      end

      def suitableprovider
        providers.map { |name| provider_hash[name] }.select(&:suitable?)
      end

      def validprovider?(name)
        provider(name)&.suitable?
      end

      # Nil while none is suitable: an earlier step may yet install what one needs.
      def defaultprovider
        @defaultprovider ||= suitableprovider.max_by { |one| [one.default? ? 1 : 0, one.specificity] }
      end

      # Gives the type its `provider` parameter.
      def providify
        return if paramclass(:provider)

        newparam(:provider) do
          defaultto { resource.class.defaultprovider&.name }
          munge do |chosen|
            resource.provider = chosen.is_a?(Array) ? chosen.first : chosen
            provider.class.name
          end
        end
      end

      # A provider has the feature if it says so, or has all of these methods.
      def feature(name, _description, options = {})
        feature_methods[name.to_sym] = options[:methods]
      end

      def feature_methods
        @feature_methods ||= {}
      end

      def features
        feature_methods.keys
      end

      # A resource for each thing that the providers find on the host.
      def instances
        raise DevError, "#{name} has no provider to list its instances" if providers.empty?

        found = providers_by_source.flat_map(&:instances).compact
        found.uniq { |one| title_of(one) }.map do |one|
          new_in_ruby(title: title_of(one), name: one.name, provider: one).tap(&:add_all_properties)
        end
      end

      def find_on_host(title)
        (instances.find { |one| one.name == title } || new_in_ruby(name: title).tap(&:add_all_properties)).to_resource
      end

      private

      # One that needs what the helper lacks is refused only if it is chosen.
      def load_provider(path)
        name = ::File.basename(path, '.rb').to_sym
        outer_refusal = Agent.refusal
        require path unless provider_hash[name]&.refusal
      rescue Agent::Unsupported => e
        Agent.refusal = outer_refusal
        provide(name) { stand_for_refused(path, e) }
      end

      def title_of(instance)
        instance.respond_to?(:title) ? instance.title : instance.name
      end
    end
  end
end
