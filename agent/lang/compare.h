/* Puppet's comparisons. Each gives 1, 0 or -1 unless it says otherwise. Errors made here have no place. */
#pragma once

#include "lang/ast.h"

/* `==`: strings ignore ASCII case, and 1 equals 1.0. */
int compare_equal(Run *run, Value a, Value b);
/* OP_LESS, OP_LESS_EQUAL, OP_GREATER or OP_GREATER_EQUAL, of numbers, strings, times, versions or types. */
int compare_order(Run *run, Operator op, Value a, Value b);

/* In these three, a regexp that matches sets *ret_groups, the new $0, $1 and so on. Nothing else touches it.
 */

/* `value =~ pattern`, where the pattern is a regexp, a string, a type or a range of versions. */
int compare_match(Run *run, Value value, Value pattern, const Array **ret_groups);
/* Does an option of a case or a selector match? `default` matches anything: try a lone one last. */
int compare_option(Run *run, Value value, Value option, const Array **ret_groups);
/* `needle in haystack`. */
int compare_in(Run *run, Value needle, Value haystack, const Array **ret_groups);

/* Ruby's `==`, which `-` on arrays and the `index` function use: case matters, and 1 equals 1.0. */
int compare_exact(Run *run, Value a, Value b);
/* Are they two numbers, two times of one kind, or a time and a number of seconds? */
bool compare_are_quantities(Value a, Value b);
/* -1, 0 or 1, of two quantities. It cannot fail. */
int compare_numbers(Value a, Value b);
/* The same for strings, ignoring ASCII case. */
int compare_folded(Str a, Str b);
/* The order of `versioncmp`: -1, 0 or 1. It cannot fail. */
int compare_versions(Str a, Str b);
