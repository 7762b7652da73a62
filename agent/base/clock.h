/* Time, in milliseconds. */
#pragma once

#include "base/str.h"

int64_t clock_monotonic_ms(void);
int64_t clock_wall_ms(void);
/* "2026-01-31T09:30:00Z". */
const char *clock_text(Run *run, int64_t wall_ms);
/* "12 ms", "3.4 s", "5 min 2 s". */
const char *clock_duration_text(Run *run, int64_t ms);
/* Reads "90s", "5m", "12h" or "7d"; a bare number is seconds. False if it is none of those, or too long. */
bool clock_read_duration(Str text, int64_t *ret_ms);
