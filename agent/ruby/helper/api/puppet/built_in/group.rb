# frozen_string_literal: true

Puppet::Type::BuiltIn.define(:group) do
  %i[manages_members manages_aix_lam system_groups manages_local_users_and_groups libuser].each do |name|
    feature name, ''
  end

  newparam(:name, namevar: true)
  own_providers 'group_providers'

  ensurable do
    newvalue(:present) { provider.create }
    newvalue(:absent) { provider.delete }
    defaultto :present
  end

  newproperty(:gid) { munge { |gid| gid.is_a?(String) ? Integer(gid, 10) : gid } }

  newproperty(:members, array_matching: :all, required_features: :manages_members) do
    def insync?(current)
      provider.respond_to?(:members_insync?) ? provider.members_insync?(current, @should) : super
    end
  end

  newproperty(:attributes, parent: Puppet::Property::KeyValue, required_features: :manages_aix_lam) do
    def membership
      :attribute_membership
    end
  end

  switches :allowdupe, :auth_membership, :system
  newparam(:forcelocal, parent: Puppet::Parameter::Boolean, boolean: true) do
    validate { |value| provider.check_forcelocal(value) if provider.respond_to?(:check_forcelocal) }
  end
  newparam(:ia_load_module, required_features: :manages_aix_lam)
  newparam(:attribute_membership) do
    newvalues :inclusive, :minimum
    defaultto :minimum
  end

  def exists?
    provider.exists?
  end
end
