/* Base64. Unless a style says otherwise, it is as the agent's own formats have it: padded, and with no white
 * space. */
#pragma once

#include "base/run.h"

typedef enum Base64Style {
    BASE64_STRICT,
    BASE64_URL_SAFE, /* With '-' and '_' for '+' and '/'. */
    BASE64_LINES,    /* As Ruby breaks it: 60 characters and a line break. */
} Base64Style;

Str base64_text(Run *run, Str bytes, Base64Style style);
const char *base64_encode(Run *run, const unsigned char *bytes, size_t size);
/* False unless the text is the encoding of at least one byte. */
bool base64_decode(Run *run, Str text, Str *ret_bytes);
/* False unless the text is the one encoding of exactly `size` bytes. */
bool base64_decode_exactly(Str text, unsigned char *ret_bytes, size_t size);
