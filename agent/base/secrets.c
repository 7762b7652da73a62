#include "base/secrets.h"
#include "base/buf.h"
#include "base/map.h"
#include "base/own_words.h"
#include "base/timings.h"
#include "base/utf8.h"

#include <ctype.h>
#include <string.h>

/* Quotes and backslashes that one byte of a secret may bring with it, as in a shell's 'it'\''s'. */
#define QUOTING_SIZE_MAX 8
/* JSON writes a character beyond 16 bits as two. */
#define SURROGATE_HIGH(code) (0xD7C0 + ((code) >> 10))
#define SURROGATE_LOW(code) (0xDC00 + (code) % 0x400)

typedef struct Secrets {
    Map known;
    size_t longest;
} Secrets;

static void remember(Run *run, Str secret)
{
    if (!run->secrets)
        run->secrets = NEW(run, Secrets);
    if (map_has(&run->secrets->known, secret))
        return;
    map_set(run, &run->secrets->known, str_copy(run, secret), NULL);
    run->secrets->longest = MAX_OF(run->secrets->longest, secret.len);
}

void secrets_add(Run *run, Str secret)
{
    /* Commands drop the white space around what they print. */
    secret = str_trim(secret);
    if (secret.len == 0)
        return;
    timings_note_secret(secret);
    remember(run, secret);
    for (Str line; str_next_line(&secret, &line);)
        if (str_trim(line).len >= SECRET_DATA_SIZE_MIN)
            remember(run, str_trim(line));
}

void secrets_inherit(Run *run, const Run *other)
{
    if (other->secrets)
        FOR_EACH (secret, &other->secrets->known)
            remember(run, secret->key);
}

StrList secrets_list(Run *run)
{
    StrList list = {0};
    if (run->secrets)
        FOR_EACH (secret, &run->secrets->known)
            vec_push(run, &list, secret->key);
    return list;
}

/* No way of quoting or escaping changes such a byte. */
static bool is_plain(char byte)
{
    return isalnum((unsigned char)byte);
}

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
    if (text.len && text.ptr[0] == '\\' && byte != '\\' && !is_plain(byte)) {
        uint32_t character;
        *ret_covered = utf8_decode(secret, &character);
        size_t size = escape_size(text, character);
        if (size)
            return size;
    }
    *ret_covered = 1;
    Str three = str_slice(text, 0, 3);
    int64_t code;
    if (!is_plain(byte) && three.len == 3 && three.ptr[0] == '%' && !str_starts_with(secret, three) &&
        str_to_int(str_skip(three, 1), 16, &code) && code == (unsigned char)byte)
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
        bool unquoted = i == 0 || (is_plain(secret.ptr[i - 1]) && is_plain(secret.ptr[i]));
        quoting = unquoted ? 0 : quoting + QUOTING_SIZE_MAX;
        for (; (size = spelling_size(str_skip(text, at), str_skip(secret, i), &covered)) == 0; at++)
            if (quoting-- == 0 || at == text.len || !text.ptr[at] || !strchr("\\'\"", text.ptr[at]))
                return 0;
    }
    return at;
}

/* Moves *at to the next place where the secret stands, and gives its size there. Or 0. */
static size_t find_next(Str text, Str secret, size_t *at)
{
    Str plain_start = {secret.ptr, 0};
    while (plain_start.len < secret.len && is_plain(secret.ptr[plain_start.len]))
        plain_start.len++;
    for (; *at < text.len; ++*at) {
        char first = text.ptr[*at];
        if (plain_start.len) {
            size_t offset = str_find(str_skip(text, *at), plain_start);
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

bool secrets_found_in(const Run *run, Str text)
{
    if (run->secrets)
        FOR_EACH (secret, &run->secrets->known)
            if (find_next(text, secret->key, &(size_t){0}))
                return true;
    return false;
}

static void mark_occurrences(Run *run, Str text, Str secret, bool *hidden)
{
    size_t at = 0, marked_to = 0;
    if (!find_next(text, secret, &at))
        return;
    OwnUses uses = own_words_find(run, secret);
    for (size_t size; (size = find_next(text, secret, &at)); at++)
        if (size != secret.len || !own_words_cover(&uses, text, at, size))
            for (marked_to = MAX_OF(marked_to, at); marked_to < at + size; marked_to++)
                hidden[marked_to] = true;
}

Str secrets_mask(Run *run, Str text)
{
    if (!secrets_found_in(run, text))
        return text;

    /* Secrets may overlap, so all are found before any is replaced. Text may be masked twice. */
    bool *hidden = NEW_ARRAY(run, bool, text.len);
    mark_occurrences(run, text, STR(SECRET_MASK), hidden);
    FOR_EACH (secret, &run->secrets->known)
        mark_occurrences(run, text, secret->key, hidden);

    Buf out = {.run = run};
    for (size_t i = 0; i < text.len; i++) {
        if (!hidden[i])
            buf_add_char(&out, text.ptr[i]);
        else if (i == 0 || !hidden[i - 1])
            buf_add_text(&out, SECRET_MASK);
    }
    return buf_str(&out);
}

size_t secrets_longest(const Run *run)
{
    return run->secrets ? run->secrets->longest : 0;
}
