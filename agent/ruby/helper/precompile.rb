# frozen_string_literal: true

# ruby --disable-all precompile.rb FILE
#
# Writes the file that agent/precompiled.rb reads, for this Ruby and for the helper in this folder.
require_relative 'agent/precompiled'

%w[
  English base64 date digest digest/sha2 erb fiddle fileutils ipaddr json open3 pathname resolv securerandom set
  shellwords tempfile time timeout uri yaml rubygems
].each do |feature|
  require feature
rescue LoadError
  next
end
# RubyGems loads these only when they are named.
%i[Dependency PathSupport Requirement Version].each { |name| Gem.const_get(name) } if defined?(Gem)

own = Dir.glob('{agent,api}/**/*.rb', base: __dir__).map { |path| "#{__dir__}/#{path}" }
paths = $LOADED_FEATURES.grep(%r{\A/.*\.rb\z}) | own
body = ''.b
entries = paths.to_h do |path|
  source = File.binread(path)
  both = source + RubyVM::InstructionSequence.compile_file(path).to_binary
  entry = [body.size, source.size, both.size, both.sum(Agent::Precompiled::SUM_BITS)]
  body << both
  [path, entry]
end
index = Marshal.dump([Agent::Precompiled::INTERPRETER, entries])

target = ARGV.fetch(0)
draft = "#{target}.#{Process.pid}"
begin
  File.open(draft, File::WRONLY | File::CREAT | File::EXCL, 0o644, binmode: true) do |file|
    file.write([index.size, index.sum(Agent::Precompiled::SUM_BITS)].pack(Agent::Precompiled::HEADER), index, body)
    file.chmod(0o644)
  end
  File.rename(draft, target)
ensure
  FileUtils.rm_f(draft)
end
