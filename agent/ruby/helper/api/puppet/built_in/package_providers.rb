# frozen_string_literal: true

# The providers of packages that modules derive theirs from, with the methods that those call and replace.
package = Puppet::Type.type(:package)

package.provide(:dpkg, parent: Puppet::Provider::Package) do
  has_features :holdable, :virtual_packages
  commands dpkg: '/usr/bin/dpkg', dpkg_deb: '/usr/bin/dpkg-deb', dpkgquery: '/usr/bin/dpkg-query'

  def self.defaultto_allow_virtual
    false
  end

  def self.list(*names)
    format = '${Status}\t${Package}\t${Version}\t${Provides}\n'
    output = execute([command(:dpkgquery), '-W', '--showformat', format, '--', *names], failonfail: false)
    raise Puppet::Error, "dpkg-query returned #{output.exitstatus}" unless [0, 1].include?(output.exitstatus)

    output.lines(chomp: true).map { |line| describe(*line.split("\t", -1)) }
  end

  def self.describe(state, package, version, provided)
    desired, error, status = state.split
    is_whole = %w[installed triggers-awaited triggers-pending].include?(status)
    lacking = status == 'not-installed' ? :purged : :absent
    { name: package, ensure: is_whole ? version : lacking, mark: desired == 'hold' ? :hold : :none, provider: name,
      desired: desired, error: error, status: status, provides: provided.split(',').map { |one| one.split.first } }
  end

  def self.instances
    list.map { |properties| new(properties) }
  end

  def query
    found = self.class.list(name).first
    if resource[:allow_virtual] && !found&.fetch(:ensure).is_a?(String)
      found = self.class.list.find { |one| one[:ensure].is_a?(String) && one[:provides].include?(name) } || found
    end
    found || { name: name, ensure: :purged, status: 'missing', error: 'ok' }
  end

  def latest
    dpkg_deb('--field', source_file, 'Version').strip
  end

  def install
    while_unheld { dpkg(conffile_option, '-i', source_file) }
  end

  def update
    install
  end

  def uninstall
    dpkg('-r', name)
  end

  def purge
    dpkg('--purge', name)
  end

  { hold: 'hold', unhold: 'install' }.each do |method, selection|
    define_method(method) do
      Tempfile.create do |file|
        file.tap { file.puts("#{name} #{selection}") }.flush
        execute([command(:dpkg), '--set-selections'], failonfail: true, combine: true, stdinfile: file.path)
      end
    end
  end

  private

  def source_file
    resource[:source] or raise Puppet::Error, 'dpkg needs a source'
  end

  def conffile_option
    resource[:configfiles] == :keep ? '--force-confold' : '--force-confnew'
  end

  def while_unheld
    unhold if properties[:mark] == :hold
    yield
  ensure
    hold if resource[:mark] == :hold
  end
end

package.provide(:apt, parent: :dpkg, source: :dpkg) do
  has_features :versionable, :install_options, :virtual_packages
  defaultfor 'os.family' => :debian
  commands aptcache: '/usr/bin/apt-cache', aptmark: '/usr/bin/apt-mark', preseed: '/usr/bin/debconf-set-selections'
  has_command(:aptget, '/usr/bin/apt-get') do
    environment 'DEBIAN_FRONTEND' => 'noninteractive', 'APT_LISTBUGS_FRONTEND' => 'none',
                'APT_LISTCHANGES_FRONTEND' => 'none'
  end

  def latest
    aptcache(:policy, name)[/Candidate:\s+(\S+)/, 1] or raise Puppet::Error, "apt does not know #{name}"
  end

  def install
    run_preseed
    version = resource[:ensure] if resource[:ensure].is_a?(String)
    Agent.refuse("the range of versions '#{version}'") if version&.match?(/\A[<>]/)
    options = ['-q', '-y', '-o', "DPkg::Options::=#{conffile_option}", *('--allow-downgrades' if version)]
    while_unheld { aptget(*options, *install_options, :install, resource[:source] || [name, *version].join('=')) }
  end

  def uninstall
    remove
  end

  def purge
    remove('--purge')
    super
  end

  def run_preseed
    preseed(resource[:responsefile]) if resource[:responsefile] && File.exist?(resource[:responsefile])
  end

  def install_options
    join_options(resource[:install_options])
  end

  private

  def remove(*options)
    run_preseed
    aptget('-y', '-q', *('--allow-change-held-packages' if properties[:mark] == :hold), :remove, *options, name)
  end
end

