#include "types/file/fragments.h"

#include "base/buf.h"
#include "base/utf8.h"
#include "lang/format.h"
#include "lang/value_json.h"

#include <ctype.h>
#include <stdlib.h>

/* With 17, Jansson writes 0.1 as 0.10000000000000001. Any number that was typed with 15 digits survives. */
#define REAL_DIGITS 15

/* Gives the digits without leading zeros. There may be more than any integer holds. */
static bool as_number(Str text, Str *ret_digits)
{
    size_t zeros = 0;
    for (size_t i = 0; i < text.len; i++) {
        if (!isdigit((unsigned char)text.ptr[i]))
            return false;
        zeros += zeros == i && text.ptr[i] == '0';
    }
    *ret_digits = str_skip(text, zeros);
    return text.len > 0;
}

static int compare_texts(Str a, Str b, bool numeric)
{
    Str x = {0}, y = {0};
    bool a_is_number = numeric && as_number(a, &x), b_is_number = numeric && as_number(b, &y);
    if (a_is_number && b_is_number)
        return x.len != y.len ? (x.len > y.len) - (x.len < y.len) : str_compare(x, y);
    return a_is_number != b_is_number ? b_is_number - a_is_number : str_compare(a, b);
}

static int compare_fragments(const void *left, const void *right, void *numeric)
{
    const Fragment *a = left, *b = right;
    int by_order = compare_texts(a->order, b->order, *(bool *)numeric);
    return by_order != 0 ? by_order : compare_texts(a->name, b->name, *(bool *)numeric);
}

/* The module joins order and name with underscores and cuts them apart again, which shows where an order has
 * underscores of its own. */
static FragmentList sorted(Run *run, const FragmentList *fragments, bool numeric)
{
    typedef struct Keyed {
        Fragment key; /* First, for compare_fragments. */
        const Fragment *fragment;
    } Keyed;
    VEC(Keyed) list = {0};
    FOR_EACH (fragment, fragments) {
        Keyed keyed = {.fragment = fragment};
        str_cut(str_concat(run, str_concat(run, fragment->order, STR("___")), fragment->name),
                numeric ? STR("___") : STR("__"), &keyed.key.order, &keyed.key.name);
        vec_push(run, &list, keyed);
    }
    if (list.count > 1)
        qsort_r(list.items, list.count, sizeof(Keyed), compare_fragments, &numeric);
    FragmentList result = {0};
    FOR_EACH (keyed, &list)
        vec_push(run, &result, *keyed->fragment);
    return result;
}

static bool is_empty(Value value)
{
    return value.kind == VALUE_UNDEF || (value.kind == VALUE_STRING && value.string.len == 0) ||
           (value.kind == VALUE_ARRAY && value.array->count == 0) ||
           (value.kind == VALUE_HASH && value.hash->count == 0);
}

static Value unite(Run *run, const Array *first, const Array *second)
{
    Hash *seen = NEW(run, Hash);
    FOR_EACH (item, first)
        hash_set(run, seen, *item, UNDEF);
    FOR_EACH (item, second)
        hash_set(run, seen, *item, UNDEF);
    Array *items = NEW(run, Array);
    FOR_EACH (entry, seen)
        vec_push(run, items, entry->key);
    return value_array(items);
}

static bool agree(Value a, Value b)
{
    if (a.kind == VALUE_INTEGER && b.kind == VALUE_FLOAT)
        return value_identical(value_float((double)a.integer), b);
    return a.kind == VALUE_FLOAT && b.kind == VALUE_INTEGER ? agree(b, a) : value_identical(a, b);
}

/* `key` is NULL for whole fragments, of which an empty one gives way to any other. Both readers have limited
 * the depth. */
