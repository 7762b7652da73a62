/* Functions that make one string from another. */
#include "base/dialect.h"
#include "base/utf8.h"
#include "lang/format.h"
#include "lang/functions/core.h"
#include "lang/iterable.h"
#include "lang/text/character.h"
#include "lang/text/letter_case.h"

#include <ctype.h>
#include <md5.h>
#include <sha1.h>
#include <sha2.h>
#include <string.h>

typedef Str Transform(Run *run, Str text);

/* Changes the strings in a value, at any depth. With `strict`, all else there must be numbers. */
static int transform(Run *run, Transform *change, Value value, bool strict, Value *ret_value)
{
    TRY(run_check_stack(run, NO_POS));
    if (value.kind == VALUE_STRING)
        return give(ret_value, value_string(change(run, value.string)));
    if (value.kind == VALUE_HASH && strict) {
        Hash *hash = NEW(run, Hash);
        FOR_EACH (entry, value.hash) {
            HashEntry changed;
            TRY(transform(run, change, entry->key, strict, &changed.key));
            TRY(transform(run, change, entry->value, strict, &changed.value));
            hash_set(run, hash, changed.key, changed.value);
        }
        return give(ret_value, value_hash(hash));
    }
    if (value.kind == VALUE_ARRAY) {
        Array *array = NEW(run, Array);
        FOR_EACH (item, value.array) {
            Value changed;
            TRY(transform(run, change, *item, strict, &changed));
            vec_push(run, array, changed);
        }
        return give(ret_value, value_array(array));
    }
    if (strict && !value_is_number(value))
        return error_set(run, NO_POS,
                         "only strings and numbers, and arrays and hashes of them, have a case; got %s",
                         value_kind_name(value));
    return give(ret_value, value);
}

static int transform_items(Run *run, const Call *call, Transform *change, Value *ret_value)
{
    Value value = call_argument(call, 0);
    if (value.kind != VALUE_STRING && !value_is_number(value))
        value = value_array(iterable_to_array(run, value));
    return transform(run, change, value, false, ret_value);
}

static bool is_strippable(char c)
{
    return c == 0 || isspace((unsigned char)c);
}

static Str lstrip(UNUSED Run *run, Str text)
{
    while (text.len && is_strippable(text.ptr[0]))
        text = str_skip(text, 1);
    return text;
}

static Str rstrip(UNUSED Run *run, Str text)
{
    while (text.len && is_strippable(text.ptr[text.len - 1]))
        text.len--;
    return text;
}

static Str strip(Run *run, Str text)
{
    return lstrip(run, rstrip(run, text));
}

static Str chomp(UNUSED Run *run, Str text)
{
    text.len -= str_ends_with(text, STR("\n"));
    text.len -= str_ends_with(text, STR("\r"));
    return text;
}

static Str chop(Run *run, Str text)
{
    if (text.len == 0 || str_ends_with(text, STR("\n")))
        return chomp(run, text);
    return str_slice(text, 0, utf8_offset(text, utf8_length(text) - 1));
}

static Str camelcase(Run *run, Str text)
{
    return text_capitalize_parts(run, text, STR("_"), STR(""));
}

#define ITEM_FUNCTION(name, change)                                                                          \
    static int name(Run *run, const Call *call, Value *ret_value)                                            \
    {                                                                                                        \
        return transform_items(run, call, change, ret_value);                                                \
    }

ITEM_FUNCTION(call_lstrip, lstrip)
ITEM_FUNCTION(call_rstrip, rstrip)
ITEM_FUNCTION(call_strip, strip)
ITEM_FUNCTION(call_chomp, chomp)
ITEM_FUNCTION(call_chop, chop)
ITEM_FUNCTION(call_camelcase, camelcase)
ITEM_FUNCTION(call_capitalize, text_capitalize)

static int call_upcase(Run *run, const Call *call, Value *ret_value)
{
    return transform(run, text_upcase, call_argument(call, 0), true, ret_value);
}

static int call_downcase(Run *run, const Call *call, Value *ret_value)
{
    return transform(run, text_downcase, call_argument(call, 0), true, ret_value);
}

