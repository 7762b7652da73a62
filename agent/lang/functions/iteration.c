/* The functions that call a block for each item. */
#include "base/dialect.h"
#include "base/utf8.h"
#include "lang/compare.h"
#include "lang/functions/core.h"
#include "lang/iterable.h"
#include "lang/regex.h"

typedef struct Loop {
    Run *run;
    const Call *call;
    Iterable items;
    bool with_key; /* The block takes the key or index too. */
    bool may_break;
    size_t next;
    HashEntry entry; /* Of the round that was made last. */
    Value result;
} Loop;

static int loop_start(Loop *loop, Run *run, const Call *call, bool may_break)
{
    *loop =
        (Loop){run, call, iterable_of(run, call_argument(call, 0)), block_accepts(call->block, 2), may_break};
    return block_require(run, call, 1, 2);
}

/* A hash's [key, value] pair, or else the item. */
static Value loop_item(const Loop *loop)
{
    return iterable_item(loop->run, &loop->items, loop->next - 1);
}

/* Calls the block once more: 1, 0 at the end or after a break(), or -1. */
static int loop_next(Loop *loop)
{
    if (loop->next == loop->items.count)
        return 0;
    loop->entry = iterable_entry(loop->run, &loop->items, loop->next++);
    Value arguments[] = {loop->with_key ? loop->entry.key : loop_item(loop), loop->entry.value};
    int outcome = (loop->may_break ? block_step : block_yield)(loop->run, loop->call, arguments,
                                                               loop->with_key ? 2 : 1, &loop->result);
    return outcome < 0 ? -1 : outcome != BLOCK_BROKE;
}

static int call_each(Run *run, const Call *call, Value *ret_value)
{
    Loop loop;
    int more;
    TRY(loop_start(&loop, run, call, true));
    while ((more = loop_next(&loop)) > 0)
        continue;
    *ret_value = call_argument(call, 0);
    return more;
}

static int call_map(Run *run, const Call *call, Value *ret_value)
{
    Loop loop;
    int more;
    Array *results = NEW(run, Array);
    TRY(loop_start(&loop, run, call, true));
    while ((more = loop_next(&loop)) > 0)
        vec_push(run, results, loop.result);
    *ret_value = value_array(results);
    return more;
}

static int call_filter(Run *run, const Call *call, Value *ret_value)
{
    Loop loop;
    int more;
    Array *items = NEW(run, Array);
    Hash *entries = NEW(run, Hash);
    TRY(loop_start(&loop, run, call, true));
    while ((more = loop_next(&loop)) > 0) {
        bool keeps = value_is_true(loop.result) &&
                     (loop.result.kind == VALUE_BOOLEAN || !dialect_has(run, DIALECT_FILTER_NEEDS_TRUE));
        if (keeps && loop.items.hash)
            hash_set(run, entries, loop.entry.key, loop.entry.value);
        else if (keeps)
            vec_push(run, items, loop.entry.value);
    }
    *ret_value = loop.items.hash ? value_hash(entries) : value_array(items);
    return more;
}

/* Does the block give this answer for some item? 1, 0 or -1. */
static int find_answer(Run *run, const Call *call, bool answer)
{
    Loop loop;
    int more;
    TRY(loop_start(&loop, run, call, false));
    while ((more = loop_next(&loop)) > 0 && value_is_true(loop.result) != answer)
        continue;
    return more;
}

static int call_any(Run *run, const Call *call, Value *ret_value)
{
    int found = find_answer(run, call, true);
    return found < 0 ? -1 : give(ret_value, value_boolean(found));
}

static int call_all(Run *run, const Call *call, Value *ret_value)
{
    int found = find_answer(run, call, false);
    return found < 0 ? -1 : give(ret_value, value_boolean(!found));
}

static int call_group_by(Run *run, const Call *call, Value *ret_value)
{
    Loop loop;
    int more;
    Hash *groups = NEW(run, Hash);
    TRY(loop_start(&loop, run, call, false));
    loop.with_key = !block_accepts(call->block, 1);
    while ((more = loop_next(&loop)) > 0) {
        const Value *known = hash_get(groups, loop.result);
        Array *group = known ? (Array *)known->array : NEW(run, Array);
        vec_push(run, group, loop_item(&loop));
        hash_set(run, groups, loop.result, value_array(group));
    }
    *ret_value = value_hash(groups);
    return more;
}

static int call_partition(Run *run, const Call *call, Value *ret_value)
{
    Loop loop;
    int more;
    Array *parts = NEW_ARRAY(run, Array, 2);
    TRY(loop_start(&loop, run, call, false));
    loop.with_key = !block_accepts(call->block, 1);
    while ((more = loop_next(&loop)) > 0)
        vec_push(run, &parts[!value_is_true(loop.result)], loop_item(&loop));
    *ret_value = value_pair(run, value_array(&parts[0]), value_array(&parts[1]));
    return more;
}

