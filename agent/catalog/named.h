/* Finds items by name in a vector whose items start with `Str name`. Such vectors are nearly always short, so
 * the HashIndex beside one stays empty until it grows long. */
#pragma once

#include "base/map.h"

/* NULL if absent. Items that the index has not caught up with are found too. */
#define named_find(vec, index, name)                                                                         \
    ((__typeof__((vec)->items))named_search((vec)->items, (vec)->count, sizeof *(vec)->items, (index),       \
                                            (name)))
/* Call it after adding items. */
#define named_index(run, vec, index)                                                                         \
    named_catch_up((run), (vec)->items, (vec)->count, sizeof *(vec)->items, (index))

void *named_search(void *items, size_t count, size_t size, const HashIndex *index, Str name);
void named_catch_up(Run *run, void *items, size_t count, size_t size, HashIndex *index);
