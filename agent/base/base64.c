#include "base/base64.h"

#include <ctype.h>
#include <sodium.h>

const char *base64_encode(Run *run, const unsigned char *bytes, size_t size)
{
    size_t text_size = sodium_base64_encoded_len(size, sodium_base64_VARIANT_ORIGINAL);
    return sodium_bin2base64(NEW_ARRAY(run, char, text_size), text_size, bytes, size,
                             sodium_base64_VARIANT_ORIGINAL);
}

bool base64_decode(Run *run, Str text, Str *ret_bytes)
{
    char *bytes = NEW_ARRAY(run, char, text.len + 1);
    size_t size;
    if (!text.len || sodium_base642bin((unsigned char *)bytes, text.len, text.ptr, text.len, NULL, &size,
                                       NULL, sodium_base64_VARIANT_ORIGINAL) != 0)
        return false;
    *ret_bytes = (Str){bytes, size};
    return true;
}

bool base64_decode_exactly(Str text, unsigned char *ret_bytes, size_t size)
{
    /* libsodium 1.0.18 reads bytes above ASCII as '/', which would give one signature many spellings. */
    for (size_t i = 0; i < text.len; i++)
        if (!isascii(text.ptr[i]))
            return false;
    size_t decoded;
    return text.len &&
           sodium_base642bin(ret_bytes, size, text.ptr, text.len, NULL, &decoded, NULL,
                             sodium_base64_VARIANT_ORIGINAL) == 0 &&
           decoded == size;
}
