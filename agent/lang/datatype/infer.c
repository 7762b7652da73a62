/* The types of values, at the three levels of detail that `type()` offers. */
#include "lang/datatype/model.h"
#include "lang/semver.h"
#include "lang/uri.h"

typedef int Inference(Run *run, Value value, const DataType **ret_type);

static const DataType *empty_container(Run *run, TypeKind kind)
{
    DataType *type = type_wrap(run, kind, type_bare(TYPE_UNIT));
    if (kind == TYPE_HASH)
        type_add_part(run, type, type_bare(TYPE_UNIT));
    type->range = range_of_size(0);
    return type;
}

/* Of any value but a Sensitive, or a collection with something in it. */
static const DataType *infer_simple(Run *run, Value value)
{
    static const TypeKind kinds[] = {
        [VALUE_UNDEF] = TYPE_UNDEF,
        [VALUE_DEFAULT] = TYPE_DEFAULT,
        [VALUE_BOOLEAN] = TYPE_BOOLEAN,
        [VALUE_INTEGER] = TYPE_INTEGER,
        [VALUE_FLOAT] = TYPE_FLOAT,
        [VALUE_STRING] = TYPE_STRING,
        [VALUE_BINARY] = TYPE_BINARY,
        [VALUE_REGEXP] = TYPE_REGEXP,
        [VALUE_ARRAY] = TYPE_ARRAY,
        [VALUE_HASH] = TYPE_HASH,
        [VALUE_TYPE] = TYPE_TYPE,
        [VALUE_REFERENCE] = TYPE_TYPE,
        [VALUE_TIMESTAMP] = TYPE_TIMESTAMP,
        [VALUE_TIMESPAN] = TYPE_TIMESPAN,
        [VALUE_SEMVER] = TYPE_SEMVER,
        [VALUE_SEMVER_RANGE] = TYPE_SEMVER_RANGE,
        [VALUE_URI] = TYPE_URI,
    };
    if (value_is_object(value))
        return datatype_builtin(str_from(value_kind_name(value)));
    TypeKind kind = kinds[value.kind];
    if (kind == TYPE_ARRAY || kind == TYPE_HASH)
        return empty_container(run, kind);
    if (kind == TYPE_TYPE)
        return type_wrap(run, kind, datatype_from_value(run, value));
    if (kind == TYPE_URI)
        return type_with_literal(run, kind, value_hash(uri_pattern(run, value)));
    if (kind == TYPE_BOOLEAN || kind == TYPE_STRING || kind == TYPE_REGEXP)
        return type_with_literal(run, kind, value);
    DataType *type = type_new(run, kind);
    if (value_is_number(value) || value_is_time(value))
        type->range = (Range){value, value};
    return type;
}

static int common_type(Run *run, const DataType *a, const DataType *b, const DataType **ret_type);

static const DataType *common_strings(Run *run, const DataType *a, const DataType *b)
{
    if (a->literals.count == 0 || b->literals.count == 0)
        return type_bare(a->kind == TYPE_ENUM || b->kind == TYPE_ENUM ? TYPE_ENUM : TYPE_STRING);
    Value both = value_pair(run, value_array(&a->literals), value_array(&b->literals));
    return type_enum(run, value_flatten(run, both), false);
}

/* Of two types of one kind: their parts' common types, and the range that covers both. */
static int common_of_kind(Run *run, const DataType *a, const DataType *b, const DataType **ret_type)
{
    DataType *type = type_new(run, a->kind);
    if (a->kind == TYPE_INTEGER || a->kind == TYPE_FLOAT) {
        type->range.low = range_covers((Range){a->range.low}, b->range) ? a->range.low : b->range.low;
        type->range.high =
            range_covers((Range){.high = a->range.high}, b->range) ? a->range.high : b->range.high;
    }
    if (a->kind == TYPE_RESOURCE && str_equal(a->name, b->name))
        type->name = a->name;
    for (size_t i = 0; i < MAX_OF(a->parts.count, b->parts.count); i++) {
        const DataType *part;
        TRY(common_type(run, type_part(a, i), type_part(b, i), &part));
        type_add_part(run, type, part);
    }
    if (a->kind != TYPE_TYPE && type_part(type, 0)->kind == TYPE_ANY && type_part(type, 1)->kind == TYPE_ANY)
        type->parts.count = 0;
    *ret_type = type;
    return 0;
}

