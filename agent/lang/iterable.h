/* The values that can be iterated over, as numbered items. */
#pragma once

#include "lang/value.h"

typedef struct Iterable {
    size_t count;
    const Hash *hash;   /* Its items are [key, value] pairs. */
    const Array *array; /* With neither, the items are the integers from `first` up. */
    int64_t first;
} Iterable;

/* The value must be an instance of the type Iterable. */
Iterable iterable_of(Run *run, Value value);
Value iterable_item(Run *run, const Iterable *iterable, size_t index);
/* A hash's key and value; or else the index and the item. */
HashEntry iterable_entry(Run *run, const Iterable *iterable, size_t index);
const Array *iterable_to_array(Run *run, Value value);
