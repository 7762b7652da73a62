# frozen_string_literal: true

# The attributes of `file`, which other types derive theirs from. It has no provider in Ruby.
Puppet::Type::BuiltIn.define(:file) do
  newparam(:path, namevar: true)
  plain_parameters :backup, :checksum, :checksum_value, :ignore, :max_files, :recurselimit, :source,
                   :source_permissions, :sourceselect, :staging_location, :validate_cmd, :validate_replacement
  switches :force, :purge, :selinux_ignore_defaults
  %i[replace show_diff].each do |name|
    newparam(name, parent: Puppet::Parameter::Boolean, boolean: true) { defaultto true }
  end
  newparam(:recurse)
  newparam(:links) do
    newvalues :follow, :manage
    defaultto :manage
  end

  newproperty(:ensure) { newvalues :absent, :present, :file, :directory, :link, /./ }
  %i[content target selrange selrole seltype seluser].each { |name| newproperty(name) }

  %i[owner group].each do |name|
    newproperty(name) do
      validate { |value| raise ArgumentError, "#{name} cannot be empty" if !value || value == '' }
    end
  end

  newproperty(:mode) do
    validate do |mode|
      raise ArgumentError, "a mode must be a string, not #{mode.inspect}" unless mode.is_a?(String)
      next if mode.match?(/\A(?:0?[0-7]{1,4}|[ugoa]*(?:[-=+][rstwxXugo]*)+(?:,[ugoa]*(?:[-=+][rstwxXugo]*)+)*)\z/)

      raise ArgumentError, "#{mode.inspect} is not a mode"
    end
    munge { |mode| mode.match?(/\A\d+\z/) ? mode.to_i(8).to_s(8) : mode }
  end

  def self.find_on_host(path)
    kind = File.exist?(path) || File.symlink?(path) ? File.lstat(path).ftype.to_sym : :absent
    Hash.new { |_, key| Agent.refuse("reading the #{key} of a file on the host") }.update(ensure: kind)
  end

  def retrieve
    Agent.refuse("reading #{ref} from the host")
  end
end
