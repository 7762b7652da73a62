#include "hiera/merge.h"

#include "base/suggest.h"
#include "lang/format.h"

#include <stdlib.h>

static const char *const strategy_names[] = {"first", "unique", "hash", "deep"};

const char *strategy_name(const Strategy *strategy)
{
    return strategy_names[strategy->kind];
}

/* Puppet has these two for version 3, and gives their options to its library unchecked. */
static bool is_unconstrained(Value name)
{
    return value_identical(name, value_text("unconstrained_deep")) ||
           value_identical(name, value_text("reverse_deep"));
}

static int parse_kind(Run *run, Value name, Strategy *strategy)
{
    Suggestion nearest = {.typed = name.kind == VALUE_STRING ? name.string : STR("")};
    strategy->is_reversed = str_is(nearest.typed, "reverse_deep");
    if (is_unconstrained(name) || str_is(nearest.typed, "default")) {
        strategy->kind = is_unconstrained(name) ? MERGE_DEEP : MERGE_FIRST;
        return 0;
    }
    for (size_t kind = 0; kind < COUNT_OF(strategy_names); kind++) {
        if (str_is(nearest.typed, strategy_names[kind])) {
            strategy->kind = (MergeKind)kind;
            return 0;
        }
        suggest_consider(&nearest, str_from(strategy_names[kind]));
    }
    return error_set(run, NO_POS, "the merge strategy must be first, unique, hash or deep, not %s%s",
                     format_for_message(run, name), suggest_text(run, &nearest));
}

static int parse_option(Run *run, const HashEntry *option, bool unconstrained, Strategy *strategy)
{
    Str name = option->key.kind == VALUE_STRING ? option->key.string : STR("");
    Value value = option->value;
    bool is_prefix = str_is(name, "knockout_prefix");
    bool *flag = str_is(name, "merge_hash_arrays")    ? &strategy->merge_hash_arrays
                 : str_is(name, "sort_merged_arrays") ? &strategy->sort_merged_arrays
                                                      : NULL;
    if (str_is(name, "strategy"))
        return 0;
    bool is_known = is_prefix || flag || str_is(name, "merge_debug");
    if (unconstrained && !is_known)
        return value_is_true(value) ? error_unsupported(run, NO_POS, "the merge option %s is not supported",
                                                        format_for_message(run, option->key))
                                    : 0;
    if (strategy->kind != MERGE_DEEP || !is_known)
        return error_set(run, NO_POS, "a '%s' merge has no option %s", strategy_name(strategy),
                         format_for_message(run, option->key));
    if (value.kind == VALUE_UNDEF)
        return 0;
    if (is_prefix ? value.kind != VALUE_STRING || value.string.len == 0 : value.kind != VALUE_BOOLEAN)
        return error_set(run, NO_POS, "the merge option '%.*s' must be %s", STR_ARG(name),
                         is_prefix ? "text, and not empty" : "true or false");
    if (is_prefix)
        strategy->knockout_prefix = value.string;
    if (flag)
        *flag = value.boolean;
    return 0;
}

int strategy_parse(Run *run, Value merge, Strategy *ret_strategy)
{
    Strategy strategy = {MERGE_FIRST};
    if (merge.kind == VALUE_HASH) {
        const Value *name = hash_get_text(merge.hash, "strategy");
        if (!name)
            return error_set(run, NO_POS, "a hash given as 'merge' needs the key 'strategy'");
        TRY(parse_kind(run, *name, &strategy));
        FOR_EACH (option, merge.hash)
            TRY(parse_option(run, option, is_unconstrained(*name), &strategy));
    } else if (merge.kind != VALUE_UNDEF) {
        TRY(parse_kind(run, merge, &strategy));
    }
    *ret_strategy = strategy;
    return 0;
}

static Array *array_union(Run *run, const Array *first, const Array *second)
{
    Hash seen = {0};
    Array *result = NEW(run, Array);
    for (size_t i = 0; i < first->count + second->count; i++) {
        Value item = i < first->count ? first->items[i] : second->items[i - first->count];
        if (hash_get(&seen, item))
            continue;
        hash_set(run, &seen, item, UNDEF);
        vec_push(run, result, item);
    }
    return result;
}

