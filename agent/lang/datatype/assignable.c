/* Does one type include another? Where Puppet's answer is not that of sets, this gives Puppet's. */
#include "lang/datatype/model.h"
#include "lang/semver.h"

typedef struct Question {
    Run *run;
    const Visit *open;    /* The questions about aliases that are being asked further out. */
    const Visit *assumed; /* Those of them beyond a container. They are taken as true. */
} Question;

static int includes(Question question, const DataType *to, const DataType *from);

static bool is_string_kind(TypeKind kind)
{
    return kind == TYPE_STRING || kind == TYPE_ENUM || kind == TYPE_PATTERN;
}

static bool is_opaque(const DataType *type, const char *name)
{
    return type->kind == TYPE_OPAQUE && str_is(type->name, name);
}

static bool covers_sizes(const DataType *to, const DataType *from)
{
    return range_covers(type_sizes(to), type_sizes(from));
}

static bool covers_literal(const DataType *to, const DataType *from)
{
    return to->literals.count == 0 ||
           value_identical(value_array(&to->literals), value_array(&from->literals));
}

static int string_includes(Run *run, const DataType *to, const DataType *from)
{
    if (!is_string_kind(from->kind))
        return 0;
    if (to->literals.count == 0)
        return covers_sizes(to, from);
    if (from->kind == TYPE_PATTERN || from->literals.count == 0)
        return 0;
    if (from->ignores_case && !to->ignores_case && to->kind != TYPE_PATTERN)
        return 0;
    int all = 1;
    for (size_t i = 0; all > 0 && i < from->literals.count; i++)
        all = datatype_is_instance(run, to, from->literals.items[i]);
    return all;
}

/* `to` is an Array or a Tuple. */
static int sequence_includes(Question question, const DataType *to, const DataType *from)
{
    if (from->kind != TYPE_ARRAY && from->kind != TYPE_TUPLE)
        return 0;
    size_t count = from->parts.count;
    if (from->kind == TYPE_ARRAY) {
        count = to->parts.count;
        if (from->range.high.kind != VALUE_UNDEF)
            count = MIN_OF(count, (size_t)from->range.high.integer);
    }
    bool is_bare_tuple = from->kind == TYPE_TUPLE && count == 0;
    int all = is_bare_tuple && to->kind == TYPE_ARRAY ? range_has(type_sizes(to), value_integer(0))
                                                      : covers_sizes(to, from);
    for (size_t i = 0; all > 0 && i < count; i++)
        all = includes(question, type_part(to, i), type_part(from, i));
    return all;
}

static int hash_includes(Question question, const DataType *to, const DataType *from)
{
    int all = (from->kind == TYPE_HASH || from->kind == TYPE_STRUCT) && covers_sizes(to, from);
    if (from->kind == TYPE_HASH) {
        for (size_t i = 0; all > 0 && i < 2; i++)
            all = includes(question, type_part(to, i), type_part(from, i));
        return all;
    }
    for (size_t i = 0; all > 0 && i < from->parts.count; i++) {
        all = datatype_is_instance(question.run, type_part(to, 0), from->literals.items[i]);
        if (all > 0)
            all = includes(question, type_part(to, 1), from->parts.items[i]);
    }
    return all;
}

static int struct_includes_hash(Question question, const DataType *to, const DataType *from)
{
    Range sizes = {value_integer(0), value_integer((int64_t)to->parts.count)};
    int all = 1;
    for (size_t i = 0; all > 0 && i < to->parts.count; i++) {
        if (to->optional[i])
            continue;
        sizes.low.integer++;
        all = includes(question, to->parts.items[i], type_part(from, 1));
        if (all > 0)
            all = includes(question, type_bare(TYPE_STRING), type_part(from, 0));
    }
    return all > 0 ? range_covers(sizes, type_sizes(from)) : all;
}

