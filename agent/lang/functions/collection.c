/* Functions of arrays and hashes. */
#include "base/utf8.h"
#include "lang/datatype/model.h"
#include "lang/dotted_key.h"
#include "lang/format.h"
#include "lang/functions/core.h"
#include "lang/iterable.h"
#include "lang/object.h"

static size_t size_of(Value value)
{
    if (value.kind == VALUE_ARRAY || value.kind == VALUE_HASH)
        return value.kind == VALUE_ARRAY ? value.array->count : value.hash->count;
    return value.kind == VALUE_STRING ? utf8_length(value.string) : value.string.len;
}

static int call_length(UNUSED Run *run, const Call *call, Value *ret_value)
{
    return give(ret_value, value_integer((int64_t)size_of(call_argument(call, 0))));
}

static int call_empty(UNUSED Run *run, const Call *call, Value *ret_value)
{
    Value value = value_unwrap(call_argument(call, 0));
    if (value.kind == VALUE_STRING)
        return give(ret_value, value_boolean(value.string.len == 0));
    return give(ret_value,
                value_boolean(value.kind == VALUE_UNDEF || (!value_is_number(value) && size_of(value) == 0)));
}

static int call_keys(Run *run, const Call *call, Value *ret_value)
{
    Array *keys = NEW(run, Array);
    FOR_EACH (entry, call->arguments.items[0].hash)
        vec_push(run, keys, entry->key);
    return give(ret_value, value_array(keys));
}

static int call_values(Run *run, const Call *call, Value *ret_value)
{
    Array *values = NEW(run, Array);
    FOR_EACH (entry, call->arguments.items[0].hash)
        vec_push(run, values, entry->value);
    return give(ret_value, value_array(values));
}

static int call_flatten(Run *run, const Call *call, Value *ret_value)
{
    return give(ret_value, value_array(value_flatten(run, value_array(&call->arguments))));
}

static int add_joined(Buf *out, const Array *array, Str separator)
{
    TRY(run_check_stack(out->run, NO_POS));
    FOR_EACH (item, array) {
        buf_add(out, item > array->items ? separator : STR(""));
        TRY(item->kind == VALUE_ARRAY ? add_joined(out, item->array, separator)
                                      : format_ruby_text(out, *item));
    }
    return 0;
}

int collection_join(Run *run, const Array *array, Str separator, Value *ret_value)
{
    Buf out = {.run = run};
    TRY(add_joined(&out, array, separator));
    return give(ret_value, value_string(buf_str(&out)));
}

static int call_join(Run *run, const Call *call, Value *ret_value)
{
    Str separator = call_text(call, 1);
    return collection_join(run, call_argument(call, 0).array, separator, ret_value);
}

static int call_unique(Run *run, const Call *call, Value *ret_value)
{
    Value given = call_argument(call, 0);
    const Array *items = iterable_to_array(run, given);
    Array *kept = NEW(run, Array);
    Hash seen = {0};
    TRY(block_require(run, call, 1, 1));
    FOR_EACH (item, items) {
        Value identity;
        TRY(block_finish(run, call, *item, &identity));
        hash_set(run, &seen, identity, UNDEF);
        if (seen.count > kept->count)
            vec_push(run, kept, *item);
    }
    return given.kind == VALUE_STRING ? collection_join(run, kept, STR(""), ret_value)
                                      : give(ret_value, value_array(kept));
}

/* From the keys of each group of equal values to that group's distinct values. */
static int call_unique_hash(Run *run, const Call *call, Value *ret_value)
{
    Hash groups = {0}, seen = {0}, *result = NEW(run, Hash);
    TRY(block_require(run, call, 1, 1));
    FOR_EACH (entry, call->arguments.items[0].hash) {
        Value identity;
        TRY(block_finish(run, call, entry->value, &identity));
        if (!hash_get(&groups, identity))
            hash_set(run, &groups, identity,
                     value_pair(run, value_array(NEW(run, Array)), value_array(NEW(run, Array))));
        const Value *group = hash_get(&groups, identity)->array->items;
        vec_push(run, (Array *)group[0].array, entry->key);
        if (!hash_get(&seen, entry->value))
            vec_push(run, (Array *)group[1].array, entry->value);
        hash_set(run, &seen, entry->value, UNDEF);
    }
    FOR_EACH (group, &groups)
        hash_set(run, result, group->value.array->items[0], group->value.array->items[1]);
    return give(ret_value, value_hash(result));
}

