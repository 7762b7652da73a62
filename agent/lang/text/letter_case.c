#include "lang/text/letter_case.h"

#include "base/utf8.h"
#include "lang/cache.h"

#include <ctype.h>
#include <wctype.h>

typedef enum LetterCase { CASE_LOWER, CASE_UPPER, CASE_TITLE } LetterCase;

/* The letters of living Latin alphabets that become two, which the C library cannot express. */
static const struct {
    uint32_t code;
    const char *mapped[3];
} expansions[] = {
    {0x00DF, {"\u00DF", "SS", "Ss"}}, {0x0130, {"i\u0307", "\u0130", "\u0130"}},
    {0xFB00, {"\uFB00", "FF", "Ff"}}, {0xFB01, {"\uFB01", "FI", "Fi"}},
    {0xFB02, {"\uFB02", "FL", "Fl"}},
};

static void free_locale(void *locale)
{
    freelocale(locale);
}

static void add_wide(Buf *out, uint32_t code, LetterCase wanted)
{
    for (size_t i = 0; i < COUNT_OF(expansions); i++) {
        if (expansions[i].code == code) {
            buf_add_text(out, expansions[i].mapped[wanted]);
            return;
        }
    }
    LangCache *cache = lang_cache(out->run);
    if (!cache->unicode) {
        cache->unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
        if (cache->unicode)
            run_defer(out->run, free_locale, cache->unicode);
    }
    if (cache->unicode)
        code = wanted == CASE_LOWER ? towlower_l(code, cache->unicode) : towupper_l(code, cache->unicode);
    utf8_encode(out, code);
}

static Str map_case(Run *run, Str text, LetterCase first, LetterCase rest)
{
    Buf out = {.run = run};
    for (LetterCase wanted = first; text.len; wanted = rest) {
        uint32_t code;
        size_t size = utf8_decode(text, &code);
        unsigned char byte = (unsigned char)text.ptr[0];
        if (size == 1)
            buf_add_char(&out, (char)(wanted == CASE_LOWER ? tolower(byte) : toupper(byte)));
        else
            add_wide(&out, code, wanted);
        text = str_skip(text, size);
    }
    return buf_str(&out);
}

Str text_upcase(Run *run, Str text)
{
    return map_case(run, text, CASE_UPPER, CASE_UPPER);
}

Str text_downcase(Run *run, Str text)
{
    return map_case(run, text, CASE_LOWER, CASE_LOWER);
}

Str text_capitalize(Run *run, Str text)
{
    return map_case(run, text, CASE_TITLE, CASE_LOWER);
}

Str text_capitalize_parts(Run *run, Str text, Str separator, Str joiner)
{
    StrList parts = str_split(run, text, separator);
    while (parts.count && parts.items[parts.count - 1].len == 0)
        parts.count--;
    FOR_EACH (part, &parts)
        *part = text_capitalize(run, *part);
    return str_join(run, &parts, joiner);
}