static int struct_includes(Question question, const DataType *to, const DataType *from)
{
    if (from->kind == TYPE_HASH)
        return struct_includes_hash(question, to, from);
    size_t shared = 0;
    int all = from->kind == TYPE_STRUCT;
    for (size_t i = 0; all > 0 && i < to->parts.count; i++) {
        size_t position = type_find_key(from, to->literals.items[i]);
        if (position == SIZE_MAX) {
            all = to->optional[i];
            continue;
        }
        shared++;
        all = to->optional[i] || !from->optional[position];
        if (all)
            all = includes(question, to->parts.items[i], from->parts.items[position]);
    }
    return all > 0 ? shared == from->parts.count : all;
}

static const DataType *variant_of(Run *run, const DataType *type)
{
    DataType *variant = type_new(run, TYPE_VARIANT);
    variant->parts = type->parts;
    return type_simplify_variant(run, variant);
}

/* What iterating over an instance gives; NULL if that cannot be done. */
static const DataType *element_type(Run *run, const DataType *type)
{
    DataType *element;
    switch (type->kind) {
    case TYPE_STRING:
    case TYPE_ENUM:
        element = type_new(run, TYPE_STRING);
        element->range = range_of_size(1);
        return element;
    case TYPE_INTEGER:
        return type_bare(TYPE_INTEGER);
    case TYPE_ARRAY:
    case TYPE_COLLECTION:
    case TYPE_ITERABLE:
        return type_part(type, 0);
    case TYPE_TUPLE:
        return variant_of(run, type);
    case TYPE_HASH:
    case TYPE_STRUCT:
        element =
            type_wrap(run, TYPE_TUPLE,
                      type->kind == TYPE_HASH ? type_part(type, 0) : type_enum(run, &type->literals, false));
        type_add_part(run, element, type->kind == TYPE_HASH ? type_part(type, 1) : variant_of(run, type));
        return element;
    case TYPE_TYPE: {
        Value inner = {.kind = VALUE_TYPE, .type = type_part(type, 0)};
        return datatype_is_instance(run, type_bare(TYPE_ITERABLE), inner) > 0 ? inner.type : NULL;
    }
    default:
        return is_opaque(type, "Iterator") ? type_bare(TYPE_ANY) : NULL;
    }
}

static int opaque_includes(Run *run, const DataType *to, const DataType *from)
{
    if (is_opaque(to, "Object") && (is_opaque(from, "Deferred") || is_opaque(from, "Error")))
        return 1;
    if (from->kind != TYPE_OPAQUE || !str_equal(to->name, from->name))
        return 0;
    if (is_opaque(to, "Error"))
        return type_attributes_include(run, to, from);
    if (is_opaque(to, "Iterator") && to->literals.count && from->literals.count)
        return datatype_is_assignable(run, datatype_from_value(run, to->literals.items[0]),
                                      datatype_from_value(run, from->literals.items[0]));
    if (to->literals.count && from->literals.count)
        return error_unsupported(run, NO_POS, "comparing two %.*s types is not supported", STR_ARG(to->name));
    return to->literals.count == 0;
}

/* For a `to` that holds no other type. */
static int simple_includes(Run *run, const DataType *to, const DataType *from)
{
    TypeKind kind = from->kind;
    switch (to->kind) {
    case TYPE_SCALAR:
        return kind >= TYPE_SCALAR && kind <= TYPE_TIMESTAMP;
    case TYPE_SCALAR_DATA:
        return kind >= TYPE_SCALAR_DATA && kind <= TYPE_PATTERN;
    case TYPE_NUMERIC:
        return kind >= TYPE_NUMERIC && kind <= TYPE_FLOAT;
    case TYPE_STRING:
    case TYPE_ENUM:
    case TYPE_PATTERN:
        return string_includes(run, to, from);
    case TYPE_COLLECTION:
        return kind >= TYPE_COLLECTION && kind <= TYPE_STRUCT && covers_sizes(to, from);
    case TYPE_CATALOG_ENTRY:
        return kind >= TYPE_CATALOG_ENTRY && kind <= TYPE_RESOURCE;
    case TYPE_SEMVER:
        return kind == TYPE_SEMVER &&
               (to->literals.count == 0 ||
                (from->literals.count && semver_ranges_cover(run, &to->literals, &from->literals)));
    case TYPE_URI:
        return kind == TYPE_URI ? type_attributes_include(run, to, from) : 0;
    case TYPE_OPAQUE:
        return opaque_includes(run, to, from);
    default:
        return kind == to->kind && (to->name.len == 0 || str_equal_fold(to->name, from->name)) &&
               range_covers(to->range, from->range) && covers_literal(to, from);
    }
}

