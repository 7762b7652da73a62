/* Functions of arrays. Case matters when items are compared. As in Ruby, 1 is 1.0 only to `count` and
 * `delete`. */
#include "catalog/eval/arithmetic.h"
#include "catalog/stdlib/tables.h"
#include "lang/extend.h"
#include "lang/iterable.h"
#include "lang/membership.h"
#include "lang/regex.h"

#include <ctype.h>

#define RANGE_SIZE_MAX 1000000

static void add_items(Run *run, Array *array, Value items)
{
    if (items.kind != VALUE_ARRAY) {
        vec_push(run, array, items);
        return;
    }
    FOR_EACH (item, items.array)
        vec_push(run, array, *item);
}

static Hash set_of(Run *run, const Array *items)
{
    Hash set = {0};
    FOR_EACH (item, items)
        hash_set(run, &set, *item, UNDEF);
    return set;
}

static Value members_of(Run *run, const Hash *set)
{
    Array *members = NEW(run, Array);
    FOR_EACH (entry, set)
        vec_push(run, members, entry->key);
    return value_array(members);
}

/* The items that are among `others`, or those that are not. */
static Array *select_items(Run *run, const Array *items, Value others, bool among)
{
    Hash set = set_of(run, others.kind == VALUE_ARRAY ? others.array : &(Array){&others, 1});
    Array *selected = NEW(run, Array);
    FOR_EACH (item, items)
        if ((hash_get(&set, *item) != NULL) == among)
            vec_push(run, selected, *item);
    return selected;
}

static int call_concat(Run *run, const Call *call, Value *ret_value)
{
    Array more = {0};
    for (size_t i = 1; i < call->arguments.count; i++)
        add_items(run, &more, stdlib_argument(call, i));
    return give(ret_value, value_array(array_extended(run, call_argument(call, 0).array, &more)));
}

static int call_union(Run *run, const Call *call, Value *ret_value)
{
    TRY(call_concat(run, call, ret_value));
    Hash set = set_of(run, ret_value->array);
    return give(ret_value, members_of(run, &set));
}

static int call_intersection(Run *run, const Call *call, Value *ret_value)
{
    Hash set = set_of(run, select_items(run, call_argument(call, 0).array, call_argument(call, 1), true));
    return give(ret_value, members_of(run, &set));
}

static int call_difference(Run *run, const Call *call, Value *ret_value)
{
    return give(ret_value,
                value_array(select_items(run, call_argument(call, 0).array, call_argument(call, 1), false)));
}

static int call_member(Run *run, const Call *call, Value *ret_value)
{
    Array wanted = {0};
    const Value *first;
    if (membership_look_up(run, call_argument(call, 1), call_argument(call, 0), &first) &&
        (!first || value_identical(*first, call_argument(call, 1))))
        return give(ret_value, value_boolean(first != NULL));
    add_items(run, &wanted, call_argument(call, 1));
    return give(ret_value,
                value_boolean(select_items(run, &wanted, call_argument(call, 0), false)->count == 0));
}

static int call_delete_from_array(Run *run, const Call *call, Value *ret_value)
{
    Array unwanted = {0};
    add_items(run, &unwanted, call_argument(call, 1));
    return arithmetic_subtract_items(run, call_argument(call, 0).array, &unwanted, ret_value);
}

static int call_delete_from_hash(Run *run, const Call *call, Value *ret_value)
{
    const Hash *given = call_argument(call, 0).hash;
    const Array *keys = select_items(run, members_of(run, given).array, call_argument(call, 1), false);
    Hash *kept = NEW(run, Hash);
    FOR_EACH (key, keys)
        hash_set(run, kept, *key, *hash_get(given, *key));
    return give(ret_value, value_hash(kept));
}

static int call_delete_from_text(Run *run, const Call *call, Value *ret_value)
{
    Str text = call_text(call, 0);
    const Array *unwanted = value_flatten(run, call_argument(call, 1));
    FOR_EACH (part, unwanted)
        if (part->string.len)
            text = str_replace(run, text, part->string, STR(""));
    return give(ret_value, value_string(text));
}

static int call_any2array(Run *run, const Call *call, Value *ret_value)
{
    Value first = call_argument(call, 0);
    Array *items = NEW(run, Array);
    if (call->arguments.count != 1) {
        for (size_t i = 0; i < call->arguments.count; i++)
            vec_push(run, items, stdlib_argument(call, i));
    } else if (first.kind == VALUE_HASH) {
        FOR_EACH (entry, first.hash)
            add_items(run, items, value_pair(run, entry->key, entry->value));
    } else if (first.kind != VALUE_UNDEF && !value_identical(first, value_text(""))) {
        add_items(run, items, first);
    }
    return give(ret_value, value_array(items));
}

static int call_count(Run *run, const Call *call, Value *ret_value)
{
    Value items = call_argument(call, 0), others;
    if (call->arguments.count == 1) {
        const Array *set = select_items(run, items.array, value_pair(run, UNDEF, value_text("")), false);
        return give(ret_value, value_integer((int64_t)set->count));
    }
    TRY(stdlib_without(run, items, stdlib_argument(call, 1), &others));
    return give(ret_value, value_integer((int64_t)(items.array->count - others.array->count)));
}

