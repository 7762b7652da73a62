# frozen_string_literal: true

Puppet::Type::BuiltIn.define(:service) do
  { refreshable: %i[restart], enableable: %i[disable enable enabled?], maskable: %i[mask],
    manual_startable: %i[manual_start], delayed_startable: %i[delayed_start] }.each do |name, methods|
    feature name, '', methods: methods
  end
  %i[controllable flaggable configurable_timeout].each { |name| feature name, '' }

  newparam(:name, namevar: true)
  own_providers 'service_providers'

  newproperty(:enable, required_features: :enableable) do
    newvalue(:true) { provider.enable }
    newvalue(:false) { provider.disable }
    newvalue(:mask, required_features: :maskable) { provider.mask }
    newvalue(:manual, required_features: :manual_startable) { provider.manual_start }
    newvalue(:delayed, required_features: :delayed_startable) { provider.delayed_start }

    def retrieve
      provider.enabled?
    end

    def insync?(current)
      provider.respond_to?(:enabled_insync?) ? provider.enabled_insync?(current) : super
    end
  end

  newproperty(:ensure) do
    newvalue(:stopped) { provider.stop }
    newvalue(:running, invalidate_refreshes: true) { provider.start }
    aliasvalue :false, :stopped
    aliasvalue :true, :running

    def retrieve
      provider.status
    end

    # A change of `ensure` stands for all the others, so it has to make this one too.
    def sync
      super
      enable = resource.property(:enable)
      enable.sync if enable && !enable.safe_insync?(enable.retrieve)
    end
  end

  newproperty(:flags, required_features: :flaggable)

  plain_parameters :binary, :manifest, :restart, :start, :status, :stop
  newparam(:hasrestart) { newvalues :true, :false }
  newparam(:hasstatus) do
    newvalues :true, :false
    defaultto :true
  end
  newparam(:path) do
    munge { |folders| [folders].flatten.flat_map { |folder| folder.split(':') } }
    defaultto { resource.providers_default(:defpath) }
  end
  newparam(:pattern) { defaultto { resource[:binary] || resource.name } }
  newparam(:control) { defaultto { "#{resource.name.tr('.', '_').upcase}_START" if provider&.controllable? } }
  newparam(:timeout, required_features: :configurable_timeout) do
    munge { |seconds| Integer(seconds) }
    defaultto { resource.providers_default(:default_timeout) || 10 }
  end

  def self.needs_ensure_retrieved
    false
  end

  # stdlib's facts learn the default provider this way.
  def self.newservice(*)
    { provider: File.directory?('/run/systemd/system') ? :systemd : :debian }
  end

  # Nil if neither the provider nor its class has that method.
  def providers_default(method)
    [provider, provider.class].find { |one| one.respond_to?(method) }&.public_send(method)
  end

  def refresh
    provider.restart if provider.status == :running
  end
end
