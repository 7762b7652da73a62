# frozen_string_literal: true

# The parts of RubyGems that compare versions. The whole of it takes longer to load than most runs last.
module Gem
  extend Agent::Gaps
end

require 'rubygems/version'
require 'rubygems/requirement'
