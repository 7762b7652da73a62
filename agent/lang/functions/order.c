/* Functions that put values in order. */
#include "base/dialect.h"
#include "lang/compare.h"
#include "lang/format.h"
#include "lang/functions/core.h"
#include "lang/iterable.h"
#include "lang/regex.h"
#include "lang/semver.h"

#include <stdlib.h>
#include <string.h>

/* What min() and max() take for a number, in a string. */
#define NUMBER_PATTERN "\\A-?\\d+(?:[._eE]\\d+)?\\z"

typedef struct Sorter {
    Run *run;
    const Call *call;
    bool failed;
} Sorter;

static int sign_of(int number)
{
    return (number > 0) - (number < 0);
}

/* Ruby's <=>. */
static int natural_order(Run *run, Value a, Value b, int *ret_order)
{
    TRY(run_check_stack(run, NO_POS));
    if (compare_are_quantities(a, b)) {
        *ret_order = compare_numbers(a, b);
    } else if (a.kind == VALUE_STRING && b.kind == VALUE_STRING) {
        *ret_order = sign_of(str_compare(a.string, b.string));
    } else if (a.kind == VALUE_SEMVER && b.kind == VALUE_SEMVER) {
        *ret_order = semver_order(semver_of(a), semver_of(b));
    } else if (a.kind == VALUE_ARRAY && b.kind == VALUE_ARRAY) {
        *ret_order = 0;
        for (size_t i = 0; !*ret_order && i < MIN_OF(a.array->count, b.array->count); i++)
            TRY(natural_order(run, a.array->items[i], b.array->items[i], ret_order));
        if (!*ret_order)
            *ret_order = (a.array->count > b.array->count) - (a.array->count < b.array->count);
    } else if (value_identical(a, b)) {
        *ret_order = 0;
    } else {
        return error_set(run, NO_POS, "cannot compare %s with %s", value_kind_name(a), value_kind_name(b));
    }
    return 0;
}

static int block_order(Run *run, const Call *call, Value a, Value b, int *ret_order)
{
    Value answer;
    TRY(block_yield(run, call, (Value[]){a, b}, 2, &answer));
    if (!value_is_number(answer))
        return error_set(run, NO_POS, "a block that compares must give a number, got %s",
                         value_kind_name(answer));
    *ret_order = compare_numbers(answer, value_integer(0));
    return 0;
}

static int sort_compare(const void *first, const void *second, void *context)
{
    Sorter *sorter = context;
    Value a = *(const Value *)first, b = *(const Value *)second;
    int order = 0;
    if (!sorter->failed)
        sorter->failed = (sorter->call->block ? block_order(sorter->run, sorter->call, a, b, &order)
                                              : natural_order(sorter->run, a, b, &order)) < 0;
    return order;
}

static int call_sort(Run *run, const Call *call, Value *ret_value)
{
    Value given = call_argument(call, 0);
    const Array *items = iterable_to_array(run, given);
    Array *sorted = NEW(run, Array);
    Sorter sorter = {run, call};
    TRY(block_require(run, call, 2, 2));
    FOR_EACH (item, items)
        vec_push(run, sorted, *item);
    if (sorted->count > 1)
        qsort_r(sorted->items, sorted->count, sizeof(Value), sort_compare, &sorter);
    /* While the block runs, the library may have an item only in memory of its own. */
    ARENA_KEEP(items);
    if (sorter.failed)
        return -1;
    return given.kind == VALUE_STRING ? collection_join(run, sorted, STR(""), ret_value)
                                      : give(ret_value, value_array(sorted));
}

/* As text; but as numbers where both texts are numbers. */
static int loose_order(Run *run, Value a, Value b, int *ret_order)
{
    Value texts[2] = {a, b};
    int are_numbers = 1;
    for (size_t i = 0; i < 2; i++) {
        Buf out = {.run = run};
        TRY(format_ruby_text(&out, texts[i]));
        texts[i] = value_string(buf_str(&out));
        if (are_numbers)
            TRY(are_numbers = regex_matches(run, STR(NUMBER_PATTERN), texts[i].string, NULL));
    }
    for (size_t i = 0; are_numbers && i < 2; i++)
        texts[i] =
            value_float(strtod(str_c(run, str_replace(run, texts[i].string, STR("_"), STR(""))), NULL));
    return natural_order(run, texts[0], texts[1], ret_order);
}

