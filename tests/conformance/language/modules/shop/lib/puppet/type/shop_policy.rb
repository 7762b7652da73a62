# frozen_string_literal: true

Puppet::Type.newtype(:shop_policy) do
  newparam(:name)
  newproperty(:default)
end
