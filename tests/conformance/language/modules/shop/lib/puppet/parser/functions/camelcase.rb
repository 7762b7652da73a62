# frozen_string_literal: true

Puppet::Parser::Functions.newfunction(:camelcase, type: :rvalue) { |arguments| "the module's #{arguments.first}" }
