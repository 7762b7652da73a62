/* Arrays and hashes with more at their ends. A chain of such sums, as `reduce` makes, takes linear time. */
#pragma once

#include "lang/value.h"

/* Both give a new value and leave the meaning of the two that they are given. The result may share memory
 * with `base`, so nothing in it may be changed. */
const Array *array_extended(Run *run, const Array *base, const Array *more);
/* An entry of `more` replaces one with its key, which costs a copy. The result has the `missed` of `base`. */
Hash *hash_extended(Run *run, const Hash *base, const Hash *more);

/* Another array with the same items, to which vec_push may add. */
const Array *array_borrowed(Run *run, const Array *array);
/* Whether they have a key in common. No key is noted as missed. */
bool hash_overlaps(const Hash *base, const Hash *more);
