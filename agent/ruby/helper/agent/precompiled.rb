# frozen_string_literal: true

module Agent
  # The helper's files and the commonly used parts of Ruby's library, compiled when the agent was built or
  # installed. To load one takes a quarter of the time that parsing it does. No run writes here, and nothing of
  # a module or a host is kept.
  #
  # The file has the size and checksum of an index, the index, and then each source followed by its compiled form.
  # That form is used only by the Ruby that made it, for a file of the same path and the same bytes, and if its
  # checksum holds: Ruby trusts it blindly. In any other case the source is parsed as usual.
  module Precompiled
    HEADER = 'Q<Q<'
    HEADER_SIZE = 16
    INDEX_SIZE_MAX = 1 << 20
    SUM_BITS = 62
    INTERPRETER = "#{RUBY_DESCRIPTION} #{RUBY_REVISION}"
    # Taken before Inputs wraps it.
    READ = File.method(:binread)

    class << self
      def use(path)
        @file = File.open(path, 'rb')
        size, sum = @file.pread(HEADER_SIZE, 0).unpack(HEADER)
        index = @file.pread(size, HEADER_SIZE) if sum && size <= INDEX_SIZE_MAX
        return @file.close unless index && index.sum(SUM_BITS) == sum

        interpreter, @entries = Marshal.load(index) # rubocop:disable Security/MarshalLoad
        return @file.close unless interpreter == INTERPRETER

        @start = HEADER_SIZE + size
        RubyVM::InstructionSequence.define_singleton_method(:load_iseq) { |source| Precompiled.find(source) }
      rescue StandardError
        nil
      end

      def find(path)
        offset, source_size, size, sum = @entries[path]
        return unless offset

        both = @file.pread(size, @start + offset)
        return unless both.sum(SUM_BITS) == sum && both.byteslice(0, source_size) == READ.call(path)

        RubyVM::InstructionSequence.load_from_binary(both.byteslice(source_size..))
      rescue StandardError
        nil
      end
    end
  end
end