static int call_zip(Run *run, const Call *call, Value *ret_value)
{
    const Array *first = call_argument(call, 0).array, *second = call_argument(call, 1).array;
    Array *pairs = NEW(run, Array);
    for (size_t i = 0; i < first->count; i++)
        vec_push(run, pairs, value_pair(run, first->items[i], i < second->count ? second->items[i] : UNDEF));
    bool flattens = value_is_true(call_argument(call, 2));
    return give(ret_value, value_array(flattens ? value_flatten(run, value_array(pairs)) : pairs));
}

static int call_reverse(Run *run, const Call *call, Value *ret_value)
{
    Value given = call_argument(call, 0);
    const Array *items = iterable_to_array(run, given);
    Array *reversed = NEW(run, Array);
    for (size_t i = items->count; i > 0; i--)
        vec_push(run, reversed, items->items[i - 1]);
    return given.kind == VALUE_STRING ? collection_join(run, reversed, STR(""), ret_value)
                                      : give(ret_value, value_array(reversed));
}

static int select_matches(Run *run, const Call *call, bool matching, Value *ret_value)
{
    Array *selected = NEW(run, Array);
    FOR_EACH (item, call->arguments.items[0].array) {
        int matches = item->kind == VALUE_STRING
                          ? regex_matches(run, call_argument(call, 1).string, item->string, NULL)
                          : 0;
        TRY(matches);
        if (matches == matching)
            vec_push(run, selected, *item);
    }
    return give(ret_value, value_array(selected));
}

static int call_grep(Run *run, const Call *call, Value *ret_value)
{
    return select_matches(run, call, true, ret_value);
}

static int call_reject(Run *run, const Call *call, Value *ret_value)
{
    return select_matches(run, call, false, ret_value);
}

/* One end of a range: 7, "7", "host07" or "c". */
typedef struct RangeEnd {
    Str stem;
    int64_t number;
    int width; /* Of the digits after a stem; 0 for a letter. */
} RangeEnd;

static bool read_range_end(Value value, RangeEnd *ret_end)
{
    *ret_end = (RangeEnd){.number = value.integer, .width = 1};
    if (value.kind == VALUE_INTEGER)
        return true;
    Str text = value.string;
    size_t stem_size = text.len;
    while (stem_size > 0 && isdigit((unsigned char)text.ptr[stem_size - 1]))
        stem_size--;
    if (text.len == 1 && isalpha((unsigned char)text.ptr[0])) {
        *ret_end = (RangeEnd){.stem = islower((unsigned char)text.ptr[0]) ? STR("a") : STR("A"),
                              .number = text.ptr[0]};
        return true;
    }
    ret_end->stem = str_slice(text, 0, stem_size);
    ret_end->width = stem_size ? (int)(text.len - stem_size) : 1;
    return str_to_int(str_skip(text, stem_size), 10, &ret_end->number);
}

static int call_range(Run *run, const Call *call, Value *ret_value)
{
    RangeEnd first, last;
    if (!read_range_end(call_argument(call, 0), &first) || !read_range_end(call_argument(call, 1), &last) ||
        !str_equal(first.stem, last.stem) || first.width != last.width)
        return error_set(
            run, NO_POS,
            "range takes two integers, two letters, or two names such as 'web01' and 'web12' that "
            "differ only in the same number of last digits");
    uint64_t step = call->arguments.count > 2 ? (uint64_t)call_argument(call, 2).integer : 1;
    uint64_t n_steps = ((uint64_t)last.number - (uint64_t)first.number) / step;
    Array *items = NEW(run, Array);
    if (first.number <= last.number && n_steps >= RANGE_SIZE_MAX)
        return error_set(run, NO_POS, "a range may have at most %d items", RANGE_SIZE_MAX);
    for (uint64_t i = 0; first.number <= last.number && i <= n_steps; i++) {
        uint64_t bits = (uint64_t)first.number + i * step;
        long long number = (long long)bits;
        Value item =
            first.width == 0 ? value_string(str_format(run, "%c", (int)number))
            : first.stem.len
                ? value_string(str_format(run, "%.*s%0*lld", STR_ARG(first.stem), first.width, number))
                : value_integer(number);
        vec_push(run, items, item);
    }
    return give(ret_value, value_array(items));
}

const Function stdlib_array_functions[] = {
    {"concat", "Array $first, $second, *$more", call_concat},
    {"union", "Array $first, Array $second, Array *$more", call_union},
    {"intersection", "Array $first, Array $second", call_intersection},
    {"difference", "Array $items, Array $unwanted", call_difference},
    {"member", "Array $items, Variant[String, Integer, Array[Any, 1]] $wanted", call_member},
    {"delete", "Array $items, Variant[ScalarData, Array] $unwanted", call_delete_from_array},
    {"delete", "Hash $hash, Variant[ScalarData, Array] $keys", call_delete_from_hash},
    {"delete", "String $text, Variant[String, Array[String]] $unwanted", call_delete_from_text},
    {"any2array", NULL, call_any2array},
    {"count", "Array $items, $wanted = undef", call_count},
    {"zip", "Array $first, Array $second, Boolean $flatten = false", call_zip},
    {"reverse", "Variant[Array, String] $items", call_reverse},
    {"grep", "Array $items, Variant[String, Regexp] $pattern", call_grep},
    {"reject", "Array $items, Variant[String, Regexp] $pattern", call_reject},
    {"range", "Variant[Integer, String] $first, Variant[Integer, String] $last, Integer[1] $step = 1",
     call_range},
    {0},
};
