#include "sys/content.h"

#include "base/buf.h"
#include "base/io.h"

#include <errno.h>
#include <sodium.h>
#include <string.h>
#include <unistd.h>

#define CHUNK_SIZE (32 * KIB)

/* Goes through content a piece at a time, so that a large file takes no more memory than a small one. */
typedef struct Reader {
    Content content;
    size_t offset;
    char buffer[CHUNK_SIZE];
} Reader;

static void reader_start(Reader *reader, Content content)
{
    reader->content = content;
    reader->offset = content.start;
}

/* Only the last chunk is short, and there is always such a one. */
static int reader_next(Run *run, Reader *reader, Str *ret_chunk)
{
    Str chunk = {reader->buffer, 0};
    if (!reader->content.in_file)
        chunk = str_slice(reader->content.text, reader->offset, reader->offset + CHUNK_SIZE);
    size_t wanted = reader->content.in_file ? MIN_OF(CHUNK_SIZE, reader->content.end - reader->offset) : 0;
    while (chunk.len < wanted) {
        ssize_t count = pread(reader->content.fd, reader->buffer + chunk.len, wanted - chunk.len,
                              (off_t)(reader->offset + chunk.len));
        if (count == 0)
            break;
        if (count < 0 && errno != EINTR)
            return error_errno(run, errno, "cannot read");
        if (count > 0)
            chunk.len += (size_t)count;
    }
    reader->offset += chunk.len;
    *ret_chunk = chunk;
    return 0;
}

int content_for_each_chunk(Run *run, Content content, int (*take)(Run *, Str, void *), void *context)
{
    Reader reader;
    reader_start(&reader, content);
    Str chunk;
    do {
        TRY(reader_next(run, &reader, &chunk));
        int result = chunk.len > 0 ? take(run, chunk, context) : 0;
        if (result != 0)
            return result;
    } while (chunk.len == CHUNK_SIZE);
    return 0;
}

typedef struct Copy {
    crypto_generichash_state hash;
    int fd; /* Or -1. */
} Copy;

static int copy_chunk(Run *run, Str chunk, void *context)
{
    Copy *copy = context;
    crypto_generichash_update(&copy->hash, (const unsigned char *)chunk.ptr, chunk.len);
    return copy->fd < 0 ? 0 : io_write_all(run, copy->fd, chunk);
}

int content_copy(Run *run, Content content, int fd, Digest *ret_digest)
{
    Copy copy = {.fd = fd};
    crypto_generichash_init(&copy.hash, NULL, 0, sizeof(Digest));
    TRY(content_for_each_chunk(run, content, copy_chunk, &copy));
    if (ret_digest)
        crypto_generichash_final(&copy.hash, ret_digest->bytes, sizeof ret_digest->bytes);
    return 0;
}

int content_digest(Run *run, Content content, Digest *ret_digest)
{
    return content_copy(run, content, -1, ret_digest);
}

Digest digest_of_text(Str text)
{
    Digest digest;
    crypto_generichash(digest.bytes, sizeof digest.bytes, (const unsigned char *)text.ptr, text.len, NULL, 0);
    return digest;
}

const char *digest_text(Run *run, const Digest *digest)
{
    size_t size = 2 * sizeof digest->bytes + 1;
    return sodium_bin2hex(NEW_ARRAY(run, char, size), size, digest->bytes, sizeof digest->bytes);
}

static int checksum_chunk(UNUSED Run *run, Str chunk, void *state)
{
    return crypto_hash_sha256_update(state, (const unsigned char *)chunk.ptr, chunk.len);
}

int content_checksum(Run *run, Content content, const char **ret_checksum)
{
    crypto_hash_sha256_state state;
    unsigned char sum[crypto_hash_sha256_BYTES];
    char hex[2 * sizeof sum + 1];
    crypto_hash_sha256_init(&state);
    TRY(content_for_each_chunk(run, content, checksum_chunk, &state));
    crypto_hash_sha256_final(&state, sum);
    *ret_checksum = text_format(run, "{sha256}%s", sodium_bin2hex(hex, sizeof hex, sum, sizeof sum));
    return 0;
}

int content_equal(Run *run, Content a, Content b)
{
    Reader left, right;
    reader_start(&left, a);
    reader_start(&right, b);
    Str left_chunk, right_chunk;
    do {
        TRY(reader_next(run, &left, &left_chunk));
        TRY(reader_next(run, &right, &right_chunk));
        if (!str_equal(left_chunk, right_chunk))
            return 0;
    } while (left_chunk.len == CHUNK_SIZE);
    return 1;
}

typedef struct Head {
    Buf text;
    size_t size_max;
} Head;

static int keep_chunk(UNUSED Run *run, Str chunk, void *context)
{
    Head *head = context;
    buf_add(&head->text, str_slice(chunk, 0, head->size_max - head->text.len));
    return head->text.len == head->size_max;
}

int content_head(Run *run, Content content, size_t size_max, Str *ret_text)
{
    if (!content.in_file) {
        *ret_text = str_slice(content.text, 0, size_max);
        return 0;
    }
    Head head = {.text = {.run = run}, .size_max = size_max};
    TRY(content_for_each_chunk(run, content, keep_chunk, &head));
    *ret_text = buf_str(&head.text);
    return 0;
}

Str digest_bytes(const Digest *digest)
{
    return (Str){(const char *)digest->bytes, sizeof digest->bytes};
}

bool digest_equal(const Digest *a, const Digest *b)
{
    return memcmp(a->bytes, b->bytes, sizeof a->bytes) == 0;
}
