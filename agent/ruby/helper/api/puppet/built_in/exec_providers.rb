# frozen_string_literal: true

module Puppet
  class Provider
    # What providers of `exec` derive from. They add `checkexe`, and wrap the command in `run`.
    class Exec < Provider
      NOT_FOUND = 127

      # A command may print any secret that it was given.
      def self.shown_output(resource, text)
        resource.parameters.values.any?(&:sensitive) ? '[output redacted]' : text.to_s.scrub
      end

      def environment
        variables = Array(resource[:environment]).flatten.to_h { |setting| setting.split('=', 2) }
        resource[:path] ? { 'PATH' => resource[:path].join(':') }.merge(variables) : variables
      end

      # Gives the output, and what has the exit status.
      def run(command, _is_check = false) # rubocop:disable Style/OptionalBooleanParameter
        checkexe(command)
        options = { failonfail: false, combine: true, override_locale: false, custom_environment: environment,
                    cwd: resource[:cwd], uid: resource[:user], gid: resource[:group],
                    sensitive: resource.parameter(:command).sensitive }
        output = Timeout.timeout(resource[:timeout]) { execute(command, options) }
        return [output, output] unless output.exitstatus == NOT_FOUND

        raise ArgumentError, "a command was not found (status #{NOT_FOUND}): #{Exec.shown_output(resource, output)}"
      end

      def extractexe(command)
        command.is_a?(Array) ? command.first : command[/\A(?:"\K[^"]+(?=")|'\K[^']+(?=')|[^ ]*)/]
      end

      def validatecmd(command)
        program = extractexe(command)
        raise Error, "'#{program}' needs a folder, or a `path`" unless resource[:path] || absolute_path?(program)
      end
    end
  end
end

exec = Puppet::Type.type(:exec)

exec.provide(:posix, parent: Puppet::Provider::Exec) do
  has_feature :umask
  defaultfor kernel: :linux

  def checkexe(command)
    program = extractexe(command)
    raise ArgumentError, "cannot find '#{program}'" unless Agent::Commands.which(program, Array(resource[:path]))
  end

  def run(*)
    resource[:umask] ? withumask(resource[:umask]) { super } : super
  end
end

exec.provide(:shell, parent: exec.provider_hash[:posix]) do
  def run(command, *rest)
    super(['/bin/sh', '-c', command], *rest)
  end

  def validatecmd(_command)
    true
  end
end
