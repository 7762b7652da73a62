# frozen_string_literal: true

# Puppet appends each file that it autoloads to $LOADED_FEATURES. After every such change Ruby 3.1 resolves the path
# of each file that it has ever loaded, which is nearly half of a short run. rb_provide() appends without that.
# Only RubyGems loads this file, so the agent's Ruby helper never does.
$LOADED_FEATURES.define_singleton_method(:<<) do |feature|
  return super(feature) unless feature.ascii_only?

  require 'fiddle'
  # Ruby keeps the pointer, so this is never freed.
  text = Fiddle::Pointer.malloc(feature.bytesize + 1)
  text[0, text.size] = "#{feature}\0"
  Fiddle::Function.new(Fiddle::Handle::DEFAULT['rb_provide'], [Fiddle::TYPE_VOIDP], Fiddle::TYPE_VOID, need_gvl: true)
                  .call(text)
  self
end
