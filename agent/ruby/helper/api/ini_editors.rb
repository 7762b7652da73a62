# frozen_string_literal: true

module Agent
  # An INI file that the agent reads and edits. Edits wait here until `save`.
  class IniEditor
    include Gaps
    extend Gaps

    attr_reader :path

    # `syntax` is as in the agent's types/module/ini_services.c.
    def initialize(path, syntax)
      @path = path.to_s
      @syntax = syntax
      @edits = []
    end

    def section_names
      ask('ini_sections')
    end

    def section?(section)
      ask('ini_has_section', section.to_s, '')
    end

    def get_settings(section)
      ask('ini_settings', section).group_by(&:first).transform_values { |pairs| one_value(pairs.map(&:last)) }
    end

    def get_value(section, key)
      one_value(values(section, key)) if key
    end

    def remove_setting(section, key, values = nil)
      edit('remove', section, key, values && Array(values)) if key
    end

    def save
      ask('ini_save')
      @edits.clear
    end

    # What tells the agent which setting the step holds, for `agent drift`.
    def claim(section, key)
      [@path, @syntax, [], section, key] if @syntax
    end

    private

    def ask(service, *arguments)
      Agent.call(service, @path, @syntax, @edits, *arguments)
    end

    # `exists?` and the getter ask the same. As in the agent, an answer holds for one plan, until a command runs.
    def values(section, key)
      return ask('ini_get', section.to_s, key.to_s) unless Step.planning

      question = [Step.planning, Commands.started, @edits.size, section.to_s.dup, key.to_s.dup]
      @answer = ask('ini_get', *question.last(2)) unless question == @question
      @question = question
      @answer.map(&:dup)
    end

    def edit(action, section, key, values)
      @edits << [action, section.to_s, key.to_s, values&.map(&:to_s)]
    end
  end
end

module Puppet
  module Util
    # Takes the place of the inifile module's editor.
    class IniFile < Agent::IniEditor
      # A module that builds on the editor's inner parts needs the module's own, which then takes the place of this.
      def self.const_missing(name)
        own = name == :Section && Agent::Loader.find('puppet/util/ini_file.rb') or return super
        load own
        const_get(name)
      end

      # The options are the section's prefix and suffix, and the character and width of the indent.
      def initialize(path, separator = ' = ', *options)
        prefix, suffix, indent, width = options
        super(path, [false, separator, prefix || '[', suffix || ']', indent || ' ', width&.to_i])
      end

      # A separator may come before the value. It is the one that the editor was made with.
      def set_value(section, key = nil, *rest)
        return edit('add_section', section, '', []) unless key

        lists? ? edit('set_list', section, key, Array(rest.last)) : edit('set', section, key, [rest.last])
      end

      private

      def one_value(values)
        lists? && values.any? ? values : values.last
      end

      # In the releases whose ini_setting takes a list, the editor gives and takes one for every key.
      def lists?
        return false unless Agent::Types.file_of('ini_setting')

        Agent::Types.find('ini_setting').attrclass(:value).array_matching == :all
      end
    end

    # Takes the place of openstacklib's editor, for which a repeated key is a list.
    class OpenStackConfig < Agent::IniEditor
      def initialize(path)
        super(path, [true, '=', '[', ']', ' ', nil])
      end

      def set_value(section, key, value)
        edit(value.is_a?(Array) || values(section, key).size > 1 ? 'set_list' : 'set', section, key, [value].flatten)
      end

      private

      def one_value(values)
        values.size > 1 ? values : values.first
      end
    end
  end
end
