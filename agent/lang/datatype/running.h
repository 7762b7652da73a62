/* Checks the type of an array or hash that grows from one check to the next, by looking only at what is new.
 */
#pragma once

#include "lang/datatype.h"

/* What has been found to fit. Zeroed is nothing. */
typedef struct RunningCheck {
    const DataType *type;
    const void *items;
    size_t count;
} RunningCheck;

/* True only for an instance of the type. False leaves the question open. */
bool running_check_passes(Run *run, RunningCheck *check, const DataType *type, Value value);
/* Call it before entries of a hash are replaced in place by these. */
void running_check_replace(Run *run, RunningCheck *check, const Hash *entries);
