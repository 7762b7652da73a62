/* What a data type is made of. Only lang/ looks inside. */
#pragma once

#include "lang/datatype.h"

/* Each comment names the members of DataType that are in use. A bare type, such as `Array`, has none. */
typedef enum TypeKind {
    TYPE_ANY,
    TYPE_UNIT, /* The element of an empty collection: it fits everything. */
    TYPE_UNDEF,
    TYPE_DEFAULT,
    TYPE_SCALAR,
    TYPE_SCALAR_DATA,
    TYPE_NUMERIC,
    TYPE_INTEGER, /* range */
    TYPE_FLOAT,   /* range */
    TYPE_BOOLEAN, /* One literal. */
    TYPE_STRING,  /* range of sizes, or one literal. */
    TYPE_ENUM,    /* literals, sorted; ignores_case */
    TYPE_PATTERN, /* literals */
    TYPE_REGEXP,  /* One literal. */
    TYPE_SEMVER,  /* literals are SemVerRanges. */
    TYPE_SEMVER_RANGE,
    TYPE_TIMESPAN,  /* range */
    TYPE_TIMESTAMP, /* range */
    TYPE_BINARY,
    TYPE_URI,        /* One literal, a hash of patterns for its parts. */
    TYPE_COLLECTION, /* range of sizes */
    TYPE_ARRAY,      /* One part; range of sizes. */
    TYPE_HASH,       /* Two parts; range of sizes. */
    TYPE_TUPLE,      /* parts, of which the last repeats; range of sizes. */
    TYPE_STRUCT,     /* literals are the keys, parts their types; optional */
    TYPE_VARIANT,    /* parts */
    TYPE_OPTIONAL,   /* One part, like the next four. */
    TYPE_NOT_UNDEF,
    TYPE_SENSITIVE,
    TYPE_ITERABLE,
    TYPE_TYPE,
    TYPE_INIT, /* One part, the type to be made; literals are further arguments for that. */
    TYPE_CATALOG_ENTRY,
    TYPE_CLASS,      /* One literal, the title. */
    TYPE_RESOURCE,   /* name; one literal, the title. */
    TYPE_ALIAS,      /* name; one part, once it is defined. */
    TYPE_UNRESOLVED, /* name */
    TYPE_OPAQUE,     /* name; literals are its arguments. Of these, only the object types have values. */
    TYPE_KIND_COUNT,
} TypeKind;

/* Undef is no bound. A range of sizes that was given always has a low one. */
typedef struct Range {
    Value low, high;
} Range;

struct DataType {
    TypeKind kind;
    unsigned depth;
    Str name;
    Range range;
    VEC(const DataType *) parts;
    Array literals;
    const bool *optional;
    bool ignores_case;
};

/* A chain of the aliases that a walk is inside, which keeps it from circling. */
typedef struct Visit {
    const DataType *first, *second;
    const struct Visit *outer;
} Visit;

bool visit_has(const Visit *visit, const DataType *first, const DataType *second);

const DataType *type_bare(TypeKind kind);
/* "Array", or the name of an alias or an opaque type. */
Str type_name(const DataType *type);
DataType *type_new(Run *run, TypeKind kind);
void type_add_part(Run *run, DataType *type, const DataType *part);
DataType *type_wrap(Run *run, TypeKind kind, const DataType *part);
DataType *type_with_literal(Run *run, TypeKind kind, Value literal);
/* Of the variant's parts, flattened and without repeats. One part gives itself. */
const DataType *type_simplify_variant(Run *run, const DataType *variant);
const DataType *type_enum(Run *run, const Array *strings, bool ignores_case);
int type_check_depth(Run *run, const DataType *type);

/* What an alias stands for; any other type as it is. */
const DataType *type_resolve(const DataType *type);
/* Any where there is none, and the last one past the end. */
const DataType *type_part(const DataType *type, size_t index);
/* The sizes that its instances may have. */
Range type_sizes(const DataType *type);
Range range_of_size(size_t size);
bool range_has(Range range, Value value);
bool range_covers(Range outer, Range inner);
/* The position of a Struct's key, or SIZE_MAX. */
size_t type_find_key(const DataType *type, Value key);
int type_accepts_undef(Run *run, const DataType *type);

/* Checks the arguments of an opaque type, and gives it those that say something. */
int type_build_opaque(Run *run, DataType *type, const Array *arguments);
/* For a URI or an Error type, and a value or another type of the same name. 1, 0 or -1. */
int type_attributes_fit(Run *run, const DataType *type, Value value);
int type_attributes_include(Run *run, const DataType *to, const DataType *from);
/* A plain type with the same instances as an Init type. */
int type_expand_init(Run *run, const DataType *init, const DataType **ret_type);
/* What `Init[T](value)` calls `T.new` with. */
int type_init_arguments(Run *run, const DataType *init, Value value, Array *ret_arguments);

/* As type($value, reduced) gives it. */
int type_infer_reduced(Run *run, Value value, const DataType **ret_type);
/* Without its sizes, ranges and literals. */
const DataType *type_generalize(Run *run, const DataType *type);
/* With every alias spelled out. */
void type_append_expanded(Buf *out, const DataType *type);