/* `from` is no alias and no union. */
static int includes_single(Question question, const DataType *to, const DataType *from)
{
    int found = 0;
    if (to->kind != TYPE_VARIANT && to->kind != TYPE_OPTIONAL && to->kind != TYPE_NOT_UNDEF)
        question.assumed = question.open;
    switch (to->kind) {
    case TYPE_VARIANT:
        for (size_t i = 0; found == 0 && i < to->parts.count; i++)
            found = includes(question, to->parts.items[i], from);
        return found;
    case TYPE_OPTIONAL:
        return from->kind == TYPE_UNDEF ? 1 : includes(question, type_part(to, 0), from);
    case TYPE_NOT_UNDEF:
        TRY(found = includes(question, from, type_bare(TYPE_UNDEF)));
        return found ? 0 : includes(question, type_part(to, 0), from);
    case TYPE_SENSITIVE:
    case TYPE_TYPE:
        if (from->kind != to->kind || (to->parts.count && !from->parts.count))
            return 0;
        return includes(question, type_part(to, 0), type_part(from, 0));
    case TYPE_INIT:
        if (from->kind == TYPE_INIT)
            return includes(question, type_part(to, 0), type_part(from, 0));
        TRY(type_expand_init(question.run, to, &to));
        return includes(question, to, from);
    case TYPE_ITERABLE:
        from = element_type(question.run, from);
        return from ? includes(question, type_part(to, 0), from) : 0;
    case TYPE_ARRAY:
    case TYPE_TUPLE:
        return sequence_includes(question, to, from);
    case TYPE_HASH:
        return hash_includes(question, to, from);
    case TYPE_STRUCT:
        return struct_includes(question, to, from);
    default:
        return simple_includes(question.run, to, from);
    }
}

static int includes(Question question, const DataType *to, const DataType *from)
{
    TRY(run_check_stack(question.run, NO_POS));
    if (to->kind == TYPE_ANY || to->kind == TYPE_UNIT || from->kind == TYPE_UNIT || datatype_equal(to, from))
        return 1;
    if (type_resolve(to) != to || type_resolve(from) != from) {
        /* An alias that circles back without a container between adds nothing to its other alternatives. */
        if (visit_has(question.open, to, from))
            return from->kind == TYPE_ALIAS || visit_has(question.assumed, to, from);
        Visit visit = {to, from, question.open};
        return includes((Question){question.run, &visit, question.assumed}, type_resolve(to),
                        type_resolve(from));
    }
    if (from->kind == TYPE_VARIANT && from->parts.count == 0)
        return to->kind == TYPE_NOT_UNDEF && to->parts.count == 0;
    if (from->kind == TYPE_VARIANT && to->kind == TYPE_VARIANT && to->parts.count == 0)
        return 1;
    if (from->kind == TYPE_VARIANT || from->kind == TYPE_OPTIONAL) {
        int all = from->kind == TYPE_OPTIONAL ? includes(question, to, type_bare(TYPE_UNDEF)) : 1;
        for (size_t i = 0; all > 0 && i < from->parts.count; i++)
            all = includes(question, to, from->parts.items[i]);
        return all;
    }
    if (from->kind == TYPE_NOT_UNDEF) {
        int removes_undef = includes(question, type_part(from, 0), type_bare(TYPE_UNDEF));
        if (removes_undef <= 0)
            return removes_undef < 0 ? -1 : includes(question, to, type_part(from, 0));
    }
    return includes_single(question, to, from);
}

int datatype_is_assignable(Run *run, const DataType *to, const DataType *from)
{
    return includes((Question){run, NULL}, to, from);
}

int type_accepts_undef(Run *run, const DataType *type)
{
    return datatype_is_assignable(run, type, type_bare(TYPE_UNDEF));
}
