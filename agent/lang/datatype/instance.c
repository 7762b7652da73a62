/* Is a value an instance of a type? */
#include "base/utf8.h"
#include "lang/datatype/model.h"
#include "lang/regex.h"
#include "lang/semver.h"

typedef struct Check {
    Run *run;
    bool bare_union_is_any;
} Check;

static int fits(Check check, const DataType *type, Value value, const Visit *aliases);

static int part_fits(Check check, const DataType *type, Value value)
{
    return fits(check, type, value, NULL);
}

static int matches_pattern(Run *run, const DataType *type, Str text)
{
    FOR_EACH (pattern, &type->literals) {
        int found = regex_matches(run, pattern->string, text, NULL);
        if (found)
            return found;
    }
    return type->literals.count == 0;
}

static bool is_in_enum(const DataType *type, Str text)
{
    FOR_EACH (literal, &type->literals)
        if (type->ignores_case ? str_equal_fold(literal->string, text) : str_equal(literal->string, text))
            return true;
    return false;
}

static bool is_in_ranges(Run *run, const DataType *type, Value version)
{
    FOR_EACH (range, &type->literals)
        if (semver_range_includes(run, *range, version))
            return true;
    return type->literals.count == 0;
}

static bool fits_literal(const DataType *type, Value value)
{
    return type->literals.count == 0 || value_identical(type->literals.items[0], value);
}

static bool fits_size(const DataType *type, size_t size)
{
    return range_covers(type_sizes(type), range_of_size(size));
}

static int array_fits(Check check, const DataType *type, const Array *array)
{
    int all = fits_size(type, array->count);
    for (size_t i = 0; all > 0 && type->parts.count && i < array->count; i++)
        all = part_fits(check, type_part(type, i), array->items[i]);
    return all;
}

static int hash_fits(Check check, const DataType *type, const Hash *hash)
{
    int all = fits_size(type, hash->count);
    for (size_t i = 0; all > 0 && type->parts.count && i < hash->count; i++) {
        all = part_fits(check, type_part(type, 0), hash->items[i].key);
        if (all > 0)
            all = part_fits(check, type_part(type, 1), hash->items[i].value);
    }
    return all;
}

static int struct_fits(Check check, const DataType *type, const Hash *hash)
{
    size_t present = 0;
    for (size_t i = 0; i < type->parts.count; i++) {
        const Value *value = hash_get(hash, type->literals.items[i]);
        int all = value ? part_fits(check, type->parts.items[i], *value) : type->optional[i];
        if (all <= 0)
            return all;
        present += value != NULL;
    }
    return present == hash->count;
}

static int iterable_fits(Run *run, const DataType *type, Value value)
{
    if (type_part(type, 0)->kind != TYPE_ANY) {
        const DataType *actual;
        TRY(type_infer_reduced(run, value, &actual));
        return datatype_is_assignable(run, type, actual);
    }
    if (value.kind == VALUE_TYPE) {
        const DataType *given = type_resolve(value.type);
        return given->kind == TYPE_ENUM ||
               (given->kind == TYPE_INTEGER && given->range.low.kind != VALUE_UNDEF &&
                given->range.high.kind != VALUE_UNDEF);
    }
    return value.kind == VALUE_ARRAY || value.kind == VALUE_HASH || value.kind == VALUE_STRING ||
           (value.kind == VALUE_INTEGER && value.integer >= 0);
}

static bool is_scalar_data(Value value)
{
    return value.kind == VALUE_STRING || value.kind == VALUE_BOOLEAN || value_is_number(value);
}