static int find_extreme(Run *run, const Call *call, int wanted, Value *ret_value)
{
    const Array *items = &call->arguments;
    if (items->count == 1 && items->items[0].kind == VALUE_ARRAY)
        items = items->items[0].array;
    TRY(block_require(run, call, 2, 2));
    if (items->count == 0)
        return call->block && call->arguments.count
                   ? 0
                   : error_set(run, NO_POS, "there must be at least one value to choose from");

    bool all_numbers = true;
    FOR_EACH (item, items)
        all_numbers = all_numbers && value_is_number(*item);
    bool all_of_a_kind = dialect_has(run, DIALECT_EXTREMES_OF_TIMES);
    FOR_EACH (item, items)
        all_of_a_kind = all_of_a_kind && (value_is_time(*item) || item->kind == VALUE_SEMVER) &&
                        item->kind == items->items[0].kind;
    *ret_value = items->items[0];
    for (size_t i = 1; i < items->count; i++) {
        int order;
        TRY(call->block ? block_order(run, call, items->items[i], *ret_value, &order)
                        : (all_numbers || all_of_a_kind ? natural_order : loose_order)(run, items->items[i],
                                                                                       *ret_value, &order));
        if (order == wanted)
            *ret_value = items->items[i];
    }
    return 0;
}

static int call_min(Run *run, const Call *call, Value *ret_value)
{
    return find_extreme(run, call, -1, ret_value);
}

static int call_max(Run *run, const Call *call, Value *ret_value)
{
    return find_extreme(run, call, 1, ret_value);
}

static int call_compare(Run *run, const Call *call, Value *ret_value)
{
    Value a = call_argument(call, 0), b = call_argument(call, 1);
    int order;
    if (a.kind == VALUE_STRING && (call->arguments.count < 3 || call_argument(call, 2).boolean))
        order = compare_folded(a.string, b.string);
    else
        TRY(natural_order(run, a, b, &order));
    return give(ret_value, value_integer(order));
}

/* "1.10.0-2" becomes "1.1-2", as it does in Puppet. */
static Str drop_trailing_zeros(Run *run, Str version)
{
    while (str_ends_with(version, STR("-")))
        version.len--;
    size_t dash = MIN_OF(str_find(version, STR("-")), version.len), end = dash;
    while (end && (version.ptr[end - 1] == '0' || version.ptr[end - 1] == '.'))
        end--;
    return str_concat(run, str_slice(version, 0, end), str_skip(version, dash));
}

static int call_versioncmp(Run *run, const Call *call, Value *ret_value)
{
    Str a = call_argument(call, 0).string, b = call_argument(call, 1).string;
    if (value_is_true(call_argument(call, 2))) {
        a = drop_trailing_zeros(run, a);
        b = drop_trailing_zeros(run, b);
    }
    return give(ret_value, value_integer(compare_versions(a, b)));
}

const Function order_functions[] = {
    {"versioncmp", "String $a, String $b, Boolean $ignore_trailing_zeroes = false", call_versioncmp},
    {"sort", "Variant[Array, String] $items", call_sort, BLOCK_OPTIONAL},
    {"min", NULL, call_min, BLOCK_OPTIONAL},
    {"max", NULL, call_max, BLOCK_OPTIONAL},
    {"compare", "String $a, String $b, Boolean $ignore_case = true", call_compare},
    {"compare", "Variant[Numeric, Timespan, Timestamp] $a, Variant[Numeric, Timespan, Timestamp] $b",
     call_compare},
    {"compare", "SemVer $a, SemVer $b", call_compare},
    {0},
};
