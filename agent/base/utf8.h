/* Characters within byte strings. A byte that is not valid UTF-8 counts as one character. */
#pragma once

#include "base/buf.h"

#define UTF8_INVALID UINT32_MAX

/* The size of the first character of a string that is not empty. An invalid byte gives UTF8_INVALID. */
size_t utf8_decode(Str s, uint32_t *ret_code);
void utf8_encode(Buf *buf, uint32_t code);
bool utf8_is_valid(Str s);
size_t utf8_length(Str s);
/* The offset of character number `index`, or s.len past the end. */
size_t utf8_offset(Str s, size_t index);
Str utf8_skip_bom(Str s);
/* Valid UTF-8, with U+FFFD for each invalid byte. */
Str utf8_repair(Run *run, Str s);
