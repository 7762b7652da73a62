#include "base/utf8.h"

#define CODE_MAX 0x10FFFF
#define REPLACEMENT_CHARACTER 0xFFFD

/* The least code that needs one, two, three and four bytes. */
static const uint32_t least_code[] = {0, 0x80, 0x800, 0x10000};

size_t utf8_decode(Str s, uint32_t *ret_code)
{
    unsigned char lead = (unsigned char)s.ptr[0];
    *ret_code = lead < 0x80 ? lead : UTF8_INVALID;
    if (lead < 0xC0 || lead >= 0xF8)
        return 1;
    size_t size = lead >= 0xF0 ? 4 : lead >= 0xE0 ? 3 : 2;
    if (s.len < size)
        return 1;
    uint32_t code = lead & (0x7FU >> size);
    for (size_t i = 1; i < size; i++) {
        if ((s.ptr[i] & 0xC0) != 0x80)
            return 1;
        code = code << 6 | (s.ptr[i] & 0x3F);
    }
    if (code < least_code[size - 1] || code > CODE_MAX || (code >= 0xD800 && code <= 0xDFFF))
        return 1;
    *ret_code = code;
    return size;
}

void utf8_encode(Buf *buf, uint32_t code)
{
    static const unsigned char lead[] = {0, 0xC0, 0xE0, 0xF0};
    if (code > CODE_MAX)
        code = REPLACEMENT_CHARACTER;
    size_t trailing = 3;
    while (code < least_code[trailing])
        trailing--;
    buf_add_char(buf, (char)(lead[trailing] | code >> 6 * trailing));
    while (trailing--)
        buf_add_char(buf, (char)(0x80 | (code >> 6 * trailing & 0x3F)));
}

bool utf8_is_valid(Str s)
{
    uint32_t code = 0;
    for (size_t at = 0; at < s.len && code != UTF8_INVALID;)
        at += (unsigned char)s.ptr[at] < 0x80 ? 1 : utf8_decode(str_skip(s, at), &code);
    return code != UTF8_INVALID;
}

size_t utf8_length(Str s)
{
    size_t count = 0;
    for (uint32_t code; s.len; count++)
        s = str_skip(s, utf8_decode(s, &code));
    return count;
}

size_t utf8_offset(Str s, size_t index)
{
    size_t at = 0;
    for (uint32_t code; index && at < s.len; index--)
        at += utf8_decode(str_skip(s, at), &code);
    return at;
}

Str utf8_skip_bom(Str s)
{
    const Str mark = STR("\xEF\xBB\xBF");
    return str_starts_with(s, mark) ? str_skip(s, mark.len) : s;
}

Str utf8_repair(Run *run, Str s)
{
    if (utf8_is_valid(s))
        return s;
    Buf out = {.run = run};
    for (uint32_t code; s.len; utf8_encode(&out, code))
        s = str_skip(s, utf8_decode(s, &code));
    return buf_str(&out);
}
