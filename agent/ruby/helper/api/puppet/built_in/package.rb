# frozen_string_literal: true

Puppet::Type::BuiltIn.define(:package) do
  { installable: %i[install], uninstallable: %i[uninstall], reinstallable: %i[reinstall], purgeable: %i[purge],
    upgradeable: %i[update latest], holdable: %i[hold unhold], disableable: %i[disable],
    package_settings: %i[package_settings_insync? package_settings package_settings=] }.each do |name, methods|
    feature name, '', methods: methods
  end
  %i[versionable version_ranges install_only install_options uninstall_options supports_flavors virtual_packages
     targetable].each { |name| feature name, '' }

  newparam(:name, namevar: true)
  own_providers 'apt_providers', 'gem_provider', 'pip_providers'

  ensurable do
    attr_accessor :latest

    newvalue(:present) { provider.install }
    aliasvalue :installed, :present
    newvalue(:absent) { provider.uninstall }
    newvalue(:purged, required_features: :purgeable) { provider.purge }
    newvalue(:disabled, required_features: :disableable) { provider.disable }
    newvalue(:latest, required_features: :upgradeable) { provider.update }
    newvalue(/./, required_features: :versionable, method: :set_version) { provider.install }
    defaultto :present

    def retrieve
      provider.properties[:ensure]
    end

    # A provider may give several installed versions.
    def insync?(current)
      is_gone = %i[absent purged].include?(current)
      @should.any? do |wanted|
        case wanted
        when :present then !is_gone && current != :disabled
        when :absent then is_gone
        when :purged then current == :purged
        when :latest then !is_gone && latest?(current)
        else version?(current, wanted)
        end
      end
    end

    def latest?(current)
      @latest ||= provider.latest
      current == :present || Array(current).include?(@latest)
    end

    def version?(current, wanted)
      Array(current).include?(wanted) || (provider.respond_to?(:insync?) && provider.insync?(current))
    end

    def should_to_s(wanted)
      super(@latest || wanted)
    end

    def change_to_s(current, wanted)
      return 'purged' if wanted == :purged

      super(current == :purged ? :absent : current, wanted)
    end
  end

  newproperty(:package_settings, required_features: :package_settings) do
    validate { |value| provider.package_settings_validate(value) if provider.respond_to?(:package_settings_validate) }
    munge { |value| provider.respond_to?(:package_settings_munge) ? provider.package_settings_munge(value) : value }

    def insync?(current)
      provider.package_settings_insync?(should, current)
    end
  end

  newproperty(:flavor, required_features: :supports_flavors)

  newproperty(:mark, required_features: :holdable) do
    newvalue(:hold) { provider.hold }
    newvalue(:none) { provider.unhold }

    def retrieve
      provider.properties[:mark]
    end
  end

  plain_parameters :adminfile, :category, :description, :instance, :platform, :responsefile, :root, :status, :vendor
  switches :enable_only
  switches :install_only, required_features: :install_only
  newparam(:command, required_features: :targetable) { defaultto :default }
  newparam(:source) { validate { |source| provider.validate_source(source) if provider.respond_to?(:validate_source) } }
  newparam(:allowcdrom) { newvalues :true, :false }
  { configfiles: %i[keep replace], reinstall_on_refresh: %i[false true] }.each do |name, choices|
    newparam(name) do
      newvalues(*choices)
      defaultto choices.first
    end
  end
  %i[install_options uninstall_options].each do |name|
    newparam(name, parent: Puppet::Parameter::PackageOptions, required_features: name)
  end
  newparam(:allow_virtual, parent: Puppet::Parameter::Boolean, boolean: true, required_features: :virtual_packages) do
    defaultto { !provider.class.respond_to?(:defaultto_allow_virtual) || provider.class.defaultto_allow_virtual }
  end

  validate do
    raise ArgumentError, "a package that is #{self[:ensure]} cannot have a mark" if self[:mark] && !present?(self)
  end

  # stdlib's facts learn the default provider this way.
  def self.newpackage(*)
    { provider: :apt }
  end

  def present?(current)
    !%i[absent purged].include?(current[:ensure])
  end

  def needs_refresh?
    self[:reinstall_on_refresh] == :true && provider.reinstallable? && present?(self)
  end

  def refresh
    provider.reinstall if needs_refresh?
  end
end