/* For the types that hold no other type. */
static int simple_fits(Run *run, const DataType *type, Value value)
{
    switch (type->kind) {
    case TYPE_ANY:
    case TYPE_UNIT:
        return 1;
    case TYPE_UNDEF:
        return value.kind == VALUE_UNDEF;
    case TYPE_DEFAULT:
        return value.kind == VALUE_DEFAULT;
    case TYPE_SCALAR:
        return is_scalar_data(value) || value_is_time(value) || value.kind == VALUE_REGEXP ||
               value.kind == VALUE_SEMVER || value.kind == VALUE_SEMVER_RANGE;
    case TYPE_SCALAR_DATA:
        return is_scalar_data(value);
    case TYPE_NUMERIC:
        return value_is_number(value);
    case TYPE_INTEGER:
        return value.kind == VALUE_INTEGER && range_has(type->range, value);
    case TYPE_FLOAT:
        return value.kind == VALUE_FLOAT && range_has(type->range, value);
    case TYPE_TIMESPAN:
        return value.kind == VALUE_TIMESPAN && range_has(type->range, value);
    case TYPE_TIMESTAMP:
        return value.kind == VALUE_TIMESTAMP && range_has(type->range, value);
    case TYPE_BOOLEAN:
        return value.kind == VALUE_BOOLEAN && fits_literal(type, value);
    case TYPE_REGEXP:
        return value.kind == VALUE_REGEXP && fits_literal(type, value);
    case TYPE_STRING:
        return value.kind == VALUE_STRING && fits_literal(type, value) &&
               (type->range.low.kind == VALUE_UNDEF || fits_size(type, utf8_length(value.string)));
    case TYPE_ENUM:
        return value.kind == VALUE_STRING && is_in_enum(type, value.string);
    case TYPE_PATTERN:
        return value.kind == VALUE_STRING ? matches_pattern(run, type, value.string) : 0;
    case TYPE_BINARY:
        return value.kind == VALUE_BINARY;
    case TYPE_COLLECTION:
        return (value.kind == VALUE_ARRAY && fits_size(type, value.array->count)) ||
               (value.kind == VALUE_HASH && fits_size(type, value.hash->count));
    case TYPE_OPAQUE:
        if (!value_is_object(value) ||
            !(str_is(type->name, "Object") || str_is(type->name, value_kind_name(value))))
            return 0;
        return type_attributes_fit(run, type, value);
    case TYPE_URI:
        return value.kind == VALUE_URI ? type_attributes_fit(run, type, value) : 0;
    case TYPE_SEMVER:
        return value.kind == VALUE_SEMVER && is_in_ranges(run, type, value);
    case TYPE_SEMVER_RANGE:
        return value.kind == VALUE_SEMVER_RANGE;
    default:
        return 0;
    }
}

/* `aliases` are those already tried on this same value. */
static int fits(Check check, const DataType *type, Value value, const Visit *aliases)
{
    Run *run = check.run;

    if (type->parts.count)
        TRY(run_check_stack(run, NO_POS));
    switch (type->kind) {
    case TYPE_ALIAS:
        if (type->parts.count == 0 || visit_has(aliases, type, NULL))
            return 0;
        return fits(check, type->parts.items[0], value, &(Visit){type, NULL, aliases});
    case TYPE_VARIANT:
    case TYPE_OPTIONAL:
        FOR_EACH (part, &type->parts) {
            int found = fits(check, *part, value, aliases);
            if (found)
                return found;
        }
        return (type->kind == TYPE_OPTIONAL && value.kind == VALUE_UNDEF) ||
               (check.bare_union_is_any && type->parts.count == 0);
    case TYPE_NOT_UNDEF:
        return value.kind == VALUE_UNDEF ? 0 : fits(check, type_part(type, 0), value, aliases);
    case TYPE_ARRAY:
    case TYPE_TUPLE:
        return value.kind == VALUE_ARRAY ? array_fits(check, type, value.array) : 0;
    case TYPE_HASH:
        return value.kind == VALUE_HASH ? hash_fits(check, type, value.hash) : 0;
    case TYPE_STRUCT:
        return value.kind == VALUE_HASH ? struct_fits(check, type, value.hash) : 0;
    case TYPE_SENSITIVE:
        return value.kind == VALUE_SENSITIVE ? fits(check, type_part(type, 0), *value.sensitive, NULL) : 0;
    case TYPE_INIT:
        TRY(type_expand_init(run, type, &type));
        return fits(check, type, value, aliases);
    case TYPE_ITERABLE:
        return iterable_fits(run, type, value);
    case TYPE_TYPE: {
        const DataType *given = datatype_from_value(run, value);
        return given ? datatype_is_assignable(run, type_part(type, 0), given) : 0;
    }
    default:
        return simple_fits(run, type, value);
    }
}

int datatype_is_instance(Run *run, const DataType *type, Value value)
{
    return part_fits((Check){.run = run}, type, value);
}

int datatype_fits_named_parameter(Run *run, const DataType *type, Value value)
{
    return part_fits((Check){.run = run, .bare_union_is_any = true}, type, value);
}
