# frozen_string_literal: true

Puppet::Parser::Functions.newfunction(:shop_inspect, type: :rvalue) { |arguments| "given #{arguments.inspect}" }
