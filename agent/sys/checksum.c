#include "sys/checksum.h"

#include <ctype.h>
#include <md5.h>
#include <sha1.h>
#include <sha2.h>
#include <sodium.h>

#define SHA224_DIGEST_SIZE 28
/* A "lite" checksum is of this much of the content. */
#define LITE_SIZE 512

typedef enum Algorithm { MD5, SHA1, SHA224, SHA256, SHA384, SHA512 } Algorithm;

struct ChecksumKind {
    const char *name;
    Algorithm algorithm;
    unsigned size;
    bool is_lite;
};

static const ChecksumKind kinds[] = {
    {"md5", MD5, MD5_DIGEST_LENGTH},          {"md5lite", MD5, MD5_DIGEST_LENGTH, true},
    {"sha1", SHA1, SHA1_DIGEST_LENGTH},       {"sha1lite", SHA1, SHA1_DIGEST_LENGTH, true},
    {"sha256", SHA256, SHA256_DIGEST_LENGTH}, {"sha256lite", SHA256, SHA256_DIGEST_LENGTH, true},
    {"sha224", SHA224, SHA224_DIGEST_SIZE},   {"sha384", SHA384, SHA384_DIGEST_LENGTH},
    {"sha512", SHA512, SHA512_DIGEST_LENGTH},
};

typedef struct Hashing {
    Algorithm algorithm;
    union {
        MD5_CTX md5;
        SHA1_CTX sha1;
        SHA2_CTX sha2;
    };
} Hashing;

const ChecksumKind *checksum_kind(Str name)
{
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (str_is(name, kinds[i].name))
            return &kinds[i];
    return NULL;
}

const char *checksum_kind_name(const ChecksumKind *kind)
{
    return kind->name;
}

size_t checksum_kind_digits(const ChecksumKind *kind)
{
    return 2 * (size_t)kind->size;
}

bool checksum_parse(Run *run, const ChecksumKind *kind, Str text, Checksum *ret_checksum)
{
    if (text.len != checksum_kind_digits(kind))
        return false;
    for (size_t i = 0; i < text.len; i++)
        if (!isxdigit((unsigned char)text.ptr[i]))
            return false;
    *ret_checksum = (Checksum){.kind = kind, .hex = str_c(run, str_lower(run, text))};
    return true;
}

static void start(Hashing *hashing)
{
    /* libmd lacks SHA-224, which is SHA-256 from these initial values, cut short (FIPS 180-4, 5.3.2). */
    static const uint32_t sha224_start[] = {0xc1059ed8, 0x367cd507, 0x3070dd17, 0xf70e5939,
                                            0xffc00b31, 0x68581511, 0x64f98fa7, 0xbefa4fa4};
    if (hashing->algorithm == MD5)
        MD5Init(&hashing->md5);
    else if (hashing->algorithm == SHA1)
        SHA1Init(&hashing->sha1);
    else if (hashing->algorithm == SHA384)
        SHA384Init(&hashing->sha2);
    else if (hashing->algorithm == SHA512)
        SHA512Init(&hashing->sha2);
    else
        SHA256Init(&hashing->sha2);
    if (hashing->algorithm == SHA224)
        memcpy(hashing->sha2.state.st32, sha224_start, sizeof sha224_start);
}

static int add(UNUSED Run *run, Str chunk, void *context)
{
    Hashing *hashing = context;
    const uint8_t *bytes = (const uint8_t *)chunk.ptr;
    if (hashing->algorithm == MD5)
        MD5Update(&hashing->md5, bytes, chunk.len);
    else if (hashing->algorithm == SHA1)
        SHA1Update(&hashing->sha1, bytes, chunk.len);
    else if (hashing->algorithm == SHA384)
        SHA384Update(&hashing->sha2, bytes, chunk.len);
    else if (hashing->algorithm == SHA512)
        SHA512Update(&hashing->sha2, bytes, chunk.len);
    else
        SHA256Update(&hashing->sha2, bytes, chunk.len);
    return 0;
}

static void finish(Hashing *hashing, uint8_t ret_sum[SHA512_DIGEST_LENGTH])
{
    if (hashing->algorithm == MD5)
        MD5Final(ret_sum, &hashing->md5);
    else if (hashing->algorithm == SHA1)
        SHA1Final(ret_sum, &hashing->sha1);
    else if (hashing->algorithm == SHA384)
        SHA384Final(ret_sum, &hashing->sha2);
    else if (hashing->algorithm == SHA512)
        SHA512Final(ret_sum, &hashing->sha2);
    else
        SHA256Final(ret_sum, &hashing->sha2);
}

int checksum_compute(Run *run, const ChecksumKind *kind, Content content, Checksum *ret_checksum)
{
    if (kind->is_lite) {
        Str head;
        TRY(content_head(run, content, LITE_SIZE, &head));
        content = content_of_text(head);
    }
    Hashing hashing = {.algorithm = kind->algorithm};
    uint8_t sum[SHA512_DIGEST_LENGTH];
    start(&hashing);
    TRY(content_for_each_chunk(run, content, add, &hashing));
    finish(&hashing, sum);
    size_t size = checksum_kind_digits(kind) + 1;
    *ret_checksum =
        (Checksum){.kind = kind, .hex = sodium_bin2hex(NEW_ARRAY(run, char, size), size, sum, kind->size)};
    return 0;
}

int checksum_matches(Run *run, const Checksum *checksum, Content content)
{
    Checksum found;
    TRY(checksum_compute(run, checksum->kind, content, &found));
    return strcmp(found.hex, checksum->hex) == 0;
}
