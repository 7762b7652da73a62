#include "lang/compare.h"

#include "base/dialect.h"
#include "lang/datatype.h"
#include "lang/membership.h"
#include "lang/regex.h"
#include "lang/semver.h"
#include "lang/text/letter_case.h"
#include "lang/text/time.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

static bool is_type(Value value)
{
    return value.kind == VALUE_TYPE || value.kind == VALUE_REFERENCE;
}

static bool is_nan(Value value)
{
    return value.kind == VALUE_FLOAT && isnan(value.real);
}

/* A long double holds every integer exactly. Beside an integer, a time counts in whole seconds. */
static long double magnitude(Value value, Value other)
{
    if (value.kind == VALUE_FLOAT)
        return value.real;
    if (!value_is_time(value) || value_is_time(other))
        return (long double)value.integer;
    return other.kind == VALUE_INTEGER ? (long double)time_whole_seconds(value) : time_seconds(value);
}

int compare_numbers(Value a, Value b)
{
    long double left = magnitude(a, b), right = magnitude(b, a);
    return ORDER(left, right);
}

static int compare_mapped(Str a, Str b, int (*map)(int))
{
    for (size_t i = 0; i < a.len && i < b.len; i++) {
        int left = map((unsigned char)a.ptr[i]), right = map((unsigned char)b.ptr[i]);
        if (left != right)
            return ORDER(left, right);
    }
    return ORDER(a.len, b.len);
}

int compare_folded(Str a, Str b)
{
    return compare_mapped(a, b, tolower);
}

bool compare_are_quantities(Value a, Value b)
{
    if (value_is_time(a) && value_is_time(b))
        return a.kind == b.kind;
    return (value_is_number(a) || value_is_time(a)) && (value_is_number(b) || value_is_time(b));
}

static int equal_inside(Run *run, Value a, Value b, bool exact)
{
    if (compare_are_quantities(a, b))
        return !is_nan(a) && !is_nan(b) && compare_numbers(a, b) == 0;
    if (a.kind != b.kind)
        return 0;
    if (a.kind == VALUE_STRING && !exact)
        return str_equal_fold(a.string, b.string);
    if (a.kind == VALUE_SENSITIVE && !dialect_has(run, DIALECT_SENSITIVE_EQUALITY))
        return a.sensitive == b.sensitive;
    if (a.kind != VALUE_ARRAY && a.kind != VALUE_HASH)
        return value_identical(a, b);

    TRY(run_check_stack(run, NO_POS));
    if (a.kind == VALUE_ARRAY) {
        int equal = a.array->count == b.array->count;
        for (size_t i = 0; equal > 0 && i < a.array->count; i++)
            equal = equal_inside(run, a.array->items[i], b.array->items[i], exact);
        return equal;
    }
    int equal = a.hash->count == b.hash->count;
    for (size_t i = 0; equal > 0 && i < a.hash->count; i++) {
        /* To `==`, a missing key is the same as one with undef. */
        const Value *other = hash_get(b.hash, a.hash->items[i].key);
        equal =
            other || !exact ? equal_inside(run, a.hash->items[i].value, other ? *other : UNDEF, exact) : 0;
    }
    return equal;
}

int compare_exact(Run *run, Value a, Value b)
{
    return equal_inside(run, a, b, true);
}

static int type_includes(Run *run, Value wide, Value narrow)
{
    if (!is_type(wide) || !is_type(narrow))
        return 0;
    return datatype_is_assignable(run, datatype_from_value(run, wide), datatype_from_value(run, narrow));
}

int compare_equal(Run *run, Value a, Value b)
{
    if (!is_type(a))
        return equal_inside(run, a, b, false);
    int included = type_includes(run, a, b);
    return included > 0 ? type_includes(run, b, a) : included;
}

static int order_types(Run *run, Operator op, Value a, Value b)
{
    bool is_less = op == OP_LESS || op == OP_LESS_EQUAL;
    Value wide = is_less ? b : a, narrow = is_less ? a : b;
    int included = type_includes(run, wide, narrow);
    if (included <= 0 || op == OP_LESS_EQUAL || op == OP_GREATER_EQUAL)
        return included;
    int same = type_includes(run, narrow, wide);
    return same < 0 ? -1 : !same;
}

int compare_order(Run *run, Operator op, Value a, Value b)
{
    int order = 0;
    if (is_type(a))
        return order_types(run, op, a, b);
    if (a.kind == VALUE_STRING && b.kind == VALUE_STRING)
        order = compare_folded(a.string, b.string);
    else if (compare_are_quantities(a, b) && !is_nan(a) && !is_nan(b))
        order = compare_numbers(a, b);
    else if (a.kind == VALUE_SEMVER && b.kind == VALUE_SEMVER)
        order = semver_order(semver_of(a), semver_of(b));
    else if (a.kind != VALUE_DEFAULT || b.kind != VALUE_DEFAULT)
        return error_set(run, NO_POS, "cannot compare %s %s %s", value_kind_name(a), operator_text(op),
                         value_kind_name(b));
    return op == OP_LESS         ? order < 0
           : op == OP_LESS_EQUAL ? order <= 0
           : op == OP_GREATER    ? order > 0
                                 : order >= 0;
}

static int match_text(Run *run, Value value, Str pattern, const Array **ret_groups)
{
    RegexMatch match;
    int found = value.kind == VALUE_STRING ? regex_matches(run, pattern, value.string, &match) : 0;
    if (found > 0)
        *ret_groups = match.groups;
    return found;
}

