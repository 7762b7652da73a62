# frozen_string_literal: true

# The provider of users that modules derive theirs from.
account_flags = { uid: '-u', gid: '-g', comment: '-c', home: '-d', shell: '-s', groups: '-G', expiry: '-e' }.freeze
age_flags = { password_min_age: '-m', password_max_age: '-M', password_warn_days: '-W' }.freeze

Puppet::Type.type(:user).provide(:useradd, parent: Puppet::Provider::NameService::ObjectAdd) do
  commands add: 'useradd', delete: 'userdel', modify: 'usermod', password: 'chage', chpasswd: 'chpasswd'
  has_features :allows_duplicates, :manages_homedir, :manages_passwords, :manages_password_age, :manages_expiry,
               :manages_shell, :system_users

  { uid: :uid, gid: :gid, comment: :gecos, home: :dir, shell: :shell }.each do |property, field|
    define_method(property) { getinfo&.public_send(field) || :absent }
  end
  { password_min_age: 3, password_max_age: 4, password_warn_days: 5 }.each do |property, field|
    define_method(property) { shadow_field(field)&.to_i || -1 }
  end
  [*(account_flags.keys - [:shell]), *age_flags.keys].each do |property|
    define_method("#{property}=") { |value| set(property, value) }
  end

  def shell=(path)
    check_valid_shell
    set(:shell, path)
  end

  # The tools only warn, and the user then cannot log in.
  def check_valid_shell
    path = resource.should(:shell)
    raise Puppet::Error, "the shell '#{path}' is missing or not executable" if path && !File.executable?(path)
  end

  def groups
    names = []
    Etc.group { |group| names << group.name if group.mem.include?(name) }
    names.uniq.sort.join(',')
  end

  def expiry
    days = shadow_field(7)
    days ? (Time.utc(1970) + (days.to_i * 86_400)).strftime('%F') : :absent
  end

  def password
    shadow_field(1).to_s
  end

  # Not as an argument, which any user could read.
  def password=(digest)
    raise ArgumentError, 'a password cannot hold a colon or a newline' if digest.match?(/[:\n]/)

    Tempfile.create do |file|
      file.tap { file.puts("#{name}:#{digest}") }.flush
      change([command(:chpasswd), '-e'], stdinfile: file.path, sensitive: true)
    end
  end

  define_method(:create) do
    check_valid_shell
    super()
    [:password, *age_flags.keys].each { |property| resource.property(property)&.sync }
  end

  define_method(:addcmd) do
    given = account_flags.filter_map do |property, flag|
      value = resource.should(property)
      [flag, value] unless [nil, '', :absent].include?(value)
    end
    given << ['-g', name] if !resource.should(:gid) && Puppet::Util.gid(name)
    [command(:add), *given.flatten, *('-o' if resource.allowdupe?), resource.managehome? ? '-m' : '-M',
     *('-r' if resource.system?), name]
  end

  define_method(:modifycmd) do |property, value|
    return [command(:password), age_flags[property], value, name] if age_flags.key?(property)

    more = { uid: ('-o' if resource.allowdupe?), home: ('-m' if resource.managehome?) }[property]
    [command(:modify), account_flags.fetch(property), value == :absent ? '' : value, *more, name]
  end

  def deletecmd
    [command(:delete), *('-r' if resource.managehome?), name]
  end

  private

  # Nil if it is empty.
  def shadow_field(index)
    fields = File.foreach('/etc/shadow', chomp: true).find { |line| line.start_with?("#{name}:") }&.split(':')
    fields[index] unless fields&.at(index).to_s.empty?
  end
end