static const Array *as_flat_array(Run *run, Value value)
{
    Array *wrapped = NEW(run, Array);
    vec_push(run, wrapped, value);
    return value_flatten(run, value_array(wrapped));
}

static int merge_unique(Run *run, Value higher, Value lower, Value *ret_value)
{
    if (lower.kind == VALUE_HASH || lower.kind == VALUE_UNDEF)
        return error_set(run, NO_POS, "a 'unique' merge takes scalars and arrays, not %s",
                         value_kind_name(lower));
    *ret_value = value_array(array_union(run, higher.array, as_flat_array(run, lower)));
    return 0;
}

static int merge_hash(Run *run, Value higher, Value lower, Value *ret_value)
{
    if (higher.kind != VALUE_HASH || lower.kind != VALUE_HASH)
        return error_set(run, NO_POS, "a 'hash' merge takes hashes, not %s",
                         value_kind_name(higher.kind != VALUE_HASH ? higher : lower));
    Hash *result = hash_copy(run, lower.hash);
    FOR_EACH (entry, higher.hash)
        hash_set(run, result, entry->key, entry->value);
    *ret_value = value_hash(result);
    return 0;
}

static int merge_deep(Run *run, const Strategy *strategy, Value higher, Value lower, Value *ret_value);

static bool is_knockout(const Strategy *strategy, Value value)
{
    return strategy->knockout_prefix.len > 0 && value.kind == VALUE_STRING &&
           str_starts_with(value.string, strategy->knockout_prefix);
}

static int merge_deep_hashes(Run *run, const Strategy *strategy, const Hash *higher, const Hash *lower,
                             Value *ret_value)
{
    Hash *result = hash_copy(run, lower);
    FOR_EACH (entry, higher) {
        /* A new value is merged with itself, which drops its repeats and knockouts, as in Puppet. */
        const Value *below = hash_get(lower, entry->key);
        Value merged;
        TRY(merge_deep(run, strategy, entry->value, below && value_is_true(*below) ? *below : entry->value,
                       &merged));
        hash_set(run, result, entry->key, merged);
    }
    *ret_value = value_hash(result);
    return 0;
}

/* Puppet's library puts the hash in place at its first key, and merges the later ones with themselves. */
static int merge_hash_over_other(Run *run, const Strategy *strategy, const Hash *higher, Value *ret_value)
{
    Hash later = {higher->items + 1, higher->count - 1};
    return merge_deep_hashes(run, strategy, &later, higher, ret_value);
}

/* Takes the knockouts out of *higher, and what they name out of *lower. The prefix alone names everything. */
static void knock_out(Run *run, const Strategy *strategy, const Array **higher, const Array **lower)
{
    Hash named = {0};
    Array *kept_higher = NEW(run, Array), *kept_lower = NEW(run, Array);
    FOR_EACH (item, *higher) {
        if (!is_knockout(strategy, *item)) {
            vec_push(run, kept_higher, *item);
            continue;
        }
        hash_set(run, &named, *item, UNDEF);
        hash_set(run, &named, value_string(str_skip(item->string, strategy->knockout_prefix.len)), UNDEF);
    }
    if (!hash_get(&named, value_string(strategy->knockout_prefix)))
        FOR_EACH (item, *lower)
            if (!hash_get(&named, *item))
                vec_push(run, kept_lower, *item);
    *higher = kept_higher;
    *lower = kept_lower;
}

static bool all_are(const Array *array, ValueKind kind, ValueKind other_kind)
{
    FOR_EACH (item, array)
        if (item->kind != kind && item->kind != other_kind)
            return false;
    return true;
}

static int compare_items(const void *left, const void *right)
{
    const Value *a = left, *b = right;
    if (a->kind == VALUE_STRING)
        return str_compare(a->string, b->string);
    long double x = a->kind == VALUE_INTEGER ? (long double)a->integer : a->real;
    long double y = b->kind == VALUE_INTEGER ? (long double)b->integer : b->real;
    return (x > y) - (x < y);
}

