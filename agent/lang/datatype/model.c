#include "lang/datatype/model.h"

#include "base/utf8.h"
#include "lang/compare.h"

#include <ctype.h>
#include <stdlib.h>

#define NAME(literal)                                                                                        \
    {                                                                                                        \
        literal, sizeof(literal) - 1                                                                         \
    }
#define BARE(kind) [kind] = {kind}
#define PARTS(...) .parts = {(const DataType *[]){__VA_ARGS__}, COUNT_OF(((const DataType *[]){__VA_ARGS__}))}
#define TYPE(...) (&(const DataType){__VA_ARGS__})
#define OPAQUE(literal)                                                                                      \
    {                                                                                                        \
        TYPE_OPAQUE, .name = NAME(literal)                                                                   \
    }

static const Str kind_names[TYPE_KIND_COUNT] = {
    [TYPE_ANY] = NAME("Any"),
    [TYPE_UNIT] = NAME("Unit"),
    [TYPE_UNDEF] = NAME("Undef"),
    [TYPE_DEFAULT] = NAME("Default"),
    [TYPE_SCALAR] = NAME("Scalar"),
    [TYPE_SCALAR_DATA] = NAME("ScalarData"),
    [TYPE_NUMERIC] = NAME("Numeric"),
    [TYPE_INTEGER] = NAME("Integer"),
    [TYPE_FLOAT] = NAME("Float"),
    [TYPE_BOOLEAN] = NAME("Boolean"),
    [TYPE_STRING] = NAME("String"),
    [TYPE_ENUM] = NAME("Enum"),
    [TYPE_PATTERN] = NAME("Pattern"),
    [TYPE_REGEXP] = NAME("Regexp"),
    [TYPE_SEMVER] = NAME("SemVer"),
    [TYPE_SEMVER_RANGE] = NAME("SemVerRange"),
    [TYPE_TIMESPAN] = NAME("Timespan"),
    [TYPE_TIMESTAMP] = NAME("Timestamp"),
    [TYPE_BINARY] = NAME("Binary"),
    [TYPE_URI] = NAME("URI"),
    [TYPE_COLLECTION] = NAME("Collection"),
    [TYPE_ARRAY] = NAME("Array"),
    [TYPE_HASH] = NAME("Hash"),
    [TYPE_TUPLE] = NAME("Tuple"),
    [TYPE_STRUCT] = NAME("Struct"),
    [TYPE_VARIANT] = NAME("Variant"),
    [TYPE_OPTIONAL] = NAME("Optional"),
    [TYPE_NOT_UNDEF] = NAME("NotUndef"),
    [TYPE_SENSITIVE] = NAME("Sensitive"),
    [TYPE_ITERABLE] = NAME("Iterable"),
    [TYPE_TYPE] = NAME("Type"),
    [TYPE_INIT] = NAME("Init"),
    [TYPE_CATALOG_ENTRY] = NAME("CatalogEntry"),
    [TYPE_CLASS] = NAME("Class"),
    [TYPE_RESOURCE] = NAME("Resource"),
};

static const DataType bare[TYPE_KIND_COUNT] = {
    BARE(TYPE_ANY),           BARE(TYPE_UNIT),        BARE(TYPE_UNDEF),    BARE(TYPE_DEFAULT),
    BARE(TYPE_SCALAR),        BARE(TYPE_SCALAR_DATA), BARE(TYPE_NUMERIC),  BARE(TYPE_INTEGER),
    BARE(TYPE_FLOAT),         BARE(TYPE_BOOLEAN),     BARE(TYPE_STRING),   BARE(TYPE_ENUM),
    BARE(TYPE_PATTERN),       BARE(TYPE_REGEXP),      BARE(TYPE_TIMESPAN), BARE(TYPE_TIMESTAMP),
    BARE(TYPE_BINARY),        BARE(TYPE_COLLECTION),  BARE(TYPE_ARRAY),    BARE(TYPE_HASH),
    BARE(TYPE_TUPLE),         BARE(TYPE_STRUCT),      BARE(TYPE_VARIANT),  BARE(TYPE_OPTIONAL),
    BARE(TYPE_NOT_UNDEF),     BARE(TYPE_SENSITIVE),   BARE(TYPE_ITERABLE), BARE(TYPE_TYPE),
    BARE(TYPE_CATALOG_ENTRY), BARE(TYPE_CLASS),       BARE(TYPE_RESOURCE), BARE(TYPE_ALIAS),
    BARE(TYPE_UNRESOLVED),    BARE(TYPE_OPAQUE),      BARE(TYPE_SEMVER),   BARE(TYPE_SEMVER_RANGE),
    BARE(TYPE_URI),           BARE(TYPE_INIT),
};

enum { DATA, RICH_DATA_KEY, RICH_DATA, TYPE_SET, OBJECT };

