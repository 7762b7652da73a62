/* The tables of stdlib's functions, and what they share. Private to this folder. */
#pragma once

#include "lang/functions/core.h"

extern const Function stdlib_array_functions[], stdlib_encoding_functions[], stdlib_hash_functions[],
    stdlib_json_functions[], stdlib_text_functions[], stdlib_value_functions[], stdlib_yaml_functions[];

/* Gives the text that was written for `data`, as a Sensitive if that holds one. */
int stdlib_give_document(Run *run, Value data, Str text, Value *ret_value);
/* If `plain` holds a secret that can no longer be found in `encoded`, makes that a secret too. */
void stdlib_keep_secret(Run *run, Str plain, Str encoded);
/* What a parser made of a call's first argument; if it failed or found nothing, the second, if there is one.
 */
int stdlib_give_parsed(Run *run, const Call *call, int result, const Value *parsed, Value *ret_value);
/* An argument as the module's older functions get it: an undef that was passed is empty text. */
Value stdlib_argument(const Call *call, size_t index);
/* An array without the items, or a hash without the values, that equal `unwanted` by compare_exact. */
int stdlib_without(Run *run, Value collection, Value unwanted, Value *ret_rest);