package.provide(:gem, parent: Puppet::Provider::Package::Targetable) do
  has_features :versionable, :version_ranges, :install_options, :uninstall_options, :targetable
  optional_commands gemcmd: 'gem'

  # However far it is derived, it is no default unless it says so.
  def self.specificity
    default? ? super : 1
  end

  def self.provider_command
    command(:gemcmd)
  end

  def self.execute_gem_command(command, arguments, environment = {})
    validate_command(command)
    execute([command, arguments], failonfail: true, combine: true,
                                  custom_environment: { 'HOME' => ENV.fetch('HOME', nil) }.merge(environment))
  end

  # The options are command, local, source, and justme for one gem alone.
  def self.gemlist(options)
    only = options[:justme]
    arguments = ['list', options[:local] ? '--local' : '--remote']
    arguments.push('--source', options[:source]) if options[:source]
    arguments.push("\\A#{only}\\z") if only
    gems = execute_gem_command(options[:command] || provider_command, arguments).lines.filter_map { |line| gemsplit(line) }
    only ? gems.first : gems
  end

  # Takes a line such as "json (2.7.1 ruby java, default: 2.6.3)".
  def self.gemsplit(line)
    gem, versions = line.match(/\A(\S+)\s+\((.+)\)/)&.captures
    gem && { name: gem, provider: name, ensure: versions.split(',').map { |one| one.sub('default:', '').split.first } }
  end

  def self.instances(command = nil)
    command ||= provider_command
    command ? gemlist(command: command, local: true).map { |gem| new(gem.merge(command: command)) } : []
  end

  def query
    self.class.gemlist(command: resource_or_provider_command, justme: name, local: true)
  end

  def latest
    found = self.class.gemlist(command: resource_or_provider_command, justme: name, source: resource[:source])
    found ? found[:ensure].first : raise(Puppet::Error, "no source has the gem #{name}")
  end

  def insync?(current)
    wanted = Gem::Requirement.new(requirements)
    Array(current).grep(String).any? { |version| wanted.satisfied_by?(Gem::Version.new(version)) }
  rescue ArgumentError
    false
  end

  def install(with_version = true) # rubocop:disable Style/OptionalBooleanParameter
    version = ['-v', requirements.join(', ')] if with_version && resource[:ensure].is_a?(String)
    change_gems('install', *install_options, *version, '--no-document', *origin)
  end

  def update
    install(false)
  end

  def uninstall
    change_gems('uninstall', '--executables', '--all', name, *uninstall_options)
  end

  %i[install_options uninstall_options].each { |method| define_method(method) { join_options(resource[method]) } }

  private

  def requirements
    resource[:ensure].to_s.split(/\s*,\s*|(?<=\w)\s+(?=[<>=!~])/)
  end

  def origin
    case (source = resource[:source])
    when nil then [name]
    when /\Afile:/i then [URI(source).path]
    when /\Apuppet:/ then raise Puppet::Error, 'a gem cannot come from a puppet: URL'
    when /\A\w+:/ then ['--source', source, name]
    else [source]
    end
  end

  # Some of its failures have the exit status 0.
  def change_gems(*arguments)
    output = self.class.execute_gem_command(resource_or_provider_command, arguments)
    raise Puppet::Error, "gem #{arguments.first} failed: #{output.chomp}" if output.include?('ERROR')
  end
end

{ pip: 'pip', pip3: 'pip3' }.each do |provider, program|
  package.provide(provider, parent: provider == :pip ? Puppet::Provider::Package::Targetable : :pip) do
    has_features :installable, :uninstallable, :upgradeable, :versionable, :install_options, :targetable
    define_singleton_method(:cmd) { [program] }
  end
end

package.provider(:pip).class_eval do
  def self.specificity
    default? ? super : 1
  end

  def self.provider_command
    Array(cmd).filter_map { |program| which(program) }.first
  end

  def self.instances(command = nil)
    command ||= provider_command
    return [] unless command

    execute([command, 'freeze', '--all'], failonfail: true).lines(chomp: true).filter_map do |line|
      parse(line)&.then { |found| new(found.merge(command: command)) }
    end
  end

  def self.parse(line)
    package, version = line.match(/\A([^=]+)===?([^=]+)\z/)&.captures
    package && { name: package, ensure: version, provider: name }
  end

  def query
    same = ->(text) { text.downcase.tr('_.', '-') }
    self.class.instances(pip_command).find { |one| same.call(one.name) == same.call(name) }&.properties
  end

  def latest
    execute([pip_command, 'index', 'versions', name, *install_options], failonfail: true)[/\((\S+)\)/, 1]
  end

  def install
    wanted = resource[:ensure]
    Agent.refuse("the range of versions '#{wanted}'") if wanted.match?(/\A[<>]/)
    version = wanted if wanted.is_a?(String)
    source = resource[:source]
    subject = source ? "#{[source, *version].join('@')}#egg=#{name}" : [name, *version].join('==')
    execute([pip_command, 'install', '-q', *install_options, *('--upgrade' if wanted == :latest), subject])
  end

  def update
    install
  end

  def uninstall
    execute([pip_command, 'uninstall', '-y', '-q', name])
  end

  def install_options
    join_options(resource[:install_options])
  end

  private

  def pip_command
    resource_or_provider_command.tap { |command| self.class.validate_command(command) }
  end
end