static const DataType named[13] = {
    [DATA] = {TYPE_ALIAS, .name = NAME("Data"),
              PARTS(TYPE(TYPE_VARIANT, PARTS(&bare[TYPE_SCALAR_DATA], &bare[TYPE_UNDEF],
                                             TYPE(TYPE_HASH, PARTS(&bare[TYPE_STRING], &named[DATA])),
                                             TYPE(TYPE_ARRAY, PARTS(&named[DATA])))))},
    [RICH_DATA_KEY] = {TYPE_ALIAS, .name = NAME("RichDataKey"),
                       PARTS(TYPE(TYPE_VARIANT, PARTS(&bare[TYPE_STRING], &bare[TYPE_NUMERIC])))},
    [RICH_DATA] = {TYPE_ALIAS, .name = NAME("RichData"),
                   PARTS(TYPE(TYPE_VARIANT,
                              PARTS(&bare[TYPE_SCALAR], &bare[TYPE_SEMVER_RANGE], &bare[TYPE_BINARY],
                                    &bare[TYPE_SENSITIVE], &bare[TYPE_TYPE], &named[TYPE_SET],
                                    &bare[TYPE_URI], &named[OBJECT], &bare[TYPE_UNDEF], &bare[TYPE_DEFAULT],
                                    TYPE(TYPE_HASH, PARTS(&named[RICH_DATA_KEY], &named[RICH_DATA])),
                                    TYPE(TYPE_ARRAY, PARTS(&named[RICH_DATA])))))},
    [TYPE_SET] = OPAQUE("TypeSet"),
    [OBJECT] = OPAQUE("Object"),
    OPAQUE("Callable"),
    OPAQUE("Deferred"),
    OPAQUE("Error"),
    OPAQUE("Iterator"),
    OPAQUE("Puppet::LookupContext"),
    OPAQUE("Runtime"),
    {TYPE_ALIAS, .name = NAME("Puppet::LookupKey"), PARTS(&named[RICH_DATA_KEY])},
    {TYPE_ALIAS, .name = NAME("Puppet::LookupValue"), PARTS(&named[RICH_DATA])},
};

const DataType *datatype_builtin(Str name)
{
    for (TypeKind kind = 0; kind <= TYPE_RESOURCE; kind++)
        if (kind != TYPE_UNIT && str_equal_fold(name, kind_names[kind]))
            return &bare[kind];
    for (size_t i = 0; i < COUNT_OF(named); i++)
        if (str_equal_fold(name, named[i].name))
            return &named[i];
    return NULL;
}

const DataType *type_bare(TypeKind kind)
{
    return &bare[kind];
}

Str type_name(const DataType *type)
{
    return type->kind > TYPE_RESOURCE ? type->name : kind_names[type->kind];
}

bool visit_has(const Visit *visit, const DataType *first, const DataType *second)
{
    while (visit && (visit->first != first || visit->second != second))
        visit = visit->outer;
    return visit != NULL;
}

DataType *type_new(Run *run, TypeKind kind)
{
    DataType *type = NEW(run, DataType);
    type->kind = kind;
    return type;
}

void type_add_part(Run *run, DataType *type, const DataType *part)
{
    vec_push(run, &type->parts, part);
    type->depth = MAX_OF(type->depth, part->depth + 1);
}

DataType *type_wrap(Run *run, TypeKind kind, const DataType *part)
{
    DataType *type = type_new(run, kind);
    type_add_part(run, type, part);
    return type;
}

DataType *type_with_literal(Run *run, TypeKind kind, Value literal)
{
    DataType *type = type_new(run, kind);
    type->literals = (Array){NEW(run, Value), 1, 1};
    type->literals.items[0] = literal;
    return type;
}

int type_check_depth(Run *run, const DataType *type)
{
    if (type->depth > TYPE_DEPTH_MAX)
        return error_set(run, NO_POS, "this type is nested more than %d levels deep", TYPE_DEPTH_MAX);
    return 0;
}

static void add_alternative(Run *run, DataType *variant, const DataType *part)
{
    if (part->kind == TYPE_VARIANT) {
        FOR_EACH (inner, &part->parts)
            add_alternative(run, variant, *inner);
        return;
    }
    FOR_EACH (present, &variant->parts)
        if (datatype_equal(*present, part))
            return;
    type_add_part(run, variant, part);
}

const DataType *type_simplify_variant(Run *run, const DataType *variant)
{
    DataType *simple = type_new(run, TYPE_VARIANT);
    add_alternative(run, simple, variant);
    return simple->parts.count == 1 ? simple->parts.items[0] : simple;
}

const DataType *type_enum(Run *run, const Array *strings, bool ignores_case)
{
    DataType *type = type_new(run, TYPE_ENUM);
    StrList sorted = {0};
    FOR_EACH (string, strings)
        vec_push(run, &sorted, string->string);
    str_list_sort(&sorted);
    FOR_EACH (string, &sorted)
        if (string == sorted.items || !str_equal(*string, string[-1]))
            vec_push(run, &type->literals, value_string(*string));
    type->ignores_case = ignores_case;
    return type;
}

