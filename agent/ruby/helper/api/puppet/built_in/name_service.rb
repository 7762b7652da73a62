# frozen_string_literal: true

module Puppet
  class Provider
    # What providers of users and groups derive from. They read the name service, and give the commands that
    # change it in `addcmd`, `modifycmd` and `deletecmd`.
    class NameService < Provider
      def self.instances
        names = []
        Etc.public_send(resource_type.name == :user ? :passwd : :group) { |entry| names << entry.name }
        names.uniq.map { |name| new(name: name, ensure: :present) }
      end

      def getinfo(afresh = false) # rubocop:disable Style/OptionalBooleanParameter
        @objectinfo = nil if afresh
        @objectinfo ||= Etc.public_send(self.class.resource_type.name == :user ? :getpwnam : :getgrnam, name)
      rescue ArgumentError
        nil
      end

      def exists?
        !getinfo(true).nil?
      end

      def create
        change(addcmd) unless exists?
      end

      def delete
        change(deletecmd) if exists?
      end

      def set(property, value)
        change(modifycmd(property, value), sensitive: property == :password)
      end

      def check_forcelocal(value)
        Agent.refuse("forcelocal with the provider #{self.class.name}") if Coercion.boolean(value)
      end

      private

      def change(command, options = {})
        execute(command, { failonfail: true, combine: true }.merge(options))
      ensure
        @objectinfo = nil
      end

      # For tools in the manner of `useradd`.
      class ObjectAdd < NameService
        def deletecmd
          [command(:delete), name]
        end
      end
    end
  end
end
