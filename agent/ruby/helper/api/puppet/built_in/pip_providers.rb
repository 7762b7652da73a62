# frozen_string_literal: true

# The providers `pip` and `pip3`, with the methods that modules' providers call and replace.
package = Puppet::Type.type(:package)

package.provide(:pip, parent: Puppet::Provider::Package::Targetable) do
  has_features :versionable, :install_options, :targetable

  def self.cmd
    ['pip']
  end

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

package.provide(:pip3, parent: :pip) do
  has_features :versionable, :install_options, :targetable

  def self.cmd
    ['pip3']
  end
end
