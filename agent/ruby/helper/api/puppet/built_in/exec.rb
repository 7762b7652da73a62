# frozen_string_literal: true

Puppet::Type::BuiltIn.define(:exec) do
  @isomorphic = false
  feature :umask, ''

  newparam(:command, namevar: true)
  own_providers 'exec_providers'

  newproperty(:returns, array_matching: :all) do
    munge { |status| String(status) }
    defaultto '0'

    def retrieve
      resource.check_all_attributes ? :notrun : should
    end

    def sync
      resource.run_to_success(resource[:command])
    end

    def change_to_s(*)
      'executed successfully'
    end
  end

  plain_parameters :group, :onlyif, :refresh, :unless, :user
  newparam(:cwd, parent: Puppet::Parameter::Path)
  newparam(:creates, parent: Puppet::Parameter::Path) { accept_arrays }
  newparam(:path) { munge { |folders| [folders].flatten.flat_map { |folder| folder.split(':') } } }
  newparam(:refreshonly) { newvalues :true, :false }
  newparam(:environment) do
    validate { |list| raise ArgumentError, 'each must be NAME=value' unless [list].flatten.all?(/\w=/) }
  end
  newparam(:umask) do
    newvalues(/\A0?[0-7]{1,4}\z/)
    munge { |digits| digits.to_s.to_i(8) }
  end
  newparam(:logoutput) do
    newvalues :true, :false, :on_failure
    defaultto :on_failure
  end
  { timeout: 300, try_sleep: 0 }.each do |name, seconds|
    newparam(name) do
      munge { |value| [Float(Array(value).first), 0.0].max }
      defaultto seconds
    end
  end
  newparam(:tries) do
    newvalues(/\A[1-9]\d*\z/)
    munge { |count| Integer(count) }
    defaultto 1
  end

  validate do
    [self[:command], self[:refresh], *self[:onlyif], *self[:unless]].compact.each { |one| provider&.validatecmd(one) }
  end

  def self.instances
    []
  end

  # Whether the command is to run.
  def check_all_attributes(refreshing = false) # rubocop:disable Style/OptionalBooleanParameter
    succeeds = ->(check) { provider.run(check, true).last.exitstatus&.zero? }
    (refreshing || self[:refreshonly] != :true) && Array(self[:creates]).none? { |path| File.exist?(path) } &&
      Array(self[:unless]).none?(&succeeds) && Array(self[:onlyif]).all?(&succeeds)
  end

  def refresh
    run_to_success(self[:refresh] || self[:command]) if check_all_attributes(true)
  end

  attr_reader :output

  def run_to_success(command)
    status = nil
    succeeded = self[:tries].times.any? do |try|
      sleep(self[:try_sleep]) if try.positive?
      @output, status = provider.run(command)
      self[:returns].include?(status.exitstatus.to_s)
    end
    log_output if self[:logoutput] == :true || (self[:logoutput] == :on_failure && !succeeded)
    return if succeeded

    shown = parameter(:command).sensitive ? '[command redacted]' : "'#{command}'"
    raise Puppet::Error, "#{shown} returned #{status.exitstatus} instead of one of [#{self[:returns].join(',')}]"
  end

  private

  def log_output
    Puppet::Provider::Exec.shown_output(self, output).each_line(chomp: true) { |line| log(line) }
  end

  # A secret in one of the commands hides them all.
  def set_sensitive_parameters(names)
    commands = %i[command onlyif unless]
    super(names.intersection(commands).any? ? names | commands : names)
  end
end
