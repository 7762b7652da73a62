#include "base/base64.h"
#include "base/buf.h"

#include <ctype.h>
#include <sodium.h>

#define LINE_SIZE 60

Str base64_text(Run *run, Str bytes, Base64Style style)
{
    int variant = style == BASE64_URL_SAFE ? sodium_base64_VARIANT_URLSAFE : sodium_base64_VARIANT_ORIGINAL;
    size_t size = sodium_base64_encoded_len(bytes.len, variant);
    Str text = {sodium_bin2base64(NEW_ARRAY(run, char, size), size,
                                  (const unsigned char *)(bytes.len ? bytes.ptr : ""), bytes.len, variant),
                size - 1};
    if (style != BASE64_LINES)
        return text;
    Buf lines = {.run = run};
    for (; text.len; text = str_skip(text, LINE_SIZE))
        buf_printf(&lines, "%.*s\n", STR_ARG(str_slice(text, 0, LINE_SIZE)));
    return buf_str(&lines);
}

const char *base64_encode(Run *run, const unsigned char *bytes, size_t size)
{
    return base64_text(run, (Str){(const char *)bytes, size}, BASE64_STRICT).ptr;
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