static int sort_items(Run *run, Array *array)
{
    if (array->count < 2)
        return 0;
    if (!all_are(array, VALUE_STRING, VALUE_STRING) && !all_are(array, VALUE_INTEGER, VALUE_FLOAT))
        return error_set(run, NO_POS, "sort_merged_arrays can sort only strings or only numbers");
    qsort(array->items, array->count, sizeof *array->items, compare_items);
    return 0;
}

static int merge_by_position(Run *run, const Strategy *strategy, const Array *higher, const Array *lower,
                             Array *result)
{
    for (size_t i = 0; i < MAX_OF(higher->count, lower->count); i++) {
        Value item = i < higher->count ? higher->items[i] : lower->items[i];
        if (i < MIN_OF(higher->count, lower->count))
            TRY(merge_deep(run, strategy, item, lower->items[i], &item));
        vec_push(run, result, item);
    }
    return 0;
}

static int merge_deep_array(Run *run, const Strategy *strategy, const Array *higher, Value below,
                            Value *ret_value)
{
    const Array *lower = below.kind == VALUE_ARRAY ? below.array : NEW(run, Array);
    if (strategy->knockout_prefix.len > 0)
        knock_out(run, strategy, &higher, &lower);
    if (below.kind != VALUE_ARRAY) {
        *ret_value = value_array(higher);
        return 0;
    }

    Array *result = NEW(run, Array);
    if (strategy->merge_hash_arrays && all_are(higher, VALUE_HASH, VALUE_HASH) &&
        all_are(lower, VALUE_HASH, VALUE_HASH))
        TRY(merge_by_position(run, strategy, higher, lower, result));
    else
        result = array_union(run, lower, higher);
    if (strategy->sort_merged_arrays)
        TRY(sort_items(run, result));
    *ret_value = value_array(result);
    return 0;
}

static int merge_deep(Run *run, const Strategy *strategy, Value higher, Value lower, Value *ret_value)
{
    TRY(run_check_stack(run, NO_POS));
    bool yields = higher.kind == VALUE_UNDEF ||
                  (higher.kind == VALUE_HASH && higher.hash->count == 0 && value_is_true(lower));
    if (yields)
        *ret_value = lower;
    else if (higher.kind == VALUE_HASH && lower.kind == VALUE_HASH)
        return merge_deep_hashes(run, strategy, higher.hash, lower.hash, ret_value);
    else if (higher.kind == VALUE_HASH && value_is_true(lower))
        return merge_hash_over_other(run, strategy, higher.hash, ret_value);
    else if (higher.kind == VALUE_ARRAY && value_is_true(lower))
        return merge_deep_array(run, strategy, higher.array, lower, ret_value);
    else
        *ret_value = is_knockout(strategy, higher) && value_is_true(lower) ? value_text("") : higher;
    return 0;
}

static Value start_unique(Run *run, const Merger *merger, Value value)
{
    if (merger->places > 1)
        return value_array(as_flat_array(run, value));
    return value.kind == VALUE_ARRAY ? value_array(array_union(run, value.array, &(Array){0})) : value;
}

int merger_add(Run *run, Merger *merger, Value lower)
{
    MergeKind kind = merger->strategy->kind;
    if (!merger->found) {
        merger->found = true;
        merger->value = kind == MERGE_UNIQUE ? start_unique(run, merger, lower) : lower;
        return 0;
    }
    switch (kind) {
    case MERGE_UNIQUE:
        return merge_unique(run, merger->value, lower, &merger->value);
    case MERGE_HASH:
        return merge_hash(run, merger->value, lower, &merger->value);
    case MERGE_DEEP:
        if (merger->strategy->is_reversed)
            return merge_deep(run, merger->strategy, lower, merger->value, &merger->value);
        return merge_deep(run, merger->strategy, merger->value, lower, &merger->value);
    default:
        return 0;
    }
}

bool merger_is_done(const Merger *merger)
{
    return merger->found && merger->strategy->kind == MERGE_FIRST;
}
