/* Masking by anchors gives what a search for each secret in the whole text gives. */
#include "base/buf.h"
#include "base/own_words.h"
#include "base/secrets.h"
#include "base/spelling.h"
#include "unit.h"

#include <stdlib.h>

static size_t roll(size_t sides)
{
    static unsigned short seed[3] = {1, 2, 3};
    return (size_t)nrand48(seed) % sides;
}

static Str make_up(Run *run, size_t pieces_max)
{
    static const char *const pieces[] = {"a",        "b",        "7",   "ab",    "abababab", "Zq81xk2Lw9",
                                         "password", "_max_age", "-",   " ",     "'",        "\"",
                                         "\\",       "%",        "%27", "\t",    "\n",       "é",
                                         "😀",        "\xff",     "n",   "u0027", SECRET_MASK};
    Buf text = {.run = run};
    for (size_t left = 1 + roll(pieces_max); left > 0; left--)
        buf_add_text(&text, pieces[roll(COUNT_OF(pieces))]);
    return buf_str(&text);
}

/* Some spellings are too long or wrong, and so no longer the secret. */
static void add_spelled(Buf *text, Str secret)
{
    size_t way = roll(5);
    for (size_t i = 0; i < secret.len; i++) {
        unsigned char byte = (unsigned char)secret.ptr[i];
        if (way > 0 && !isalnum(byte))
            buf_add_repeated(text, "'\"\\"[roll(3)], way == 4 ? 7 + roll(3) : roll(2));
        if (way < 2 || isalnum(byte))
            buf_add_char(text, (char)byte);
        else if (way == 2 || byte > 127)
            buf_printf(text, "%%%02X", byte);
        else
            buf_printf(text, "\\U%08x", byte);
    }
}

static bool mark_everywhere(Str text, Str secret, bool *hidden)
{
    bool found = false;
    for (size_t at = 0, size; (size = spelling_find(text, secret, &at, text.len)); at++) {
        OwnUses uses = own_words_find(secret);
        found = true;
        if (size != secret.len || !own_words_cover(&uses, text, at, size))
            memset(hidden + at, true, size);
    }
    return found;
}

static bool compare(Run *run, const StrList *secrets, Str text)
{
    bool found = false, *hidden = NEW_ARRAY(run, bool, text.len);
    FOR_EACH (secret, secrets)
        found |= mark_everywhere(text, *secret, hidden);
    if (found)
        mark_everywhere(text, STR(SECRET_MASK), hidden);
    Buf expected = {.run = run};
    for (size_t i = 0; i < text.len; i++)
        if (!hidden[i] || i == 0 || !hidden[i - 1])
            buf_add(&expected, hidden[i] ? STR(SECRET_MASK) : str_slice(text, i, i + 1));
    assert_int_equal(secrets_found_in(run, text), found);
    assert_string_equal(str_c(run, secrets_mask(run, text)), str_c(run, buf_str(&expected)));
    return found;
}

static void test_anchors_miss_nothing(UNUSED void **state)
{
    size_t counts[2] = {0};
    for (int round = 0; round < 200; round++) {
        AUTO_RUN Run run = {0};
        for (int more = 0; more < 12; more++) {
            secrets_add(&run, str_concat(&run, make_up(&run, 6), make_up(&run, 1)));
            StrList secrets = secrets_list(&run);
            Buf text = {.run = &run};
            for (size_t left = roll(4); left > 0 && secrets.count > 0; left--) {
                buf_add(&text, roll(2) ? make_up(&run, 8) : STR(""));
                add_spelled(&text, str_skip(secrets.items[roll(secrets.count)], roll(3) / 2));
            }
            counts[compare(&run, &secrets, buf_str(&text))]++;
        }
    }
    assert_true(counts[false] > 500 && counts[true] > 500);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_anchors_miss_nothing)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
