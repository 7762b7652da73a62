# frozen_string_literal: true

require_relative '../ini_editors'

module Puppet
  module Util
    # Puppet's own reader of INI files, with which providers look up a service's settings.
    module IniConfig
      extend Agent::Gaps

      # The sections of the files that were read, each a hash that cannot be changed.
      class File
        include Agent::Gaps

        def initialize
          @sections = {}
        end

        def read(path)
          file = IniFile.new(path, '=')
          (file.section_names - ['']).each { |name| @sections[name] = file.get_settings(name).freeze }
        end

        def [](name)
          @sections[name]
        end
        alias get_section []

        def include?(name)
          @sections.key?(name)
        end
      end
    end
  end
end
