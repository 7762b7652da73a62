# frozen_string_literal: true

module Agent
  # One of the agent's own types, as a module's Ruby sees it.
  NativeType = Struct.new(:name) do
    include Gaps

    def self.exist?(name)
      self::NAMES.include?(name) || (self::CORE_NAMES.include?(name) && Agent.dialect?(:core_types_built_in))
    end

    def new(attributes)
      attributes = attributes.transform_keys(&:to_sym)
      NativeResource.new(name, attributes[:title] || attributes[:name] || attributes[:path],
                         attributes.reject { |key, _| %i[title catalog].include?(key) })
    end

    # stdlib's facts learn the default providers this way.
    def newservice(*)
      { provider: File.directory?('/run/systemd/system') ? :systemd : :debian }
    end

    def newpackage(*)
      { provider: :apt }
    end

    def find_on_host(title)
      Agent.refuse("looking for a #{name} on the host") unless name == :file

      kind = File.exist?(title) || File.symlink?(title) ? File.lstat(title).ftype.to_sym : :absent
      Hash.new { |_, key| Agent.refuse("reading the #{key} of a file on the host") }.update(ensure: kind)
    end
  end

  # Those that are Puppet's own, and so come from no module. The agent refuses the ones that it lacks.
  NativeType::NAMES = %w[exec file filebucket group notify package resources schedule service stage tidy user].freeze
  # Those that moved into modules after Puppet 5.5.
  NativeType::CORE_NAMES = %w[augeas cron host mount ssh_authorized_key sshkey].freeze

  # A resource of such a type, or a class or defined resource: its attributes as they were declared.
  class NativeResource
    include Gaps

    attr_reader :type, :title, :original_parameters
    alias to_hash original_parameters

    def initialize(type, title, attributes)
      @type = type
      @title = title
      @original_parameters = attributes
    end

    def [](name)
      return to_hash[name.to_sym] unless name.to_sym == :name || (type == :file && name.to_sym == :path)

      to_hash[:name] || (to_hash[:path] if type == :file) || title
    end

    def []=(name, value)
      Agent.refuse("changing #{ref}") if Catalog.resource(type, title).equal?(self)
      to_hash[name.to_sym] = value
    end

    def name
      self[:name]
    end

    def ref
      "#{Puppet::Resource.capitalize(type)}[#{title}]"
    end
    alias to_s ref
    alias inspect ref
  end
end
