# frozen_string_literal: true

# Writes down which of the names the Ruby that runs it has. See reader.rb for their form.
Puppet::Functions.create_function(:'census::probe') do
  def probe(folder)
    files, others = JSON.parse(File.read("#{folder}/names.json")).partition { |name| name.start_with?('require ') }
    File.write("#{folder}/provided.json", JSON.generate((files + others).select { |name| provided?(name) }))
  end

  def provided?(name)
    path, key = name.split
    path == 'require' ? require(key) : follow(*path.split('.'), key&.to_sym)
    true
  rescue Exception # rubocop:disable Lint/RescueException
    Agent.refusal = nil if defined?(Agent)
    false
  end

  def follow(root, *calls, key)
    owner = root == 'scope' ? closure_scope : root.split('::').reduce(Object) { |outer, name| constant(outer, name) }
    return if calls.empty?

    owner = calls[0...-1].reduce(owner) { |outer, call| outer.public_send(call) }
    return owner.public_send(calls.last, key) if key

    raise NoMethodError unless calls.last.start_with?('function_') || owner.respond_to?(calls.last, true)
  end

  def constant(outer, name)
    found = outer.const_get(name)
    outer != Object && Object.const_defined?(name) && found.equal?(Object.const_get(name)) ? raise(NameError) : found
  end
end
