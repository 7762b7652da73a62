#include "wire/parcel.h"
#include "wire/field.h"

#include <assert.h>
#include <endian.h>
#include <sodium.h>

static Str bytes_of(const ChunkHash *hash)
{
    return (Str){(const char *)hash->bytes, sizeof hash->bytes};
}

static ChunkHash hash_record(Str next, Str content)
{
    ChunkHash hash;
    crypto_generichash_state state;
    crypto_generichash_init(&state, NULL, 0, sizeof hash.bytes);
    crypto_generichash_update(&state, (const unsigned char *)next.ptr, next.len);
    crypto_generichash_update(&state, (const unsigned char *)content.ptr, content.len);
    crypto_generichash_final(&state, hash.bytes, sizeof hash.bytes);
    return hash;
}

static Str content_of(const Chunks *chunks, size_t index)
{
    return str_slice(chunks->bytes, index * PARCEL_CHUNK_SIZE, (index + 1) * PARCEL_CHUNK_SIZE);
}

bool parcel_is_valid(Parcel parcel)
{
    size_t digits = 2 * sizeof(ChunkHash);
    return parcel.size > 0 && strlen(parcel.hash) == digits &&
           strspn(parcel.hash, "0123456789abcdef") == digits;
}

Chunks parcel_cut(Run *run, Str bytes, uint32_t edition)
{
    assert(bytes.len > 0);
    Chunks chunks = {.bytes = bytes, .count = (bytes.len + PARCEL_CHUNK_SIZE - 1) / PARCEL_CHUNK_SIZE};
    chunks.hashes = NEW_ARRAY(run, ChunkHash, chunks.count + 1);
    memcpy(chunks.hashes[chunks.count].bytes, &(uint32_t){htole32(edition)}, sizeof edition);
    for (size_t i = chunks.count; i-- > 0;)
        chunks.hashes[i] = hash_record(bytes_of(&chunks.hashes[i + 1]), content_of(&chunks, i));
    chunks.parcel = (Parcel){.hash = wire_hex(run, bytes_of(chunks.hashes)), .size = (int64_t)bytes.len};
    return chunks;
}

Str parcel_record(Run *run, const Chunks *chunks, size_t index)
{
    assert(index < chunks->count);
    return str_concat(run, bytes_of(&chunks->hashes[index + 1]), content_of(chunks, index));
}

ChunkReader parcel_reader(Parcel parcel)
{
    assert(parcel_is_valid(parcel));
    ChunkReader reader = {.missing = parcel.size};
    sodium_hex2bin(reader.next.bytes, sizeof reader.next.bytes, parcel.hash, strlen(parcel.hash), NULL, NULL,
                   NULL);
    return reader;
}

bool parcel_take(ChunkReader *reader, Str record, Str *ret_content)
{
    Str next = str_slice(record, 0, PARCEL_HASH_SIZE), content = str_skip(record, PARCEL_HASH_SIZE);
    if (!content.len || (int64_t)content.len > reader->missing)
        return false;
    ChunkHash hash = hash_record(next, content);
    if (!str_equal(bytes_of(&hash), bytes_of(&reader->next)))
        return false;
    memcpy(reader->next.bytes, next.ptr, next.len);
    reader->taken++;
    reader->missing -= (int64_t)content.len;
    *ret_content = content;
    return true;
}
