# frozen_string_literal: true

module Puppet
  Etc = ::Etc

  module Util
    # Users and groups, by name or number.
    module POSIX
      extend Agent::Gaps

      LOCALE_ENV_VARS = %w[LANG LC_ALL LC_MESSAGES LANGUAGE LC_COLLATE LC_CTYPE LC_MONETARY LC_NUMERIC LC_TIME].freeze
      USER_ENV_VARS = %w[HOME USER LOGNAME].freeze
      DATABASES = { gr: :gid, group: :gid, pw: :uid, user: :uid, passwd: :uid }.freeze
      LOOKUPS = { gid: %i[getgrgid getgrnam], uid: %i[getpwuid getpwnam] }.freeze

      # The groups that list the user as a member.
      def self.groups_of(user)
        Etc.to_enum(:group).select { |group| group.mem.include?(user) }.map(&:name).uniq
      end

      def idfield(database)
        DATABASES.fetch(database.to_sym) { raise ArgumentError, "#{database} holds neither users nor groups" }
      end

      def methodbyid(database)
        LOOKUPS[idfield(database)].first
      end

      def methodbyname(database)
        LOOKUPS[idfield(database)].last
      end

      def get_posix_field(database, field, id)
        raise DevError, 'a name or number is needed' unless id

        lookup = id.is_a?(Integer) ? methodbyid(database) : methodbyname(database)
        begin
          Etc.public_send(lookup, id)[field]
        rescue ArgumentError, NameError, RangeError
          nil
        end
      end
      alias search_posix_field get_posix_field

      def uid(user)
        get_posix_field(:passwd, :uid, Integer(user, exception: false) || user)
      end

      def gid(group)
        get_posix_field(:group, :gid, Integer(group, exception: false) || group)
      end
    end

    # Acting as another user for a while.
    module SUIDManager
      extend Agent::Gaps

      class << self
        %i[uid gid euid egid groups].each { |name| define_method(name) { Process.public_send(name) } }

        def root?
          Process.uid.zero?
        end

        # The user and group that `asuser` has taken on, for what the agent does on the helper's behalf.
        def acting
          @acting || []
        end

        def asuser(user = nil, group = nil, &block)
          return yield unless root? && (user || group)

          uid = user && convert_xid(:uid, user)
          as(uid, group ? convert_xid(:gid, group) : Etc.getpwuid(uid).gid, &block)
        end

        def convert_xid(kind, id)
          return id if id.is_a?(Integer)

          Util.public_send(kind, id) or raise Error, "there is no #{kind == :uid ? 'user' : 'group'} '#{id}'"
        end

        private

        def as(uid, gid)
          before = [euid, egid, groups]
          outer = @acting
          @acting = [uid, gid]
          become(uid || euid, gid, uid ? groups_with(Etc.getpwuid(uid)) : groups)
          yield
        ensure
          @acting = outer
          become(*before)
        end

        def groups_with(user)
          [user.gid] | POSIX.groups_of(user.name).map { |name| Util.gid(name) }
        end

        # Only root may set the groups.
        def become(uid, gid, groups)
          Process.euid = 0
          Process.groups = groups
          Process.egid = gid
          Process.euid = uid
        end
      end

      private

      def asuser(*arguments, &block)
        SUIDManager.asuser(*arguments, &block)
      end
    end
  end
end
