#include "base/secrets.h"
#include "base/buf.h"
#include "base/map.h"

#include <string.h>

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

bool secrets_found_in(const Run *run, Str text)
{
    if (run->secrets)
        FOR_EACH (secret, &run->secrets->known)
            if (str_contains(text, secret->key))
                return true;
    return false;
}

static void mark_occurrences(Str text, Str secret, bool *hidden)
{
    size_t marked_to = 0;
    for (size_t at = 0, found; (found = str_find(str_skip(text, at), secret)) != STR_NOT_FOUND; at++) {
        at += found;
        for (marked_to = MAX_OF(marked_to, at); marked_to < at + secret.len; marked_to++)
            hidden[marked_to] = true;
    }
}

Str secrets_mask(Run *run, Str text)
{
    if (!secrets_found_in(run, text))
        return text;

    /* Secrets may overlap, so all are found before any is replaced. */
    bool *hidden = NEW_ARRAY(run, bool, text.len);
    FOR_EACH (secret, &run->secrets->known)
        mark_occurrences(text, secret->key, hidden);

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
