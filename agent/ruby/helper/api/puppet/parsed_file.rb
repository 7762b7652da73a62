# frozen_string_literal: true

module Puppet
  module Util
    # A whole file, which the agent reads and writes.
    class FileType
      include Agent::Gaps
      extend Agent::Gaps

      class FileReadError < Puppet::Error; end

      # A module's own way to read and write, such as through `crontab`.
      module Custom
        def read
          super.to_s.gsub(/^# HEADER.*\n/, '')
        end
      end

      class << self
        def newfiletype(kind, &block)
          (@filetypes ||= {})[kind.to_sym] = Class.new(self, &block).prepend(Custom)
        end

        def filetype(kind)
          @filetypes&.[](kind.to_sym) || (kind.to_sym == :flat ? FileType : Agent.refuse("the file type '#{kind}'"))
        end
      end

      attr_accessor :path

      def initialize(path, mode = nil)
        @path = path
        @mode = mode
      end

      # A missing file is empty.
      def read
        return File.exist?(path) ? File.read(path) : +'' if as_another_user?

        Agent.call('read_file', path) || +''
      end

      # Puppet's new file is a copy of a private temporary one.
      def write(text)
        return File.write(path, text, perm: @mode || 0o600) if as_another_user?

        Agent.call('write_file', path, text, @mode || 0o600)
      end

      # The run's journal keeps what a write replaces.
      def backup; end

      def remove
        File.delete(path) if File.exist?(path)
      end

      private

      # The agent would do it as root, and so follow a link that the user has put there.
      def as_another_user?
        Agent::Commands.assumed_identity.any?
      end
    end
  end

  class Provider
    # The parent of providers that keep a resource as one line of a file.
    class ParsedFile < Provider
      # One kind of line: text, or a record with fields.
      class LineKind
        HOOKS = %i[post_parse pre_gen to_line].freeze

        attr_accessor :absent, :joiner, :separator, :rollup, :rts, :match
        attr_reader :name, :fields, :optional

        def initialize(name, options, &block)
          @name = name.to_sym
          @fields = options[:fields]&.map(&:to_sym)
          @optional = options.fetch(:optional, []).map(&:to_sym)
          { absent: '', joiner: ' ', separator: /\s+/, rollup: true, rts: nil, match: nil }
            .each { |option, default| send("#{option}=", options.fetch(option, default)) }
          options.slice(*HOOKS).each { |hook, code| define_singleton_method(hook, &code) }
          return unless block

          hook = options[:block_eval] || :process
          hook == :instance ? instance_eval(&block) : define_singleton_method(hook, &block)
        end

        def text?
          fields.nil?
        end

        # The line's record, or nil if it is of another kind.
        def parse(line)
          record = fields_of(line) or return
          record[:record_type] = name
          post_parse(record) if respond_to?(:post_parse)
          record
        end

        def generate(record)
          record = record.dup.tap { |copy| pre_gen(copy) } if respond_to?(:pre_gen)
          return record[:line] if text?
          return to_line(record) if respond_to?(:to_line)

          trailing = rts == true ? /\s+$/ : rts
          trailing ? join(record).sub(trailing, '') : join(record)
        end

        def join(record)
          fields.filter_map do |field|
            next record[field].to_s unless [nil, :absent, [:absent]].include?(record[field])

            optional.include?(field) ? absent : raise(ArgumentError, "the field '#{field}' is required")
          end.join(joiner)
        end

        private

        def fields_of(line)
          return line.match?(match) && { line: line } if text?
          return process(line.dup) if respond_to?(:process)

          values = match ? match.match(line)&.captures : split(line)
          values && fields.zip(values).to_h { |field, value| [field, value == absent ? :absent : value] }
        end

        def split(line)
          values = line.split(separator == ' ' ? / / : separator)
          values << values.slice!((fields.size - 1)..).join(joiner) if rollup && values.size > fields.size
          values.fill(absent, values.size...fields.size)
        end
      end

      # Reading and writing the lines of one text.
      module Lines
        attr_writer :line_separator, :trailing_separator

        def record_line(name, options, &block)
          line_kinds[name.to_sym] = LineKind.new(name, options, &block)
        end
        alias text_line record_line

        def record_type(name)
          line_kinds[name.to_sym]
        end

        def fields(name)
          record_type(name)&.fields
        end

        def valid_attr?(name, attribute)
          attribute.to_sym == :ensure || fields(name)&.include?(attribute.to_sym)
        end

        def skip_record?(record)
          record_type(record[:record_type]).text?
        end

        def line_separator
          @line_separator || "\n"
        end

        # A line that is not UTF-8 stays bytes, which patterns can search.
        def lines(text)
          text.b.split(line_separator).map { |line| line.force_encoding('UTF-8').valid_encoding? ? line : line.b }
        end

        def parse(text)
          lines(text).map { |line| parse_line(line) or raise Error, "cannot parse the line #{line.inspect}" }
        end

        def parse_line(line)
          line_kinds.each_value.lazy.filter_map { |kind| kind.parse(line) }.first
        end

        def to_line(record)
          record_type(record[:record_type]).generate(record)
        end

        # Unlike Puppet, this adds no header of its own.
        def header
          ''
        end

        def to_file(records)
          body = records.map { |record| to_line(record).b }.join(line_separator)
          (header.b + body + (@trailing_separator == false ? '' : line_separator)).force_encoding('UTF-8')
        end

        private

        def line_kinds
          @line_kinds ||= {}
        end
      end

      extend Lines

      class << self
        attr_accessor :default_target, :raise_prefetch_errors

        def configure(options)
          super
          mk_resource_methods
        end

        def initvars
          @records = []
          @targets = []
          @modified = []
        end

        def filetype
          @filetype || Util::FileType
        end

        def filetype=(kind)
          @filetype = kind.is_a?(Class) ? kind : Util::FileType.filetype(kind)
        end

        def default_mode; end

        def target_object(target)
          @targets |= [target]
          filetype.new(target, *default_mode)
        end

        def targets(resources = nil)
          named = resources&.values&.map { |resource| resource.should(:target) }
          [default_target, *@targets, *named].compact.uniq - ['']
        end

        def retrieve(target)
          text = target_object(target).read
          parse(header.empty? ? text : text.b.gsub(/^# HEADER.*\n/, '').force_encoding('UTF-8'))
        end

        def prefetch_target(target)
          records = retrieve(target).each { |record| record.update(on_disk: true, target: target, ensure: :present) }
          respond_to?(:prefetch_hook) ? prefetch_hook(records) : records
        end

        def instances
          targets.flat_map { |target| prefetch_target(target) }.filter_map { |one| new(one) unless skip_record?(one) }
        end

        def prefetch(resources = {})
          @records = targets(resources).flat_map { |target| prefetch_target(target) }
          unmatched = resources.dup
          @records.reject { |record| skip_record?(record) }.each do |record|
            resource = resource_for_record(record, resources) || match_by_content(record, unmatched)
            resource&.provider = new(record)
          end
        end

        def resource_for_record(record, resources)
          resources[record[:name]]
        end

        def record?(name)
          @records.find { |record| record[:name] == name }
        end

        def target_records(target)
          @records.select { |record| record[:target] == target }
        end

        def modified(target)
          @modified |= [target]
        end

        def flush(record)
          unless record[:on_disk]
            @records << record.update(on_disk: true)
            modified(record[:target] || default_target)
          end
          flush_target(@modified.shift) until @modified.empty?
        end

        def backup_target(target)
          target_object(target).backup
        end

        def flush_target(target)
          target_object(target).write(to_file(target_records(target).reject { |one| one[:ensure] == :absent }))
        end

        # A property that is no field of the line is taken to be as it should.
        def mk_resource_methods
          (resource_type.validproperties + resource_type.parameters).each do |attribute|
            define_method(attribute) do
              @property_hash[attribute] ||
                (self.class.valid_attr?(self.class.name, attribute) ? :absent : resource&.should(attribute))
            end
            define_method("#{attribute}=") { |value| change(attribute => value) }
          end
        end

        private

        def match_by_content(record, unmatched)
          resource = match(record, unmatched) if respond_to?(:match)
          return unless resource

          unmatched.delete(resource.title)
          record[:name] = resource[:name]
          resource
        end
      end

      attr_accessor :property_hash

      def initialize(origin)
        super
        return unless @property_hash.empty?

        @property_hash = self.class.record?(resource[:name]) || { record_type: self.class.name, ensure: :absent }
      end

      def record_type
        @property_hash[:record_type]
      end

      def exists?
        ![nil, :absent].include?(@property_hash[:ensure])
      end

      def create
        change(resource.properties.to_h { |property| [property.name, property.should] }.compact)
      end

      def destroy
        self.ensure = :absent
      end

      def flush
        @property_hash[:target] ||= resource.should(:target) || self.class.default_target
        resource.class.key_attributes.each { |key| @property_hash[key] ||= resource[key] }
        self.class.flush(@property_hash)
      end

      private

      # A record that moves changes both files.
      def change(values)
        [@property_hash[:target], resource&.should(:target)].grep(String).each { |one| self.class.modified(one) }
        @property_hash.update(values)
      end
    end
  end
end
