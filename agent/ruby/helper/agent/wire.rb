# frozen_string_literal: true

module Agent
  # Values as bytes. The format is described in the agent's ruby/codec.h.
  module Wire
    INTEGERS = (-(2**63)..((2**63) - 1)).freeze
    CONSTANT_TAGS = { nil => 'u', undef: 'U', default: 'd', true => 't', false => 'f' }.freeze

    # Builds one message.
    class Writer
      attr_reader :bytes

      def initialize
        @bytes = ''.b
      end

      def write(value)
        case value
        when String then text(value.encoding == Encoding::BINARY ? 'B' : 's', value)
        when Array then items('a', value.size, value)
        when nil, true, false, :undef, :default then @bytes << CONSTANT_TAGS[value]
        when Symbol then write(value.to_s)
        when Integer then integer('i', value)
        when Float then ['r', value].pack('aE', buffer: @bytes)
        when Hash then items('h', value.size, value.flatten)
        else write_rich(value)
        end
      end

      def text(tag, text)
        [tag, text.bytesize, text].pack('aL<a*', buffer: @bytes)
      end

      def integer(tag, number)
        raise RangeError, "the integer #{number} does not fit in 64 bits" unless INTEGERS.cover?(number)

        [tag, number].pack('aq<', buffer: @bytes)
      end

      def tagged(tag, *values)
        @bytes << tag
        values.each { |value| write(value) }
      end

      private

      def items(tag, count, values)
        [tag, count].pack('aL<', buffer: @bytes)
        values.each { |value| write(value) }
      end

      def write_rich(value)
        return text('x', value.source) if value.is_a?(Regexp)
        return value.write_to_agent(self) if value.respond_to?(:write_to_agent)
        return text('l', value.to_s) if value.is_a?(URI::Generic)

        Agent.refuse("passing a #{value.class} to a manifest")
      end
    end

    # Takes one message apart.
    class Reader
      def initialize(bytes)
        @bytes = bytes
        @offset = 0
      end

      # The commonest tags are matched as numbers, which makes no string.
      def read
        case (tag = @bytes.getbyte((@offset += 1) - 1))
        when 0x73 then text                      # s
        when 0x61 then Array.new(count) { read } # a
        when 0x75 then nil                       # u
        when 0x68 then entries                   # h
        else read_plain(tag.chr)
        end
      end

      private

      def read_plain(tag)
        case tag
        when 'i' then integer
        when 't', 'f' then tag == 't'
        when 'U' then :undef
        when 'd' then :default
        when 'r' then take(8).unpack1('E')
        when 'F' then entries.extend(Facts::Incomplete)
        else read_rich(tag)
        end
      end

      def read_rich(tag)
        case tag
        when 'R' then Puppet::Resource::Reference.new(read, read)
        when 'A' then Puppet::Resource.new(read, read)
        when 'D', 'E' then Puppet::Pops::Types::PuppetObject.new(tag, read)
        when 'L' then LookupContext.of(read)
        when 'S' then Puppet::Pops::Types::PSensitiveType::Sensitive.new(read)
        when 'T' then Puppet::Pops::Types::PAnyType.new(integer)
        else read_rich_scalar(tag)
        end
      end

      def read_rich_scalar(tag)
        case tag
        when 'x' then Regexp.new(text)
        when 'b' then Puppet::Pops::Types::PBinaryType::Binary.new(text)
        when 'v' then SemanticPuppet::Version.from_agent(text)
        when 'w' then SemanticPuppet::VersionRange.from_agent(text)
        when 'l' then uri
        when 'm' then Puppet::Pops::Time::Timestamp.new(integer)
        when 'n' then Puppet::Pops::Time::Timespan.new(integer)
        end
      end

      def entries
        hash = {}
        count.times { hash[read] = read }
        hash
      end

      def uri
        require 'uri'
        URI.parse(text)
      end

      def take(size)
        @offset += size
        @bytes.byteslice(@offset - size, size)
      end

      def count
        at = (@offset += 4) - 4
        @bytes.getbyte(at) | (@bytes.getbyte(at + 1) << 8) | (@bytes.getbyte(at + 2) << 16) |
          (@bytes.getbyte(at + 3) << 24)
      end

      def integer
        take(8).unpack1('q<')
      end

      def text
        take(count).force_encoding(Encoding::UTF_8)
      end
    end

    def self.encode(value)
      writer = Writer.new
      writer.write(value)
      writer.bytes
    end

    def self.decode(bytes)
      Reader.new(bytes).read
    end
  end
end