int compare_match(Run *run, Value value, Value pattern, const Array **ret_groups)
{
    if (is_type(pattern))
        return datatype_is_instance(run, datatype_from_value(run, pattern), value);
    if (pattern.kind == VALUE_SEMVER_RANGE)
        return semver_range_includes(run, pattern, value);
    if (pattern.kind != VALUE_REGEXP && pattern.kind != VALUE_STRING)
        return error_set(
            run, NO_POS,
            "the right side of a match must be a Regexp, a String, a SemVerRange or a type, got %s",
            value_kind_name(pattern));
    if (value.kind != VALUE_STRING)
        return error_set(run, NO_POS, "the left side of a match must be a String, got %s",
                         value_kind_name(value));
    return match_text(run, value, pattern.string, ret_groups);
}

int compare_option(Run *run, Value value, Value option, const Array **ret_groups)
{
    if (option.kind == VALUE_DEFAULT)
        return 1;
    if (option.kind == VALUE_REGEXP)
        return match_text(run, value, option.string, ret_groups);
    if (is_type(option) || option.kind == VALUE_SEMVER_RANGE)
        return compare_match(run, value, option, ret_groups);
    if (option.kind == VALUE_SEMVER) {
        const SemVer *version = semver_from_value(run, value);
        return version && str_equal(version->notation.identity, option.notation->identity);
    }
    if (option.kind != value.kind || (option.kind != VALUE_ARRAY && option.kind != VALUE_HASH))
        return equal_inside(run, value, option, false);

    TRY(run_check_stack(run, NO_POS));
    int all = option.kind == VALUE_HASH || option.array->count == value.array->count;
    if (option.kind == VALUE_ARRAY) {
        for (size_t i = 0; all > 0 && i < option.array->count; i++)
            all = compare_option(run, value.array->items[i], option.array->items[i], ret_groups);
        return all;
    }
    for (size_t i = 0; all > 0 && i < option.hash->count; i++) {
        const Value *held = hash_get(value.hash, option.hash->items[i].key);
        all = compare_option(run, held ? *held : UNDEF, option.hash->items[i].value, ret_groups);
    }
    return all;
}

static int is_sought(Run *run, Value needle, Value item, const Array **ret_groups)
{
    if (needle.kind == VALUE_REGEXP || is_type(needle))
        return compare_option(run, item, needle, ret_groups);
    if (needle.kind == VALUE_STRING || needle.kind == VALUE_SEMVER)
        return compare_option(run, needle, item, ret_groups);
    return equal_inside(run, item, needle, false);
}

int compare_in(Run *run, Value needle, Value haystack, const Array **ret_groups)
{
    const Value *first;
    int found = 0;
    if (membership_look_up(run, needle, haystack, &first))
        return first != NULL;
    switch (haystack.kind) {
    case VALUE_STRING:
        if (needle.kind == VALUE_REGEXP)
            return match_text(run, haystack, needle.string, ret_groups);
        return needle.kind == VALUE_STRING &&
               str_contains(text_downcase(run, haystack.string), text_downcase(run, needle.string));
    case VALUE_BINARY:
        for (size_t i = 0; value_is_number(needle) && i < haystack.string.len; i++)
            if (equal_inside(run, needle, value_integer((unsigned char)haystack.string.ptr[i]), true))
                return 1;
        return (needle.kind == VALUE_STRING || needle.kind == VALUE_BINARY) &&
               str_contains(haystack.string, needle.string);
    case VALUE_SEMVER_RANGE:
        return semver_range_includes(run, haystack, needle);
    case VALUE_ARRAY:
        for (size_t i = 0; !found && i < haystack.array->count; i++)
            found = is_sought(run, needle, haystack.array->items[i], ret_groups);
        return found;
    case VALUE_HASH:
        for (size_t i = 0; !found && i < haystack.hash->count; i++)
            found = is_sought(run, needle, haystack.hash->items[i].key, ret_groups);
        return found;
    default:
        return 0;
    }
}

static bool is_version_separator(char c)
{
    return c == '-' || c == '.';
}

/* A separator, a run of digits, or a run of anything else. */
static Str take_version_segment(Str *rest)
{
    size_t size = 1;
    bool numeric = isdigit((unsigned char)rest->ptr[0]);
    while (!is_version_separator(rest->ptr[0]) && size < rest->len &&
           !is_version_separator(rest->ptr[size]) && numeric == (bool)isdigit((unsigned char)rest->ptr[size]))
        size++;
    Str segment = str_slice(*rest, 0, size);
    *rest = str_skip(*rest, size);
    return segment;
}

int compare_versions(Str a, Str b)
{
    for (Str rest_a = a, rest_b = b; rest_a.len && rest_b.len;) {
        Str left = take_version_segment(&rest_a), right = take_version_segment(&rest_b);
        if (str_equal(left, right))
            continue;
        for (const char *separator = "-."; *separator; separator++)
            if (left.ptr[0] == *separator || right.ptr[0] == *separator)
                return left.ptr[0] == *separator ? -1 : 1;
        /* Digits with a leading zero are ordered as text. */
        bool are_numbers =
            left.ptr[0] >= '1' && left.ptr[0] <= '9' && right.ptr[0] >= '1' && right.ptr[0] <= '9';
        return are_numbers && left.len != right.len ? ORDER(left.len, right.len)
                                                    : compare_mapped(left, right, toupper);
    }
    int order = str_compare(a, b);
    return ORDER(order, 0);
}
