# frozen_string_literal: true

# The providers `dpkg` and `apt`, with the methods that modules' providers call and replace.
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
    check_hold
    dpkg('-r', name)
  end

  def purge
    check_hold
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

  # True if the package is on hold, and the resource may lift that.
  def check_hold
    return false unless properties[:mark] == :hold
    return true if overrides_hold?

    raise Puppet::Error, "'#{name}' is on hold, and the resource has no 'mark'; lift the hold"
  end

  def overrides_hold?
    resource[:mark]
  end

  def while_unheld
    unhold if check_hold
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
    aptcache(exact_names, :policy, name)[/Candidate:\s+(\S+)/, 1] or raise Puppet::Error, "apt does not know #{name}"
  end

  def install
    run_preseed
    version = resource[:ensure] if resource[:ensure].is_a?(String)
    Agent.refuse("the range of versions '#{version}'") if version&.match?(/\A[<>]/)
    options = ['-q', '-y', exact_names, '-o', "DPkg::Options::=#{conffile_option}", *('--allow-downgrades' if version)]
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

  # Without it, apt takes a name that no package has for a pattern.
  def exact_names
    '-oAPT::Cmd::Pattern-Only=true'
  end

  def overrides_hold?
    super || Array(install_options).include?('--allow-change-held-packages')
  end

  def remove(*options)
    run_preseed
    aptget('-y', '-q', exact_names, *('--allow-change-held-packages' if check_hold), :remove, *options, name)
  end
end