/* The first of the candidates that includes both: 1, 0 or -1. */
static int first_to_include(Run *run, const DataType *const *candidates, const DataType *a, const DataType *b,
                            const DataType **ret_type)
{
    for (; *candidates; candidates++) {
        int both = datatype_is_assignable(run, *candidates, a);
        if (both > 0)
            both = datatype_is_assignable(run, *candidates, b);
        *ret_type = *candidates;
        if (both)
            return both;
    }
    return 0;
}

static int common_type(Run *run, const DataType *a, const DataType *b, const DataType **ret_type)
{
    bool skip_a = a->kind == TYPE_UNDEF || (a->kind == TYPE_UNIT && b->kind != TYPE_UNDEF);
    if (skip_a || b->kind == TYPE_UNDEF || b->kind == TYPE_UNIT) {
        *ret_type = skip_a ? b : a;
        return 0;
    }
    int found = first_to_include(run, (const DataType *[]){a, b, NULL}, a, b, ret_type);
    if (found)
        return found;

    if ((a->kind == TYPE_STRING || a->kind == TYPE_ENUM) &&
        (b->kind == TYPE_STRING || b->kind == TYPE_ENUM)) {
        *ret_type = common_strings(run, a, b);
        return 0;
    }
    if (a->kind == TYPE_PATTERN && b->kind == TYPE_PATTERN) {
        Value both = value_pair(run, datatype_to_value(run, a), datatype_to_value(run, b));
        return datatype_with_arguments(run, type_bare(TYPE_PATTERN), both.array, ret_type);
    }
    static const TypeKind mergeable[] = {TYPE_ARRAY, TYPE_HASH,  TYPE_CLASS,  TYPE_RESOURCE,
                                         TYPE_TYPE,  TYPE_FLOAT, TYPE_REGEXP, TYPE_INTEGER};
    for (size_t i = 0; i < COUNT_OF(mergeable); i++)
        if (a->kind == mergeable[i] && b->kind == mergeable[i])
            return common_of_kind(run, a, b, ret_type);

    const DataType *wider[] = {type_bare(TYPE_NUMERIC),
                               type_bare(TYPE_SCALAR_DATA),
                               type_bare(TYPE_SCALAR),
                               datatype_builtin(STR("Data")),
                               datatype_builtin(STR("RichData")),
                               type_bare(TYPE_ANY),
                               NULL};
    return first_to_include(run, wider, a, b, ret_type);
}

static int add_inferred(Run *run, Inference *infer, DataType *type, Value value)
{
    const DataType *part;
    TRY(run_check_stack(run, NO_POS));
    TRY(infer(run, value, &part));
    type_add_part(run, type, part);
    return type_check_depth(run, type);
}

/* The types of an array's items, or of a hash's keys and of its values, as the parts of two variants. */
static int infer_columns(Run *run, Inference *infer, Value value, DataType columns[2])
{
    if (value.kind == VALUE_ARRAY) {
        FOR_EACH (item, value.array)
            TRY(add_inferred(run, infer, &columns[0], *item));
        return 0;
    }
    FOR_EACH (entry, value.hash) {
        TRY(add_inferred(run, infer, &columns[0], entry->key));
        TRY(add_inferred(run, infer, &columns[1], entry->value));
    }
    return 0;
}

/* Strings, the usual case, are gathered in one step: one at a time would take quadratic time. */
static int reduce_column(Run *run, const DataType *column, const DataType **ret_type)
{
    Array strings = {0};
    while (strings.count < column->parts.count && column->parts.items[strings.count]->kind == TYPE_STRING)
        vec_push(run, &strings, column->parts.items[strings.count]->literals.items[0]);
    *ret_type = type_enum(run, &strings, false);
    if ((*ret_type)->literals.count < 2)
        *ret_type = column->parts.items[0];
    for (size_t i = MAX_OF(strings.count, 1); i < column->parts.count; i++)
        TRY(common_type(run, *ret_type, column->parts.items[i], ret_type));
    return 0;
}