static int call_index(Run *run, const Call *call, Value *ret_value)
{
    Iterable items = iterable_of(run, call_argument(call, 0));
    size_t count = call->block && block_accepts(call->block, 2) ? 2 : 1;
    TRY(block_require(run, call, 1, 2));
    for (size_t i = 0; i < items.count; i++) {
        HashEntry entry = iterable_entry(run, &items, i);
        Value both[] = {entry.key, entry.value}, answer;
        int found;
        if (call->block)
            found = block_yield(run, call, both + 2 - count, count, &answer) < 0 ? -1 : value_is_true(answer);
        else
            found = compare_exact(run, entry.value, call_argument(call, 1));
        if (found)
            return found < 0 ? -1 : give(ret_value, entry.key);
    }
    return 0;
}

static int call_index_in_text(Run *run, const Call *call, Value *ret_value)
{
    Str text = call_argument(call, 0).string;
    Value sought = call_argument(call, 1);
    RegexMatch match = {.start = STR_NOT_FOUND};
    if (sought.kind == VALUE_REGEXP)
        TRY(regex_matches(run, sought.string, text, &match));
    else
        match.start = str_find(text, sought.string);
    if (match.start != STR_NOT_FOUND)
        *ret_value = value_integer((int64_t)utf8_length(str_slice(text, 0, match.start)));
    return 0;
}

static int call_reduce(Run *run, const Call *call, Value *ret_value)
{
    Iterable items = iterable_of(run, call_argument(call, 0));
    size_t next = call->arguments.count == 1 && items.count > 0;
    *ret_value = next ? iterable_item(run, &items, 0) : call_argument(call, 1);
    TRY(block_require(run, call, 2, 2));
    for (; next < items.count; next++) {
        Value memo;
        int outcome =
            block_step(run, call, (Value[]){*ret_value, iterable_item(run, &items, next)}, 2, &memo);
        if (outcome)
            return outcome < 0 ? -1 : 0;
        *ret_value = memo;
    }
    return 0;
}

/* Every `stride`th item, or all of them backwards: for the block, or else as an array. */
static int visit_items(Run *run, const Call *call, size_t stride, bool backwards, Value *ret_value)
{
    Iterable items = iterable_of(run, call_argument(call, 0));
    Array *chosen = NEW(run, Array);
    int outcome = block_require(run, call, 1, 1);
    for (size_t i = 0; !outcome && i < items.count; i += MIN_OF(stride, items.count - i)) {
        Value item = iterable_item(run, &items, backwards ? items.count - 1 - i : i), ignored;
        if (call->block)
            outcome = block_step(run, call, &item, 1, &ignored);
        else
            vec_push(run, chosen, item);
    }
    return outcome < 0 ? -1 : give(ret_value, call->block ? UNDEF : value_array(chosen));
}

static int call_step(Run *run, const Call *call, Value *ret_value)
{
    return visit_items(run, call, (size_t)call_argument(call, 1).integer, false, ret_value);
}

static int call_reverse_each(Run *run, const Call *call, Value *ret_value)
{
    return visit_items(run, call, 1, true, ret_value);
}

static int call_slice(Run *run, const Call *call, Value *ret_value)
{
    Iterable items = iterable_of(run, call_argument(call, 0));
    size_t size = (size_t)call_argument(call, 1).integer;
    bool spreads = call->block && size > 1 && block_accepts(call->block, size);
    Array *slices = NEW(run, Array);
    int outcome = block_require(run, call, 1, size);
    for (size_t start = 0; !outcome && start < items.count; start += MIN_OF(size, items.count - start)) {
        Array *slice = NEW(run, Array);
        while (slice->count < MIN_OF(size, items.count - start))
            vec_push(run, slice, iterable_item(run, &items, start + slice->count));
        while (spreads && slice->count < size)
            vec_push(run, slice, items.hash ? value_array(NEW(run, Array)) : UNDEF);
        Value whole = value_array(slice), ignored;
        if (call->block)
            outcome = block_step(run, call, spreads ? slice->items : &whole, spreads ? size : 1, &ignored);
        else
            vec_push(run, slices, whole);
    }
    return outcome < 0 ? -1 : give(ret_value, call->block ? call_argument(call, 0) : value_array(slices));
}

const Function iteration_functions[] = {
    {"each", "Iterable $items", call_each, BLOCK_REQUIRED},
    {"map", "Iterable $items", call_map, BLOCK_REQUIRED},
    {"filter", "Iterable $items", call_filter, BLOCK_REQUIRED},
    {"any", "Iterable $items", call_any, BLOCK_REQUIRED},
    {"all", "Iterable $items", call_all, BLOCK_REQUIRED},
    {"group_by", "Collection $items", call_group_by, BLOCK_REQUIRED},
    {"partition", "Collection $items", call_partition, BLOCK_REQUIRED},
    {"index", "Iterable $items", call_index, BLOCK_REQUIRED},
    {"index", "String $text, Variant[String, Regexp] $sought", call_index_in_text},
    {"index", "Iterable $items, $sought", call_index},
    {"reduce", "Iterable $items, $memo = undef", call_reduce, BLOCK_REQUIRED},
    {"step", "Iterable $items, Integer[1] $step", call_step, BLOCK_OPTIONAL},
    {"reverse_each", "Iterable $items", call_reverse_each, BLOCK_OPTIONAL},
    {"slice", "Iterable $items, Integer[1] $size", call_slice, BLOCK_OPTIONAL},
    {0},
};
