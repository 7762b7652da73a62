# frozen_string_literal: true

# The provider `gem`, with the methods that modules' providers call and replace.
package = Puppet::Type.type(:package)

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
    listing = execute_gem_command(options[:command] || provider_command, arguments)
    gems = listing.lines.filter_map { |line| gemsplit(line) }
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
