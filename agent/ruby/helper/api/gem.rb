# frozen_string_literal: true

# Most code wants only Gem::Version, and the whole of RubyGems takes thirty times as long to load. So the rest waits
# until something names it.
module Gem
  class << self
    def const_missing(name)
      Agent::Library.load_rubygems ? const_get(name) : super
    end

    def method_missing(name, *arguments, &block)
      Agent::Library.load_rubygems ? public_send(name, *arguments, &block) : super
    end
    ruby2_keywords :method_missing

    def respond_to_missing?(name, with_private)
      Agent::Library.load_rubygems ? respond_to?(name, with_private) : super
    end
  end
end

unless Agent::Library.has_rubygems
  # By path, since to require a part by name loads the whole. An older Gem::Version uses the first without loading it.
  %w[deprecate version].each { |part| require $LOAD_PATH.resolve_feature_path("rubygems/#{part}").last }
  Agent::Library.has_gem_version = true
  Agent::Loader.files.each { |path| Agent::Library.prepare_for(path) }
end
