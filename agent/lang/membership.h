/* Finds strings, integers and booleans among many values, without comparing them with each. */
#pragma once

#include "lang/value.h"

typedef enum Likeness {
    LIKENESS_KEYED, /* A string, an integer or a boolean. It equals those that have its key. */
    LIKENESS_NONE,  /* It neither equals nor matches any of those. */
    LIKENESS_OTHER, /* Only a comparison tells. */
} Likeness;

/* The key is set for LIKENESS_KEYED. */
Likeness membership_key(Run *run, Value value, Value *ret_key);

/* Whether it can be told from an index if `needle` is among an array's items or a hash's keys. Then
 * *ret_first is the first of them that is `==` to it, or NULL. A long collection gets its index when it is
 * asked again. */
bool membership_look_up(Run *run, Value needle, Value collection, const Value **ret_first);
