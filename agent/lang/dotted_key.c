#include "lang/dotted_key.h"

#include "lang/format.h"

static bool is_quote(char c)
{
    return c == '"' || c == '\'';
}

/* Takes one segment, up to its dot. False if it is empty or badly quoted. */
static bool take_segment(Str *rest, Str *ret_segment, bool *ret_quoted)
{
    size_t end = 0;
    while (end < rest->len && rest->ptr[end] != '.' && !is_quote(rest->ptr[end]))
        end++;
    *ret_segment = str_trim(str_slice(*rest, 0, end));
    *rest = str_skip(*rest, end);
    *ret_quoted = rest->len > 0 && is_quote(rest->ptr[0]);
    if (!*ret_quoted)
        return end > 0;

    if (ret_segment->len > 0 || !str_cut(str_skip(*rest, 1), str_slice(*rest, 0, 1), ret_segment, rest))
        return false;
    while (rest->len > 0 && rest->ptr[0] == ' ')
        *rest = str_skip(*rest, 1);
    return ret_segment->len > 0 && (rest->len == 0 || rest->ptr[0] == '.');
}

int dotted_key_parse(Run *run, Str text, DottedKey *ret_key)
{
    DottedKey key = {.text = text, .root = text};
    bool dotted =
        str_contains(text, STR(".")) || str_contains(text, STR("\"")) || str_contains(text, STR("'"));
    Str rest = text;
    for (bool first = true; dotted; first = false) {
        Str segment;
        bool quoted;
        int64_t index;
        if (!take_segment(&rest, &segment, &quoted))
            return error_set(run, NO_POS, "syntax error in the key '%.*s'", STR_ARG(text));
        if (first)
            key.root = segment;
        else
            vec_push(run, &key.path,
                     !quoted && str_to_int(segment, 10, &index) ? value_integer(index)
                                                                : value_string(segment));
        dotted = rest.len > 0;
        rest = str_skip(rest, 1);
    }
    *ret_key = key;
    return 0;
}

int dotted_key_split(Run *run, Str text, Array *ret_segments)
{
    Array segments = {0};
    for (Str rest = text;; rest = str_skip(rest, 1)) {
        Str segment;
        bool quoted;
        int64_t index;
        if (!take_segment(&rest, &segment, &quoted))
            return error_set(run, NO_POS, "syntax error in the key '%.*s'", STR_ARG(text));
        bool is_integer = !quoted && str_to_int(segment, 10, &index) &&
                          str_equal(segment, str_format(run, "%lld", (long long)index));
        vec_push(run, &segments, is_integer ? value_integer(index) : value_string(segment));
        if (rest.len == 0)
            break;
    }
    *ret_segments = segments;
    return 0;
}

int dotted_key_dig(Run *run, const DottedKey *key, Value root, Value *ret_value)
{
    const Value *value = &root;
    FOR_EACH (segment, &key->path) {
        if (value->kind == VALUE_HASH)
            value = hash_get(value->hash, *segment);
        else if (value->kind == VALUE_ARRAY && segment->kind == VALUE_INTEGER)
            value = (uint64_t)segment->integer < value->array->count ? &value->array->items[segment->integer]
                                                                     : NULL;
        else if (value->kind == VALUE_UNDEF)
            value = NULL;
        else
            return error_set(run, NO_POS,
                             "the key '%.*s' looks for %s in a value of type %s, which is not a hash",
                             STR_ARG(key->text), format_for_message(run, *segment), value_kind_name(*value));
        if (!value)
            return 0;
    }
    *ret_value = *value;
    return 1;
}
