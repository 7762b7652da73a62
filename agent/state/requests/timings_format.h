/* A run's timings as they are stored. */
#pragma once

#include "base/timings.h"

#define TIMINGS_SIZE_MAX (256 * KIB)
#define TIMINGS_TEXT_SIZE_MAX 240
/* Over a year. */
#define TIMINGS_NUMBER_MAX ((int64_t)1 << 45)

/* Each text is masked as the log of `run` would mask it, and then cut. The shortest spans and the smallest
 * tallies are left out until the rest fits. */
Str timings_encode(Run *run, const Timings *timings);
/* The texts point into `bytes`. Two have one address only if they were equal before they were masked and cut.
 * Errors do not name the file. */
int timings_decode(Run *run, Str bytes, Timings *ret_timings);
