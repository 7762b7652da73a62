#include "catalog/eval/access.h"

#include "base/utf8.h"
#include "catalog/bundle.h"
#include "catalog/eval/arithmetic.h"
#include "catalog/eval/declare.h"
#include "catalog/eval/evaluate.h"
#include "catalog/eval/loader.h"
#include "catalog/eval/memo.h"
#include "lang/format.h"
#include "lang/regex.h"

/* No sequence is this long, and sums of such indexes cannot overflow. */
#define INDEX_MAX (INT64_MAX / 4)

typedef struct Range {
    size_t start, end;
} Range;

static int read_index(Run *run, Scope *scope, const Node *node, Value key, int64_t *ret_index)
{
    TRY(arithmetic_number(run, scope->compiler, key, node->pos, &key));
    if (key.kind != VALUE_INTEGER)
        return error_set(run, node->pos, "an index must be an Integer, not %s", value_kind_name(key));
    *ret_index = MAX_OF(-INDEX_MAX, MIN_OF(key.integer, INDEX_MAX));
    return 0;
}

/* The part that [start] or [start, count] names. Negative numbers count from the end. */
static int read_range(Run *run, Scope *scope, const Node *node, const Array *keys, size_t size,
                      Range *ret_range)
{
    int64_t length = (int64_t)size, start, count = 1;

    if (keys->count < 1 || keys->count > 2)
        return error_set(run, node->pos, "[] takes an index, or an index and a count, not %zu values",
                         keys->count);
    TRY(read_index(run, scope, node, keys->items[0], &start));
    if (keys->count == 2)
        TRY(read_index(run, scope, node, keys->items[1], &count));

    if (start < 0)
        start += length;
    int64_t end = count < 0 ? length + count + 1 : start + count;
    start = MIN_OF(MAX_OF(start, 0), length);
    *ret_range = (Range){(size_t)start, (size_t)MIN_OF(MAX_OF(end, start), length)};
    return 0;
}

static int access_text(Run *run, Scope *scope, const Node *node, Value text, const Array *keys,
                       Value *ret_value)
{
    bool by_character = text.kind == VALUE_STRING;
    Range range;

    TRY(read_range(run, scope, node, keys, by_character ? utf8_length(text.string) : text.string.len,
                   &range));
    if (by_character)
        range = (Range){utf8_offset(text.string, range.start), utf8_offset(text.string, range.end)};
    text.string = str_slice(text.string, range.start, range.end);
    *ret_value = text;
    return 0;
}

static int access_array(Run *run, Scope *scope, const Node *node, const Array *array, const Array *keys,
                        Value *ret_value)
{
    Range range;

    TRY(read_range(run, scope, node, keys, array->count, &range));
    if (keys->count == 1) {
        *ret_value = range.start < range.end ? array->items[range.start] : UNDEF;
        return 0;
    }
    Array *slice = NEW(run, Array);
    for (size_t i = range.start; i < range.end; i++)
        vec_push(run, slice, array->items[i]);
    *ret_value = value_array(slice);
    return 0;
}

static Value access_hash(Run *run, const Hash *hash, const Array *keys)
{
    if (keys->count == 1) {
        const Value *value = hash_get(hash, keys->items[0]);
        return value ? *value : UNDEF;
    }
    Array *found = NEW(run, Array);
    FOR_EACH (key, keys) {
        const Value *value = hash_get(hash, *key);
        if (value && value->kind != VALUE_UNDEF)
            vec_push(run, found, *value);
    }
    return value_array(found);
}

static int read_attribute(Run *run, Scope *scope, const Reference *reference, Value key, Value *ret_value)
{
    const Resource *resource =
        catalog_find(run, &scope->compiler->catalog, reference->type, reference->title);

    if (!resource)
        return error_set(run, NO_POS, "%.*s[%.*s] has not been declared, so its attributes cannot be read",
                         STR_ARG(reference->type), STR_ARG(reference->title));
    if (key.kind != VALUE_STRING)
        return error_set(run, NO_POS, "an attribute's name must be a String, not %s", value_kind_name(key));
    TRY(declare_check_attribute(run, resource, key.string, NO_POS));

    *ret_value = bundle_unfold(run, resource_get(resource, str_c(run, key.string)));
    /* An arrow or require() may still add to a relationship's array. */
    if (ret_value->kind == VALUE_ARRAY && schema_param(&metaparameters, key.string))
        *ret_value = value_array(value_flatten(run, *ret_value));
    if (ret_value->kind == VALUE_UNDEF) {
        SettingList defaults = scope_defaults(run, resource->declaration->scope, resource->type);
        const Setting *setting = settings_find(&defaults, key.string);
        *ret_value = setting ? setting->value : UNDEF;
    }
    return 0;
}