static size_t count_of_items(Value value)
{
    return value.kind == VALUE_ARRAY ? value.array->count : value.kind == VALUE_HASH ? value.hash->count : 0;
}

int type_infer_reduced(Run *run, Value value, const DataType **ret_type)
{
    if (value.kind == VALUE_SENSITIVE) {
        DataType *sensitive = type_new(run, TYPE_SENSITIVE);
        TRY(add_inferred(run, type_infer_reduced, sensitive, *value.sensitive));
        *ret_type = type_generalize(run, sensitive);
        return 0;
    }
    if (count_of_items(value) == 0) {
        *ret_type = infer_simple(run, value);
        return 0;
    }
    DataType columns[2] = {{TYPE_VARIANT}, {TYPE_VARIANT}};
    DataType *type = type_new(run, value.kind == VALUE_ARRAY ? TYPE_ARRAY : TYPE_HASH);
    type->range = range_of_size(count_of_items(value));
    TRY(infer_columns(run, type_infer_reduced, value, columns));
    for (size_t i = 0; i < 2 && columns[i].parts.count; i++) {
        const DataType *part;
        TRY(reduce_column(run, &columns[i], &part));
        type_add_part(run, type, part);
    }
    *ret_type = type;
    return 0;
}

int datatype_infer(Run *run, Value value, const DataType **ret_type)
{
    size_t count = count_of_items(value);
    if (value.kind == VALUE_SEMVER) {
        *ret_type = type_with_literal(run, TYPE_SEMVER,
                                      semver_range_between(run, semver_of(value), semver_of(value)));
        return 0;
    }
    if (count == 0)
        return type_infer_reduced(run, value, ret_type);
    DataType columns[2] = {{TYPE_VARIANT}, {TYPE_VARIANT}};
    DataType *type = NEW(run, DataType);
    TRY(infer_columns(run, datatype_infer, value, columns));
    *ret_type = type;
    if (value.kind == VALUE_ARRAY) {
        *type = columns[0];
        type->kind = TYPE_TUPLE;
        return 0;
    }
    *type = columns[1];
    type->kind = TYPE_STRUCT;
    type->optional = NEW_ARRAY(run, bool, count);
    FOR_EACH (entry, value.hash)
        if (entry->key.kind == VALUE_STRING && entry->key.string.len)
            vec_push(run, &type->literals, entry->key);
    if (type->literals.count < count) {
        *type = (DataType){TYPE_HASH, .range = range_of_size(count)};
        type_add_part(run, type, type_simplify_variant(run, &columns[0]));
        type_add_part(run, type, type_simplify_variant(run, &columns[1]));
    }
    return 0;
}

const DataType *type_generalize(Run *run, const DataType *type)
{
    if (type->kind == TYPE_ENUM) {
        DataType *string = type_new(run, TYPE_STRING);
        string->range = type->literals.count ? type_sizes(type) : (Range){0};
        return string;
    }
    bool is_empty_hash = type->kind == TYPE_HASH && type_part(type, 0)->kind == TYPE_UNIT;
    if (type->kind == TYPE_PATTERN || type->kind == TYPE_REGEXP || type->kind == TYPE_SEMVER ||
        type->kind >= TYPE_CLASS || is_empty_hash)
        return type;
    if (type->parts.count == 0)
        return type_bare(type->kind);

    DataType *general = type_new(run, type->kind);
    general->literals = type->literals;
    general->optional = type->optional;
    if (type->kind == TYPE_TUPLE)
        general->range = type->range;
    FOR_EACH (part, &type->parts)
        type_add_part(run, general, type_generalize(run, *part));
    return type->kind == TYPE_VARIANT ? type_simplify_variant(run, general) : general;
}
