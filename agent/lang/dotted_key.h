/* Dotted keys: `a::b.c.0`, or `a."b.c"`. Errors made here have no place. */
#pragma once

#include "lang/value.h"

typedef struct DottedKey {
    Str text;
    Str root;
    Array path; /* The strings and integers after the root. */
} DottedKey;

int dotted_key_parse(Run *run, Str text, DottedKey *ret_key);
/* All of its segments, the first included. Only what is written as an integer prints, without quotes, is one:
 * `007` is a string. */
int dotted_key_split(Run *run, Str text, Array *ret_segments);
/* Follows the path into the root's value: 1, 0 or -1. */
int dotted_key_dig(Run *run, const DottedKey *key, Value root, Value *ret_value);
