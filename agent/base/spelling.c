#include "base/spelling.h"
#include "base/utf8.h"

#include <string.h>

/* JSON writes a character beyond 16 bits as two. */
#define SURROGATE_HIGH(code) (0xD7C0 + ((code) >> 10))
#define SURROGATE_LOW(code) (0xDC00 + (code) % 0x400)

static bool take_code(Str *text, const char *mark, size_t digits, uint32_t code)
{
    int64_t number;
    Str rest = str_skip(*text, strlen(mark));
    if (!str_starts_with(*text, str_from(mark)) || rest.len < digits ||
        !str_to_int(str_slice(rest, 0, digits), 16, &number) || number != code)
        return false;
    *text = str_skip(rest, digits);
    return true;
}

/* The size of a JSON or YAML escape for this character at the start of `text`. Or 0. */
static size_t escape_size(Str text, uint32_t code)
{
    Str rest = text;
    bool found = take_code(&rest, "\\x", 2, code) || take_code(&rest, "\\u", 4, code) ||
                 take_code(&rest, "\\U", 8, code) ||
                 (code > UINT16_MAX && take_code(&rest, "\\u", 4, SURROGATE_HIGH(code)) &&
                  take_code(&rest, "\\u", 4, SURROGATE_LOW(code)));
    return found ? text.len - rest.len : 0;
}

/* How many bytes at the start of `text` stand for the first *ret_covered of `secret`: the byte itself, "%27",
 * "\t" or "\u00e9". Or 0. */
static size_t spelling_size(Str text, Str secret, size_t *ret_covered)
{
    char byte = secret.ptr[0];
    if (text.len && text.ptr[0] == '\\' && byte != '\\' && !spelling_is_plain(byte)) {
        uint32_t character;
        *ret_covered = utf8_decode(secret, &character);
        size_t size = escape_size(text, character);
        if (size)
            return size;
    }
    *ret_covered = 1;
    Str three = str_slice(text, 0, 3);
    int64_t code;
    if (!spelling_is_plain(byte) && three.len == 3 && three.ptr[0] == '%' &&
        !str_starts_with(secret, three) && str_to_int(str_skip(three, 1), 16, &code) &&
        code == (unsigned char)byte)
        return three.len;
    const char *escape = byte == '\n' ? "\\n" : byte == '\r' ? "\\r" : byte == '\t' ? "\\t" : NULL;
    if (escape && str_starts_with(text, str_from(escape)))
        return 2;
    return text.len && text.ptr[0] == byte;
}

/* The size of the secret at the start of `text`, as it is or as a shell, JSON, YAML, Ruby or a URL quotes it.
 * Or 0. */
static size_t match_size(Str text, Str secret)
{
    size_t at = 0, quoting = 0, size, covered;
    for (size_t i = 0; i < secret.len; i += covered, at += size) {
        bool unquoted = i == 0 || (spelling_is_plain(secret.ptr[i - 1]) && spelling_is_plain(secret.ptr[i]));
        quoting = unquoted ? 0 : quoting + QUOTING_SIZE_MAX;
        for (; (size = spelling_size(str_skip(text, at), str_skip(secret, i), &covered)) == 0; at++)
            if (quoting-- == 0 || at == text.len || !text.ptr[at] || !strchr("\\'\"", text.ptr[at]))
                return 0;
    }
    return at;
}

size_t spelling_find(Str text, Str secret, size_t *at, size_t end)
{
    Str plain_start = {secret.ptr, 0};
    while (plain_start.len < secret.len && spelling_is_plain(secret.ptr[plain_start.len]))
        plain_start.len++;
    for (; *at < end; ++*at) {
        char first = text.ptr[*at];
        if (plain_start.len) {
            size_t offset = str_find(str_slice(text, *at, end - 1 + plain_start.len), plain_start);
            if (offset == STR_NOT_FOUND)
                return 0;
            *at += offset;
        } else if (first != secret.ptr[0] && first != '%' && first != '\\') {
            continue;
        }
        size_t size = match_size(str_skip(text, *at), secret);
        if (size)
            return size;
    }
    return 0;
}