/* The functions from here on are of Puppet's older kind, to which an undef argument is the empty string. */
static Array old_style_arguments(Run *run, const Call *call)
{
    Array arguments = {0};
    FOR_EACH (argument, &call->arguments)
        vec_push(run, &arguments, argument->kind == VALUE_UNDEF ? value_text("") : *argument);
    return arguments;
}

static int call_sprintf(Run *run, const Call *call, Value *ret_value)
{
    Array arguments = old_style_arguments(run, call);
    FOR_EACH (argument, &arguments)
        *argument = value_for_older_ruby(run, *argument);
    ret_value->kind = VALUE_STRING;
    return format_sprintf(run, call_text(call, 0), &(Array){arguments.items + 1, arguments.count - 1},
                          &ret_value->string);
}

static void add_shell_word(Buf *out, Str word)
{
    static const char dangerous[] = "!\"`$\\";
    bool is_safe = word.len > 0, has_dangerous = false;
    for (size_t i = 0; i < word.len; i++) {
        is_safe &= isalnum((unsigned char)word.ptr[i]) || (is_one_of(word.ptr[i], "@%_+=:,./-"));
        has_dangerous |= is_one_of(word.ptr[i], dangerous);
    }
    bool in_single_quotes = has_dangerous && !str_contains(word, STR("'"));
    const char *quote = is_safe ? "" : in_single_quotes ? "'" : "\"";
    buf_add_text(out, quote);
    for (size_t i = 0; i < word.len; i++) {
        if (!in_single_quotes && is_one_of(word.ptr[i], dangerous))
            buf_add_char(out, '\\');
        buf_add_char(out, word.ptr[i]);
    }
    buf_add_text(out, quote);
}

static int call_shellquote(Run *run, const Call *call, Value *ret_value)
{
    Array arguments = old_style_arguments(run, call);
    const Array *words = value_flatten(run, value_array(&arguments));
    Buf out = {.run = run};
    FOR_EACH (word, words) {
        if (word->kind != VALUE_STRING)
            return error_set(run, NO_POS, "'shellquote' expects strings, got %s", value_kind_name(*word));
        buf_add_text(&out, word > words->items ? " " : "");
        add_shell_word(&out, word->string);
    }
    return give(ret_value, value_string(buf_str(&out)));
}

static int digest(Run *run, const Call *call, char *(*algorithm)(const uint8_t *, size_t, char *),
                  Value *ret_value)
{
    char text[SHA256_DIGEST_STRING_LENGTH];
    Str data = call_text(call, 0);
    algorithm((const uint8_t *)(data.len ? data.ptr : ""), data.len, text);
    return give(ret_value, value_string(str_copy(run, str_from(text))));
}

static int call_md5(Run *run, const Call *call, Value *ret_value)
{
    return digest(run, call, MD5Data, ret_value);
}

static int call_sha1(Run *run, const Call *call, Value *ret_value)
{
    return digest(run, call, SHA1Data, ret_value);
}

static int call_sha256(Run *run, const Call *call, Value *ret_value)
{
    return digest(run, call, SHA256Data, ret_value);
}

static int call_digest(Run *run, const Call *call, Value *ret_value)
{
    return (dialect_has(run, DIALECT_DIGEST_IS_MD5) ? call_md5 : call_sha256)(run, call, ret_value);
}

#define TEXT_OR_ITEMS "Variant[String, Numeric, Iterable[Variant[String, Numeric]]] $text"

const Function string_functions[] = {
    {"strip", TEXT_OR_ITEMS, call_strip},
    {"lstrip", TEXT_OR_ITEMS, call_lstrip},
    {"rstrip", TEXT_OR_ITEMS, call_rstrip},
    {"chomp", TEXT_OR_ITEMS, call_chomp},
    {"chop", TEXT_OR_ITEMS, call_chop},
    {"camelcase", TEXT_OR_ITEMS, call_camelcase},
    {"capitalize", TEXT_OR_ITEMS, call_capitalize},
    {"upcase", "$text", call_upcase},
    {"downcase", "$text", call_downcase},
    {"sprintf", "Optional[String] $format, *$arguments", call_sprintf},
    {"shellquote", NULL, call_shellquote},
    {"md5", "Optional[String] $text", call_md5},
    {"sha1", "Optional[String] $text", call_sha1},
    {"sha256", "Optional[String] $text", call_sha256},
    {"digest", "Optional[String] $text", call_digest},
    {0},
};
