#include "lang/value.h"
#include "base/dialect.h"
#include "base/secrets.h"
#include "lang/datatype.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

/* Up to this many entries, a search is faster than an index. */
#define HASH_UNINDEXED_MAX 8

/* The walks here have no way to fail. So a value nested beyond the stack, which only a runaway manifest
 * builds, ends the run as running out of memory does. */
static void require_stack(Value value)
{
    /* It is large, and is written only just before the exit. */
    static Run scratch;
    if ((value.kind == VALUE_ARRAY || value.kind == VALUE_HASH) && run_check_stack(&scratch, NO_POS) < 0) {
        dprintf(STDERR_FILENO, "Error: a value's arrays and hashes are nested too deeply\n");
        _exit(1);
    }
}

Value value_reference(Run *run, Str type, Str title)
{
    Reference *reference = NEW(run, Reference);
    *reference = (Reference){type, title};
    return (Value){.kind = VALUE_REFERENCE, .reference = reference};
}

Value value_pair(Run *run, Value first, Value second)
{
    Array *pair = NEW(run, Array);
    *pair = (Array){NEW_ARRAY(run, Value, 2), 2, 2};
    pair->items[0] = first;
    pair->items[1] = second;
    return value_array(pair);
}

static void add_secrets(Run *run, Value value)
{
    require_stack(value);
    if (value.kind == VALUE_STRING || value.kind == VALUE_BINARY)
        secrets_add(run, value.string);
    else if (value_has_notation(value))
        secrets_add(run, value.notation->text);
    else if (value.kind == VALUE_INTEGER)
        secrets_add(run, str_format(run, "%" PRId64, value.integer));
    else if (value.kind == VALUE_ARRAY)
        FOR_EACH (item, value.array)
            add_secrets(run, *item);
    else if (value.kind == VALUE_HASH)
        FOR_EACH (entry, value.hash)
            add_secrets(run, entry->value);
}

Value value_sensitive(Run *run, Value inner)
{
    add_secrets(run, inner);
    Value *held = NEW(run, Value);
    *held = inner;
    return (Value){.kind = VALUE_SENSITIVE, .sensitive = held};
}

Value value_unwrap(Value value)
{
    while (value.kind == VALUE_SENSITIVE)
        value = *value.sensitive;
    return value;
}

bool value_holds(Value value, ValueKind kind)
{
    require_stack(value);
    if (value.kind == kind)
        return true;
    if (value.kind == VALUE_ARRAY)
        FOR_EACH (item, value.array)
            if (value_holds(*item, kind))
                return true;
    if (value.kind == VALUE_HASH || value_is_object(value))
        FOR_EACH (entry, value.hash)
            if (value_holds(entry->key, kind) || value_holds(entry->value, kind))
                return true;
    return value.kind == VALUE_SENSITIVE && value_holds(*value.sensitive, kind);
}

bool value_is_true(Value value)
{
    return value.kind == VALUE_BOOLEAN ? value.boolean : value.kind != VALUE_UNDEF;
}

bool value_is_undef_symbol(Value value)
{
    return value.kind == VALUE_UNDEF && value.boolean;
}

static Value with_undef_symbols(Run *run, Value value)
{
    require_stack(value);
    if (value.kind == VALUE_ARRAY) {
        Array *items = NEW(run, Array);
        FOR_EACH (item, value.array)
            vec_push(run, items, with_undef_symbols(run, *item));
        return value_array(items);
    }
    if (value.kind == VALUE_HASH) {
        Hash *entries = NEW(run, Hash);
        FOR_EACH (entry, value.hash)
            hash_set(run, entries, with_undef_symbols(run, entry->key),
                     with_undef_symbols(run, entry->value));
        return value_hash(entries);
    }
    return value.kind == VALUE_UNDEF ? UNDEF_SYMBOL : value;
}

Value value_for_older_ruby(Run *run, Value value)
{
    if (value.kind == VALUE_UNDEF)
        return UNDEF;
    bool changes = dialect_has(run, DIALECT_UNDEF_SYMBOL) && value_holds(value, VALUE_UNDEF);
    return changes ? with_undef_symbols(run, value) : value;
}

static bool arrays_identical(const Array *a, const Array *b)
{
    if (a->count != b->count)
        return false;
    for (size_t i = 0; i < a->count; i++)
        if (!value_identical(a->items[i], b->items[i]))
            return false;
    return true;
}

static bool hashes_identical(const Hash *a, const Hash *b)
{
    FOR_EACH (entry, a) {
        const Value *other = hash_get(b, entry->key);
        if (!other || !value_identical(entry->value, *other))
            return false;
    }
    return a->count == b->count;
}

bool value_identical(Value a, Value b)
{
    require_stack(a);
    if (a.kind != b.kind)
        return false;
    switch (a.kind) {
    case VALUE_UNDEF:
    case VALUE_DEFAULT:
        return true;
    case VALUE_BOOLEAN:
        return a.boolean == b.boolean;
    case VALUE_INTEGER:
    case VALUE_TIMESTAMP:
    case VALUE_TIMESPAN:
        return a.integer == b.integer;
    case VALUE_FLOAT:
        return a.real == b.real;
    case VALUE_STRING:
    case VALUE_BINARY:
    case VALUE_REGEXP:
        return str_equal(a.string, b.string);
    case VALUE_SEMVER:
    case VALUE_SEMVER_RANGE:
    case VALUE_URI:
        return str_equal(a.notation->identity, b.notation->identity);
    case VALUE_ARRAY:
        return arrays_identical(a.array, b.array);
    case VALUE_HASH:
    case VALUE_DEFERRED:
    case VALUE_LOOKUP_CONTEXT:
    case VALUE_ERROR:
        return hashes_identical(a.hash, b.hash);
    case VALUE_SENSITIVE:
        return value_identical(*a.sensitive, *b.sensitive);
    case VALUE_TYPE:
        return datatype_equal(a.type, b.type);
    case VALUE_REFERENCE:
        return str_equal(a.reference->type, b.reference->type) &&
               str_equal(a.reference->title, b.reference->title);
    }
    return false;
}

