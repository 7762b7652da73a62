/* Puppet's values. They are passed by value, live in the run's arena, and never change once shared.
 * A zeroed Value is undef. */
#pragma once

#include "base/map.h"
#include "base/run.h"

typedef enum ValueKind {
    VALUE_UNDEF,
    VALUE_DEFAULT,
    VALUE_BOOLEAN,
    VALUE_INTEGER,
    VALUE_FLOAT,
    VALUE_STRING,
    VALUE_BINARY, /* In .string. */
    VALUE_REGEXP, /* Its source, in .string. */
    VALUE_ARRAY,
    VALUE_HASH,
    VALUE_SENSITIVE,
    VALUE_TYPE,
    VALUE_REFERENCE, /* File['/etc/motd'], Class['ntp']. */
    VALUE_TIMESTAMP, /* Nanoseconds since 1970, in .integer. */
    VALUE_TIMESPAN,  /* Nanoseconds, in .integer. */
    VALUE_SEMVER,    /* In .notation, like the next two. */
    VALUE_SEMVER_RANGE,
    VALUE_URI,
    VALUE_DEFERRED,       /* Its attributes, in .hash. */
    VALUE_LOOKUP_CONTEXT, /* The same. See hiera/context.h. */
    VALUE_ERROR,          /* The same. */
} ValueKind;

typedef struct Array Array;
typedef struct Hash Hash;
typedef struct DataType DataType;

typedef struct Reference {
    Str type; /* Each segment capitalised: "File", "Ntp::Server". */
    Str title;
    bool is_attribute; /* It has been a resource's attribute, so it prints without quotes. Equality ignores
                          this. */
} Reference;

/* What a SemVer, a SemVerRange and a URI start with. The rest is their own modules' affair. */
typedef struct Notation {
    Str text;     /* As it prints. */
    Str identity; /* The same for two that are equal. */
} Notation;

typedef struct Value {
    ValueKind kind;
    bool is_raw; /* A string that Ruby holds as bytes, with no encoding. Only a printed catalog shows that. */
    union {
        bool boolean;
        int64_t integer;
        double real;
        Str string;
        const Array *array;
        const Hash *hash;
        const struct Value *sensitive;
        const DataType *type;
        const Reference *reference;
        const Notation *notation;
    };
} Value;

/* A vector: vec_push and FOR_EACH work on it. */
struct Array {
    Value *items;
    size_t count, capacity;
};

typedef struct HashEntry {
    Value key, value;
} HashEntry;

/* In the order of insertion. FOR_EACH visits its entries. */
struct Hash {
    HashEntry *items;
    size_t count, capacity;
    HashIndex index;
    /* Only in a hash that may be incomplete, and its copies: hash_get notes there what it did not find. */
    struct MissedKeys *missed;
};

typedef struct MissedKeys {
    Run *run;
    Hash keys; /* Their values are undef. */
} MissedKeys;

#define UNDEF ((Value){0})
/* An undef that Ruby sees as `:undef`, and not as nil. To the language it is undef. */
#define UNDEF_SYMBOL ((Value){.kind = VALUE_UNDEF, .boolean = true})
#define value_boolean(b) ((Value){.kind = VALUE_BOOLEAN, .boolean = (b)})
#define value_integer(i) ((Value){.kind = VALUE_INTEGER, .integer = (i)})
#define value_float(f) ((Value){.kind = VALUE_FLOAT, .real = (f)})
#define value_string(s) ((Value){.kind = VALUE_STRING, .string = (s)})
#define value_text(text) value_string(str_from(text))
#define value_array(a) ((Value){.kind = VALUE_ARRAY, .array = (a)})
#define value_hash(h) ((Value){.kind = VALUE_HASH, .hash = (h)})
Value value_reference(Run *run, Str type, Str title);
/* Also makes each string inside it a secret of the run. */
Value value_sensitive(Run *run, Value inner);
/* What a Sensitive holds; any other value as it is. */
Value value_unwrap(Value value);
/* Whether it is of that kind, or has such a value inside. */
bool value_holds(Value value, ValueKind kind);
#define value_holds_sensitive(value) value_holds(value, VALUE_SENSITIVE)

static inline bool value_is_number(Value value)
{
    return value.kind == VALUE_INTEGER || value.kind == VALUE_FLOAT;
}

static inline bool value_is_time(Value value)
{
    return value.kind == VALUE_TIMESTAMP || value.kind == VALUE_TIMESPAN;
}

static inline bool value_has_notation(Value value)
{
    return value.kind == VALUE_SEMVER || value.kind == VALUE_SEMVER_RANGE || value.kind == VALUE_URI;
}

static inline bool value_is_object(Value value)
{
    return value.kind == VALUE_DEFERRED || value.kind == VALUE_ERROR || value.kind == VALUE_LOOKUP_CONTEXT;
}

/* A new array of these two. */
Value value_pair(Run *run, Value first, Value second);

/* Only undef and false are false. */
bool value_is_true(Value value);
bool value_is_undef_symbol(Value value);
/* The value with each undef inside it made UNDEF_SYMBOL, if the run's dialect has that. */
Value value_for_older_ruby(Run *run, Value value);
/* The equality of hash keys: case matters, and 1 is not 1.0. Puppet's `==` is looser. */
bool value_identical(Value a, Value b);
/* "String", "Undef", "Array": for messages. */
const char *value_kind_name(Value value);
/* The items of nested arrays in one array. Any other value gives an array of itself, and undef none. */
const Array *value_flatten(Run *run, Value value);

/* NULL if absent. */
const Value *hash_get(const Hash *hash, Value key);
const Value *hash_get_text(const Hash *hash, const char *key);
/* Adds, or replaces in place. */
void hash_set(Run *run, Hash *hash, Value key, Value value);
void hash_set_text(Run *run, Hash *hash, const char *key, Value value);
Hash *hash_copy(Run *run, const Hash *hash);

/* Read access to a scope's variables, for the layers below the evaluator: Hiera and the Ruby helper. */
typedef struct Variables {
    /* `name` has no `$`, and may be qualified. 1 if it is defined, 0 if not, -1 on failure. */
    int (*get)(Run *run, void *context, Str name, Value *ret_value);
    void *context;
} Variables;
