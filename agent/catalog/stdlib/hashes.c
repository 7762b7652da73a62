/* Functions of hashes, and those that take an array too. */
#include "catalog/stdlib/tables.h"
#include "lang/compare.h"
#include "lang/format.h"

static int merge_into(Run *run, Hash *merged, const Hash *later, bool is_deep)
{
    TRY(run_check_stack(run, NO_POS));
    FOR_EACH (entry, later) {
        const Value *earlier = hash_get(merged, entry->key);
        Value value = entry->value;
        if (is_deep && earlier && earlier->kind == VALUE_HASH && value.kind == VALUE_HASH) {
            Hash *inner = hash_copy(run, earlier->hash);
            TRY(merge_into(run, inner, value.hash, true));
            value = value_hash(inner);
        }
        hash_set(run, merged, entry->key, value);
    }
    return 0;
}

static int merge_all(Run *run, const Call *call, bool is_deep, Value *ret_value)
{
    Hash *merged = NEW(run, Hash);
    FOR_EACH (argument, &call->arguments)
        if (argument->kind == VALUE_HASH)
            TRY(merge_into(run, merged, argument->hash, is_deep));
    return give(ret_value, value_hash(merged));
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