static int merge(Run *run, Value *into, Value from, const Value *key, bool force)
{
    bool alike = into->kind == from.kind && (from.kind == VALUE_ARRAY || from.kind == VALUE_HASH);
    if ((alike || !key) && (is_empty(from) || is_empty(*into))) {
        *into = is_empty(from) ? *into : from;
        return 0;
    }
    if (!alike) {
        if (force || agree(*into, from))
            return 0;
        return error_set(run, NO_POS,
                         "an earlier fragment has another value for %s; set force to keep that one",
                         key ? format_for_message(run, *key) : "the whole");
    }
    if (from.kind == VALUE_ARRAY) {
        *into = unite(run, into->array, from.array);
        return 0;
    }
    Hash *merged = hash_copy(run, into->hash);
    FOR_EACH (entry, from.hash) {
        const Value *earlier = hash_get(merged, entry->key);
        Value value = earlier ? *earlier : entry->value;
        if (earlier)
            TRY(merge(run, &value, entry->value, &entry->key, force));
        hash_set(run, merged, entry->key, value);
    }
    *into = value_hash(merged);
    return 0;
}

static RubyFormat format_of(const Joining *joining)
{
    return str_is(joining->format, "yaml")                 ? RUBY_YAML
           : str_ends_with(joining->format, STR("pretty")) ? RUBY_PRETTY_JSON
                                                           : RUBY_JSON;
}

static int read_data(Run *run, const Joining *joining, Str text, Value *ret_data)
{
    if (joining->ruby)
        return ruby_read_data(run, joining->ruby, format_of(joining), text, ret_data);
    json_error_t fault;
    json_auto_t *json = json_loadb(str_c(run, text), text.len, JSON_DECODE_ANY, &fault);
    if (!json)
        return error_set(run, NO_POS, "line %d: %s", fault.line, fault.text);
    return value_from_json(run, json, ret_data);
}

static int write_data(Run *run, const Joining *joining, Value data, Str *ret_text)
{
    if (joining->ruby)
        return ruby_write_data(run, joining->ruby, format_of(joining), data, ret_text);
    json_auto_t *json = NULL;
    TRY(value_to_json(run, data, JSON_STYLE_PLAIN, &json));
    size_t layout = format_of(joining) == RUBY_PRETTY_JSON ? JSON_INDENT(2) : JSON_COMPACT;
    *ret_text = json_to_str(run, json, layout | JSON_REAL_PRECISION(REAL_DIGITS));
    return 0;
}

static int join_data(Run *run, const FragmentList *fragments, const Joining *joining, Str *ret_text)
{
    bool listed = str_starts_with(joining->format, STR("json-array"));
    Array *parts = NEW(run, Array);
    Value whole = listed ? value_array(parts) : value_hash(NEW(run, Hash));
    FOR_EACH (fragment, fragments) {
        Value part;
        if (read_data(run, joining, utf8_skip_bom(fragment->text), &part) < 0)
            return error_wrap(run, NO_POS, "cannot read the fragment '%.*s' as %s", STR_ARG(fragment->name),
                              format_of(joining) == RUBY_YAML ? "YAML" : "JSON");
        if (listed)
            vec_push(run, parts, part);
        else if (merge(run, &whole, part, NULL, joining->force) < 0)
            return error_wrap(run, NO_POS, "cannot merge the fragment '%.*s'", STR_ARG(fragment->name));
    }
    return write_data(run, joining, whole, ret_text);
}

int fragments_join(Run *run, const FragmentList *fragments, const Joining *joining, Str *ret_text)
{
    FragmentList parts = sorted(run, fragments, joining->numeric);
    FOR_EACH (part, &parts) {
        bool is_ended = str_ends_with(part->text, STR("\n")) ||
                        (joining->blank_line_is_newline && str_contains(part->text, STR("\n\n")));
        if (joining->ensure_newline && !is_ended)
            part->text = str_concat(run, part->text, STR("\n"));
    }
    if (!str_is(joining->format, "plain"))
        return join_data(run, &parts, joining, ret_text);

    Buf out = {.run = run};
    FOR_EACH (part, &parts)
        buf_add(&out, part->text);
    *ret_text = buf_str(&out);
    return 0;
}
