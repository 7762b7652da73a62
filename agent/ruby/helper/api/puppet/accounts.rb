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
          before = [euid, egid]
          outer_groups = groups
          account = uid && Etc.getpwuid(uid)
          become(uid || euid, gid) { Process.initgroups(account.name, account.gid) if account }
          yield
        ensure
          become(*before) { Process.groups = outer_groups }
        end

        # The block sets the other groups, which only root may.
        def become(uid, gid)
          Process.euid = 0
          yield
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
