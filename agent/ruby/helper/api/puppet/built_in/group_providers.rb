# frozen_string_literal: true

# The provider of groups that modules derive theirs from.
Puppet::Type.type(:group).provide(:groupadd, parent: Puppet::Provider::NameService::ObjectAdd) do
  commands add: 'groupadd', delete: 'groupdel', modify: 'groupmod'
  has_feature :system_groups

  def gid
    getinfo&.gid || :absent
  end

  def members
    getinfo&.mem || :absent
  end

  def gid=(gid)
    set(:gid, gid)
  end

  def addcmd
    [command(:add), *(gid_options(resource[:gid]) if resource[:gid]), *('-r' if resource.system?), name]
  end

  def modifycmd(property, value)
    Agent.refuse("changing a group's #{property} through groupmod") unless property == :gid
    [command(:modify), *gid_options(value), name]
  end

  private

  def gid_options(gid)
    ['-g', gid, *('-o' if resource.allowdupe?)]
  end
end
