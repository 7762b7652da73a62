# frozen_string_literal: true

Puppet::Type::BuiltIn.define(:user) do
  %i[allows_duplicates manages_homedir manages_passwords manages_password_age manages_password_salt manages_expiry
     manages_shell manages_aix_lam manages_local_users_and_groups system_users libuser].each { |name| feature name, '' }

  newparam(:name, namevar: true)
  own_providers 'user_providers'

  ensurable do
    newvalue(:present) { provider.create }
    newvalue(:absent) { provider.delete }
  end

  number = proc { |value| value.is_a?(String) && value.match?(/\A-?\d+\z/) ? Integer(value, 10) : value }
  newproperty(:uid) { munge(&number) }
  %i[home comment].each { |name| newproperty(name) }
  newproperty(:shell, required_features: :manages_shell)
  newproperty(:password, required_features: :manages_passwords) { sensitive true }
  newproperty(:expiry, required_features: :manages_expiry) { newvalues :absent, /\A\d{4}-\d\d-\d\d\z/ }
  %i[password_min_age password_max_age password_warn_days].each do |name|
    newproperty(name, required_features: :manages_password_age) { munge(&number) }
  end

  newproperty(:gid) do
    munge(&number)

    def insync?(current)
      @should.any? { |group| group == current || Puppet::Util.gid(group) == current }
    end

    def sync
      known = @should.filter_map { |group| Puppet::Util.gid(group) }
      provider.gid = known.first || raise(Puppet::Error, "there is no group #{@should.join(' or ')}")
    end
  end

  newproperty(:groups, parent: Puppet::Property::List) do
    def insync?(current)
      provider.respond_to?(:groups_insync?) ? provider.groups_insync?(current, @should) : super
    end
  end

  switches :allowdupe, :managehome, :system
  newparam(:forcelocal, parent: Puppet::Parameter::Boolean, boolean: true) do
    validate { |value| provider.check_forcelocal(value) if provider.respond_to?(:check_forcelocal) }
  end
  newparam(:membership) do
    newvalues :inclusive, :minimum
    defaultto :minimum
  end
  newparam(:purge_ssh_keys) do
    validate do |value|
      Agent.refuse('purge_ssh_keys on a user with a provider in Ruby') unless [false, 'false', []].include?(value)
    end
  end

  def exists?
    provider.exists?
  end
end