/* Follows the keys as far as it can. NULL at their end, or else the key that `value` cannot have. */
static const Value *follow_keys(Value *value, const Array *keys)
{
    FOR_EACH (key, keys) {
        const Value *inner = NULL;
        if (value->kind == VALUE_HASH && key->kind != VALUE_UNDEF) {
            inner = hash_get(value->hash, *key);
        } else if (value->kind == VALUE_ARRAY && key->kind == VALUE_INTEGER) {
            size_t index = (size_t)key->integer + (key->integer < 0 ? value->array->count : 0);
            inner = index < value->array->count ? &value->array->items[index] : NULL;
        } else if (value->kind != VALUE_UNDEF && key->kind != VALUE_UNDEF) {
            return key;
        }
        *value = inner ? *inner : UNDEF;
    }
    return NULL;
}

/* Fails; or, for a block, gives it the Error. */
static int refuse_key(Run *run, const Call *call, Value value, const Array *keys, const Value *key,
                      Value *ret_value)
{
    bool is_index = value.kind == VALUE_ARRAY;
    Array *path = NEW(run, Array);
    *path = (Array){keys->items, (size_t)(key - keys->items)};
    Str message = str_format(run, "cannot look for %s in the %s at %s", format_for_message(run, *key),
                             value_kind_name(value), format_for_message(run, value_array(path)));
    if (!call->block)
        return error_set(run, NO_POS, "%s", message.ptr);

    Hash *details = NEW(run, Hash);
    const DataType *type;
    TRY(type_infer_reduced(run, is_index ? *key : value, &type));
    path->count += is_index;
    hash_set_text(run, details, "walked_path", value_array(path));
    hash_set_text(run, details, is_index ? "index_type" : "value_type", datatype_to_value(run, type));
    Value attributes[] = {value_string(message), value_text("SLICE_ERROR"), value_hash(details),
                          value_text(is_index ? "EXPECTED_INTEGER_INDEX" : "EXPECTED_COLLECTION")};
    Value error = object_new(run, VALUE_ERROR, &(Array){attributes, COUNT_OF(attributes)});
    return block_yield(run, call, &error, 1, ret_value);
}

static int call_dig(Run *run, const Call *call, Value *ret_value)
{
    Array keys = {call->arguments.items + 1, call->arguments.count - 1};
    Value value = call_argument(call, 0);
    const Value *stuck = follow_keys(&value, &keys);
    return stuck ? refuse_key(run, call, value, &keys, stuck, ret_value) : give(ret_value, value);
}

static int call_get(Run *run, const Call *call, Value *ret_value)
{
    Value value = call_argument(call, 0);
    Str path = call_argument(call, 1).string;
    DottedKey key = {0};
    if (value.kind != VALUE_UNDEF && path.len) {
        TRY(dotted_key_parse(run, str_concat(run, STR("value."), path), &key));
        TRY(datatype_assert(run, datatype_builtin(STR("Collection")), value, "'get' parameter 'value'"));
    }
    const Value *stuck = follow_keys(&value, &key.path);
    if (stuck)
        return refuse_key(run, call, value, &key.path, stuck, ret_value);
    return give(ret_value, value.kind == VALUE_UNDEF ? call_argument(call, 2) : value);
}

const Function collection_functions[] = {
    {"empty", "Variant[Collection, String, Undef, Sensitive[String], Numeric, Binary] $value", call_empty},
    {"length", "Variant[Collection, String, Binary] $value", call_length},
    {"size", "Variant[Collection, String, Binary] $value", call_length},
    {"keys", "Hash $hash", call_keys},
    {"values", "Hash $hash", call_values},
    {"flatten", NULL, call_flatten},
    {"join", "Array $items, String $separator = ''", call_join},
    {"unique", "Hash $hash", call_unique_hash, BLOCK_OPTIONAL},
    {"unique", "Iterable $items", call_unique, BLOCK_OPTIONAL},
    {"dig", "Optional[Collection] $data, *$keys", call_dig},
    {"get", "$value, String $path, $default = undef", call_get, BLOCK_OPTIONAL},
    {0},
};