static int check_name(Run *run, Str name, const char *what)
{
    int valid = regex_matches(run, STR("\\A(::)?[a-zA-Z]\\w*(::[a-zA-Z]\\w*)*\\z"), name, NULL);

    TRY(valid);
    return valid ? 0 : error_set(run, NO_POS, "'%.*s' is not a valid %s name", STR_ARG(name), what);
}

static int make_reference(Run *run, Str type, Value title, Value *ret_value)
{
    if (title.kind != VALUE_STRING)
        return error_set(run, NO_POS, "the title in %.*s[] must be a String, not %s", STR_ARG(type),
                         value_kind_name(title));
    if (str_is(type, "Class")) {
        TRY(check_name(run, title.string, "class"));
        title.string = loader_plain_name(run, title.string);
    }
    *ret_value = value_reference(run, type, title.string);
    return 0;
}

/* File[titles], where the target's title is empty, or File[title][attributes]. Several keys give an array. */
static int access_resources(Run *run, Scope *scope, const Reference *target, bool has_title,
                            const Array *keys, Value *ret_value)
{
    const Array *flat = value_flatten(run, value_array(keys));
    Array *results = NEW(run, Array);

    FOR_EACH (key, flat) {
        Value result;
        if (key->kind == VALUE_UNDEF)
            continue;
        TRY(has_title ? read_attribute(run, scope, target, *key, &result)
                      : make_reference(run, target->type, *key, &result));
        vec_push(run, results, result);
    }
    if (keys->count != 1 || keys->items[0].kind == VALUE_ARRAY)
        *ret_value = value_array(results);
    else
        *ret_value = results->count > 0 ? results->items[0] : UNDEF;
    return 0;
}

/* Resource[type] and Resource[type, titles]. */
static int access_any_resource(Run *run, Scope *scope, const Array *keys, Value *ret_value)
{
    Value first = keys->items[0];
    Str name = {0};

    if (first.kind == VALUE_REFERENCE && keys->count == 1) {
        *ret_value = first;
        return 0;
    }
    if (first.kind == VALUE_STRING)
        name = first.string;
    else if (first.kind != VALUE_TYPE || !datatype_is_resource(first.type, &name))
        return error_set(run, NO_POS, "Resource[] needs a resource type, not %s",
                         format_for_message(run, first));
    TRY(check_name(run, name, "type"));

    Reference target = {.type = catalog_type_name(run, name)};
    if (keys->count > 1)
        return access_resources(run, scope, &target, false, &(Array){keys->items + 1, keys->count - 1},
                                ret_value);
    *ret_value = datatype_to_value(run, datatype_resource(run, target.type));
    return 0;
}

static int access_type(Run *run, Scope *scope, const DataType *type, const Array *keys, Value *ret_value)
{
    Reference target = {0};

    if (!datatype_is_resource(type, &target.type)) {
        TRY(datatype_with_arguments(run, type, keys, &type));
        *ret_value = datatype_to_value(run, type);
        return 0;
    }
    if (target.type.len == 0)
        return access_any_resource(run, scope, keys, ret_value);
    return access_resources(run, scope, &target, false, keys, ret_value);
}

int access_evaluate(Run *run, Scope *scope, const Node *node, Value *ret_value)
{
    bool of_facts = node_is_facts(node->access.target);
    Array keys = {0};
    Value target = UNDEF;

    if (!of_facts)
        TRY(memo_glance(run, scope, node->access.target, &target));
    /* A splat among the keys stays one array, as in Puppet. */
    FOR_EACH (item, &node->access.keys) {
        Value key;
        TRY(evaluate(run, scope, *item, &key));
        vec_push(run, &keys, key);
    }
    if (keys.count == 0)
        return error_set(run, node->pos, "[] needs at least one key");
    if (of_facts)
        TRY(scope_some_facts(run, scope, &keys, &target));

    switch (target.kind) {
    case VALUE_STRING:
    case VALUE_BINARY:
        return access_text(run, scope, node, target, value_flatten(run, value_array(&keys)), ret_value);
    case VALUE_ARRAY:
        return access_array(run, scope, node, target.array, value_flatten(run, value_array(&keys)),
                            ret_value);
    case VALUE_HASH:
        *ret_value = access_hash(run, target.hash, &keys);
        return 0;
    case VALUE_TYPE:
        return access_type(run, scope, target.type, &keys, ret_value);
    case VALUE_REFERENCE:
        return access_resources(run, scope, target.reference, true, &keys, ret_value);
    default:
        return error_set(run, node->pos, "the operator '[]' does not apply to %s", value_kind_name(target));
    }
}
