/* Functions of hashes, and those that take an array too. */
#include "catalog/stdlib/tables.h"
#include "lang/compare.h"
#include "lang/extend.h"
#include "lang/format.h"

static int merge_two(Run *run, const Hash *base, const Hash *later, bool is_deep, Hash **ret_merged)
{
    Hash changes = {0};

    TRY(run_check_stack(run, NO_POS));
    for (size_t i = 0; is_deep && i < later->count; i++) {
        HashEntry entry = later->items[i];
        const Value *earlier = hash_get(base, entry.key);
        Hash *inner = NULL;
        if (earlier && earlier->kind == VALUE_HASH && entry.value.kind == VALUE_HASH)
            TRY(merge_two(run, earlier->hash, entry.value.hash, true, &inner));
        hash_set(run, &changes, entry.key, inner ? value_hash(inner) : entry.value);
    }
    *ret_merged = hash_extended(run, base, is_deep ? &changes : later);
    return 0;
}

/* What is missed in the result is not noted. */
static int merge_all(Run *run, const Call *call, bool is_deep, Value *ret_value)
{
    Hash *merged = NULL;
    FOR_EACH (argument, &call->arguments) {
        if (argument->kind != VALUE_HASH)
            continue;
        if (merged)
            TRY(merge_two(run, merged, argument->hash, is_deep, &merged));
        else
            merged = hash_extended(run, argument->hash, &(Hash){0});
        merged->missed = NULL;
    }
    return give(ret_value, value_hash(merged ?: NEW(run, Hash)));
}

static int call_merge(Run *run, const Call *call, Value *ret_value)
{
    return merge_all(run, call, false, ret_value);
}

static int call_deep_merge(Run *run, const Call *call, Value *ret_value)
{
    return merge_all(run, call, true, ret_value);
}

static int call_has_key(UNUSED Run *run, const Call *call, Value *ret_value)
{
    return give(ret_value,
                value_boolean(hash_get(call_argument(call, 0).hash, stdlib_argument(call, 1)) != NULL));
}

int stdlib_without(Run *run, Value collection, Value unwanted, Value *ret_rest)
{
    if (collection.kind == VALUE_ARRAY) {
        Array *items = NEW(run, Array);
        FOR_EACH (item, collection.array) {
            int is_unwanted = compare_exact(run, *item, unwanted);
            TRY(is_unwanted);
            if (!is_unwanted)
                vec_push(run, items, *item);
        }
        return give(ret_rest, value_array(items));
    }
    Hash *entries = NEW(run, Hash);
    FOR_EACH (entry, collection.hash) {
        int is_unwanted = compare_exact(run, entry->value, unwanted);
        TRY(is_unwanted);
        if (!is_unwanted)
            hash_set(run, entries, entry->key, entry->value);
    }
    return give(ret_rest, value_hash(entries));
}

static int call_delete_values(Run *run, const Call *call, Value *ret_value)
{
    return stdlib_without(run, call_argument(call, 0), stdlib_argument(call, 1), ret_value);
}

static int surround(Run *run, Str before, Value value, Str after, Value *ret_text)
{
    Buf text = {.run = run};
    buf_add(&text, before);
    TRY(format_ruby_text(&text, value));
    buf_add(&text, after);
    return give(ret_text, value_string(buf_str(&text)));
}

/* Each item of an array, or each key of a hash. */
static int surround_each(Run *run, Str before, Value collection, Str after, Value *ret_value)
{
    Value text;
    if (collection.kind == VALUE_ARRAY) {
        Array *items = NEW(run, Array);
        FOR_EACH (item, collection.array) {
            TRY(surround(run, before, *item, after, &text));
            vec_push(run, items, text);
        }
        return give(ret_value, value_array(items));
    }
    Hash *entries = NEW(run, Hash);
    FOR_EACH (entry, collection.hash) {
        TRY(surround(run, before, entry->key, after, &text));
        hash_set(run, entries, text, entry->value);
    }
    return give(ret_value, value_hash(entries));
}

static int call_prefix(Run *run, const Call *call, Value *ret_value)
{
    return surround_each(run, call_text(call, 1), call_argument(call, 0), STR(""), ret_value);
}

static int call_suffix(Run *run, const Call *call, Value *ret_value)
{
    return surround_each(run, STR(""), call_argument(call, 0), call_text(call, 1), ret_value);
}

static int call_join_keys_to_values(Run *run, const Call *call, Value *ret_value)
{
    Array *lines = NEW(run, Array);
    FOR_EACH (entry, call->arguments.items[0].hash) {
        Value start, line;
        bool is_bare = value_identical(entry->value, value_text("undef"));
        TRY(surround(run, STR(""), entry->key, is_bare ? STR("") : call_text(call, 1), &start));
        Array alone = {is_bare ? &UNDEF : &entry->value, 1};
        const Array *values = entry->value.kind == VALUE_ARRAY ? entry->value.array : &alone;
        FOR_EACH (value, values) {
            TRY(surround(run, start.string, *value, STR(""), &line));
            vec_push(run, lines, line);
        }
    }
    return give(ret_value, value_array(lines));
}

#define HASH_OR_NONE "Variant[Hash, Undef, String[0, 0]]"

const Function stdlib_hash_functions[] = {
    {"merge", HASH_OR_NONE " *$hashes", call_merge},
    {"deep_merge", HASH_OR_NONE " $first, " HASH_OR_NONE " $second, " HASH_OR_NONE " *$more",
     call_deep_merge},
    {"has_key", "Hash $hash, $key", call_has_key},
    {"delete_values", "Hash $hash, $unwanted", call_delete_values},
    {"delete_undef_values", "Variant[Array, Hash] $collection", call_delete_values},
    {"prefix", "Variant[Array, Hash] $collection, Optional[String] $prefix = undef", call_prefix},
    {"suffix", "Variant[Array, Hash] $collection, Optional[String] $suffix = undef", call_suffix},
    {"join_keys_to_values", "Hash $hash, String $separator", call_join_keys_to_values},
    {0},
};
