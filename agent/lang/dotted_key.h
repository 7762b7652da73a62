/* Dotted keys: `a::b.c.0`, or `a."b.c"`. Errors made here have no place. */
#pragma once

#include "lang/value.h"

typedef struct DottedKey {
    Str text;
    Str root;
    Array path; /* The strings and integers after the root. */
} DottedKey;

int dotted_key_parse(Run *run, Str text, DottedKey *ret_key);
/* Follows the path into the root's value: 1, 0 or -1. */
int dotted_key_dig(Run *run, const DottedKey *key, Value root, Value *ret_value);
