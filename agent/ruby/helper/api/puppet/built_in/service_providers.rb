# frozen_string_literal: true

# The providers of services that modules derive theirs from, with the methods that those call and replace.
# For each action a provider has a method such as `startcmd`, and the resource's own command wins over that.
service = Puppet::Type.type(:service)
under_systemd = File.directory?('/run/systemd/system')

service.provide(:service) do
  def self.instances
    []
  end

  def restartcmd; end

  def restart
    return ucommand(:restart) if resource[:restart] || restartcmd

    stop
    start
  end

  # rubocop:disable Style/OptionalBooleanParameter
  def service_execute(action, command, must_succeed = true, squelch = false, combine = true)
    execute(command, failonfail: must_succeed, override_locale: false, squelch: squelch, combine: combine)
  rescue Puppet::ExecutionFailure => e
    raise Puppet::Error, "cannot #{action} it: #{e.message}", e.backtrace
  end

  def service_command(action, must_succeed = true)
    service_execute(action, [resource[action] || send("#{action}cmd")].flatten, must_succeed)
  end
  # rubocop:enable Style/OptionalBooleanParameter

  # After these, modules read `$?`.
  alias_method :texecute, :service_execute
  alias_method :ucommand, :service_command
end

service.provide(:base, parent: :service) do
  commands kill: 'kill'

  def statuscmd; end

  def stopcmd; end

  def startcmd
    resource[:binary] or raise Puppet::Error, 'a service needs a start command or a binary'
  end

  def status
    runs = resource[:status] || statuscmd ? service_command(:status, false).exitstatus&.zero? : getpid
    runs ? :running : :stopped
  end

  def start
    service_command(:start)
  end

  def stop
    resource[:stop] || stopcmd ? service_command(:stop) : getpid&.then { |pid| kill(pid) }
  end

  private

  def getpid
    execute(%w[ps -ef]).scrub.lines.grep(Regexp.new(resource[:pattern])).first&.split&.at(1)
  end
end

service.provide(:init, parent: :base) do
  def self.defpath
    '/etc/init.d'
  end

  def self.instances
    get_services(defpath)
  end

  def self.get_services(folders, excluded = [])
    scripts = Array(folders).flat_map { |folder| Dir.glob('*', base: folder).map { |name| [folder, name] } }
    scripts.filter_map do |folder, name|
      script = File.join(folder, name)
      new(name: name, path: folder) if File.file?(script) && File.executable?(script) && !excluded.include?(name)
    end
  end

  def paths
    resource[:path].select { |folder| File.directory?(folder) }
  end

  def search(name)
    scripts = [name, "#{name}.sh"].product(paths).map { |file, folder| File.join(folder, file) }
    scripts.find { |one| File.exist?(one) } or raise Puppet::Error, "there is no init script for '#{name}'"
  end

  def initscript
    @initscript ||= search(resource[:name])
  end

  %i[start stop].each { |action| define_method("#{action}cmd") { [initscript, action] } }
  %i[restart status].each do |action|
    define_method("#{action}cmd") { [initscript, action] if resource["has#{action}"] == :true }
  end
end

service.provide(:debian, parent: :init) do
  commands update_rc: '/usr/sbin/update-rc.d', invoke_rc: '/usr/sbin/invoke-rc.d', service: '/usr/sbin/service'
  confine false: under_systemd

  def enabled?
    Dir.glob('rc[2-5].d/S[0-9][0-9]*', base: '/etc').any? { |link| File.basename(link)[3..] == name } ? :true : :false
  end

  def enable
    update_rc('-f', name, 'remove')
    update_rc(name, 'defaults')
  end

  def disable
    update_rc(name, 'disable')
  end

  def statuscmd
    [command(:service), name, 'status'] if resource[:hasstatus] == :true
  end
end

service.provide(:systemd, parent: :base) do
  commands systemctl: 'systemctl'
  confine true: under_systemd
  defaultfor kernel: :linux

  def self.instances
    units = systemctl('list-unit-files', '--type', 'service', '--full', '--all', '--no-pager', '--no-legend')
    units.lines.map { |line| new(name: line.split.first) }
  end

  { start: 'start', stop: 'stop', restart: 'restart', status: 'is-active' }.each do |action, verb|
    define_method("#{action}cmd") { [command(:systemctl), verb, '--', resource[:name]] }
  end

  def start
    daemon_reload?
    unmask unless resource[:start]
    super
  end

  def restart
    daemon_reload?
    super
  end

  def daemon_reload?
    systemctl('daemon-reload') if ask('show', '--property=NeedDaemonReload').strip.end_with?('=yes')
  end

  def exist?
    ask('cat').exitstatus.zero?
  end

  def enabled?
    state = ask('is-enabled')
    return :mask if state.strip == 'masked' && resource[:enable] == :mask

    state.exitstatus.zero? && state.strip != 'indirect' ? :true : :false
  end

  # Some units cannot be enabled or disabled.
  def enabled_insync?(current)
    fixed = resource[:enable] == :mask ? %w[indirect] : %w[indirect static]
    current == resource[:enable] || fixed.include?(ask('is-enabled').strip)
  end

  def systemctl_change_enable(action)
    systemctl(action, '--', resource[:name])
  end

  %i[disable unmask].each { |action| define_method(action) { systemctl_change_enable(action) } }

  def enable
    unmask
    systemctl_change_enable(:enable)
  end

  def mask
    disable if exist?
    systemctl_change_enable(:mask)
  end

  private

  def ask(*question)
    execute([command(:systemctl), *question, '--', resource[:name]], failonfail: false)
  end
end