const DataType *datatype_resource(Run *run, Str name)
{
    if (name.len == 0 || str_equal_fold(name, STR("class")))
        return &bare[name.len ? TYPE_CLASS : TYPE_RESOURCE];
    Buf capitalised = {.run = run};
    for (size_t i = 0; i < name.len; i++) {
        unsigned char c = (unsigned char)name.ptr[i];
        buf_add_char(&capitalised, (char)(i == 0 || name.ptr[i - 1] == ':' ? toupper(c) : tolower(c)));
    }
    DataType *type = type_new(run, TYPE_RESOURCE);
    type->name = buf_str(&capitalised);
    return type;
}

bool datatype_is_resource(const DataType *type, Str *ret_name)
{
    type = type_resolve(type);
    if (type->kind != TYPE_RESOURCE && type->kind != TYPE_CLASS)
        return false;
    *ret_name = type->kind == TYPE_CLASS ? STR("Class") : type->name;
    return true;
}

Value datatype_to_value(Run *run, const DataType *type)
{
    Str name;
    if (type->literals.count && datatype_is_resource(type, &name))
        return value_reference(run, name, type->literals.items[0].string);
    return (Value){.kind = VALUE_TYPE, .type = type};
}

const DataType *datatype_from_value(Run *run, Value value)
{
    if (value.kind != VALUE_REFERENCE)
        return value.kind == VALUE_TYPE ? value.type : NULL;
    bool is_class = str_is(value.reference->type, "Class");
    DataType *type =
        type_with_literal(run, is_class ? TYPE_CLASS : TYPE_RESOURCE, value_string(value.reference->title));
    if (!is_class)
        type->name = value.reference->type;
    return type;
}

const DataType *type_resolve(const DataType *type)
{
    while (type->kind == TYPE_ALIAS && type->parts.count)
        type = type->parts.items[0];
    return type;
}

const DataType *type_part(const DataType *type, size_t index)
{
    return type->parts.count ? type->parts.items[MIN_OF(index, type->parts.count - 1)] : &bare[TYPE_ANY];
}

Range range_of_size(size_t size)
{
    return (Range){value_integer((int64_t)size), value_integer((int64_t)size)};
}

Range type_sizes(const DataType *type)
{
    if (type->range.low.kind != VALUE_UNDEF)
        return type->range;
    if (type->kind == TYPE_STRUCT || (type->kind == TYPE_TUPLE && type->parts.count))
        return range_of_size(type->parts.count);
    if (type->literals.count == 0 || (type->kind != TYPE_STRING && type->kind != TYPE_ENUM))
        return (Range){value_integer(0)};
    Range sizes = {value_integer(INT64_MAX), value_integer(0)};
    FOR_EACH (literal, &type->literals) {
        int64_t size = (int64_t)utf8_length(literal->string);
        sizes.low.integer = MIN_OF(sizes.low.integer, size);
        sizes.high.integer = MAX_OF(sizes.high.integer, size);
    }
    return sizes;
}

bool range_has(Range range, Value value)
{
    return range_covers(range, (Range){value, value});
}

bool range_covers(Range outer, Range inner)
{
    if (outer.low.kind != VALUE_UNDEF &&
        (inner.low.kind == VALUE_UNDEF || compare_numbers(outer.low, inner.low) > 0))
        return false;
    return outer.high.kind == VALUE_UNDEF ||
           (inner.high.kind != VALUE_UNDEF && compare_numbers(outer.high, inner.high) >= 0);
}

size_t type_find_key(const DataType *type, Value key)
{
    for (size_t i = 0; i < type->literals.count; i++)
        if (value_identical(type->literals.items[i], key))
            return i;
    return SIZE_MAX;
}

static bool has_every_part(const DataType *type, const DataType *other)
{
    FOR_EACH (wanted, &other->parts) {
        bool found = false;
        FOR_EACH (part, &type->parts)
            found = found || datatype_equal(*part, *wanted);
        if (!found)
            return false;
    }
    return true;
}

bool datatype_equal(const DataType *a, const DataType *b)
{
    if (a == b)
        return true;
    if (a->kind != b->kind || !str_equal_fold(a->name, b->name) || a->ignores_case != b->ignores_case ||
        !value_identical(a->range.low, b->range.low) || !value_identical(a->range.high, b->range.high) ||
        a->parts.count != b->parts.count || a->literals.count != b->literals.count)
        return false;
    if (a->kind == TYPE_PATTERN) {
        FOR_EACH (pattern, &a->literals)
            if (type_find_key(b, *pattern) == SIZE_MAX)
                return false;
        return true;
    }
    if (a->kind == TYPE_ALIAS || a->kind == TYPE_VARIANT)
        return a->kind == TYPE_ALIAS || has_every_part(a, b);
    for (size_t i = 0; i < a->parts.count; i++)
        if (!datatype_equal(a->parts.items[i], b->parts.items[i]) ||
            (a->optional && a->optional[i] != b->optional[i]))
            return false;
    return value_identical(value_array(&a->literals), value_array(&b->literals));
}