const char *value_kind_name(Value value)
{
    static const char *const names[] = {
        [VALUE_UNDEF] = "Undef",
        [VALUE_DEFAULT] = "Default",
        [VALUE_BOOLEAN] = "Boolean",
        [VALUE_INTEGER] = "Integer",
        [VALUE_FLOAT] = "Float",
        [VALUE_STRING] = "String",
        [VALUE_BINARY] = "Binary",
        [VALUE_REGEXP] = "Regexp",
        [VALUE_ARRAY] = "Array",
        [VALUE_HASH] = "Hash",
        [VALUE_SENSITIVE] = "Sensitive",
        [VALUE_TYPE] = "Type",
        [VALUE_REFERENCE] = "Resource",
        [VALUE_TIMESTAMP] = "Timestamp",
        [VALUE_TIMESPAN] = "Timespan",
        [VALUE_LOOKUP_CONTEXT] = "Puppet::LookupContext",
        [VALUE_DEFERRED] = "Deferred",
        [VALUE_ERROR] = "Error",
        [VALUE_SEMVER] = "SemVer",
        [VALUE_SEMVER_RANGE] = "SemVerRange",
        [VALUE_URI] = "URI",
    };
    return names[value.kind];
}

static void add_flattened(Run *run, Array *flat, Value value)
{
    require_stack(value);
    if (value.kind != VALUE_ARRAY) {
        vec_push(run, flat, value);
        return;
    }
    FOR_EACH (item, value.array)
        add_flattened(run, flat, *item);
}

const Array *value_flatten(Run *run, Value value)
{
    Array *flat = NEW(run, Array);
    if (value.kind == VALUE_UNDEF)
        return flat;
    /* Most are flat already. */
    flat->capacity = value.kind == VALUE_ARRAY ? value.array->count : 1;
    flat->items = flat->capacity ? NEW_ARRAY(run, Value, flat->capacity) : NULL;
    add_flattened(run, flat, value);
    return flat;
}

/* Identical keys hash alike. Keys of the rarer kinds are told apart by comparison alone. */
static uint64_t key_hash(Value key)
{
    require_stack(key);
    uint64_t hash = key.kind;
    if (key.kind == VALUE_STRING || key.kind == VALUE_REGEXP || key.kind == VALUE_BINARY)
        return str_hash(key.string);
    if (key.kind == VALUE_FLOAT && key.real != 0)
        return str_hash((Str){(const char *)&key.real, sizeof key.real});
    if (key.kind == VALUE_INTEGER || value_is_time(key))
        return (uint64_t)key.integer;
    if (value_has_notation(key))
        return str_hash(key.notation->identity);
    if (key.kind == VALUE_REFERENCE)
        return str_hash(key.reference->title);
    if (key.kind == VALUE_ARRAY)
        FOR_EACH (item, key.array)
            hash = hash * 31 + key_hash(*item);
    if (key.kind == VALUE_HASH)
        FOR_EACH (entry, key.hash)
            hash += key_hash(entry->key) * 31 ^ key_hash(entry->value);
    return hash;
}

static const Value *hash_find(const Hash *hash, Value key)
{
    if (hash->index.count != hash->count) {
        FOR_EACH (entry, hash)
            if (value_identical(entry->key, key))
                return &entry->value;
        return NULL;
    }
    uint64_t wanted = key_hash(key);
    /* A longer hash may share the index: see lang/extend.c. */
    for (size_t cursor = 0, position; hash_index_next(&hash->index, wanted, &cursor, &position);)
        if (position < hash->count && value_identical(hash->items[position].key, key))
            return &hash->items[position].value;
    return NULL;
}

const Value *hash_get(const Hash *hash, Value key)
{
    const Value *value = hash_find(hash, key);
    if (!value && hash->missed && key.kind == VALUE_STRING)
        hash_set(hash->missed->run, &hash->missed->keys,
                 value_string(str_copy(hash->missed->run, key.string)), UNDEF);
    return value;
}

const Value *hash_get_text(const Hash *hash, const char *key)
{
    return hash_get(hash, value_text(key));
}

void hash_set(Run *run, Hash *hash, Value key, Value value)
{
    Value *present = (Value *)hash_find(hash, key);
    if (present) {
        *present = value;
        return;
    }
    vec_push(run, hash, (HashEntry){key, value});
    if (hash->count > HASH_UNINDEXED_MAX)
        for (size_t i = hash->index.count; i < hash->count; i++)
            hash_index_add(run, &hash->index, key_hash(hash->items[i].key), i);
}

void hash_set_text(Run *run, Hash *hash, const char *key, Value value)
{
    hash_set(run, hash, value_text(key), value);
}

Hash *hash_copy(Run *run, const Hash *hash)
{
    Hash *copy = NEW(run, Hash);
    copy->missed = hash->missed;
    if (hash->count && hash->index.count == hash->count) {
        copy->items =
            memcpy(NEW_ARRAY(run, HashEntry, hash->count), hash->items, hash->count * sizeof(HashEntry));
        copy->count = copy->capacity = hash->count;
        copy->index = hash_index_copy(run, &hash->index);
        return copy;
    }
    FOR_EACH (entry, hash)
        hash_set(run, copy, entry->key, entry->value);
    return copy;
}
