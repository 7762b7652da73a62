/* Timestamps and timespans as numbers, and from text. format_strftime goes the other way. */
#pragma once

#include "lang/value.h"

#define NANOSECONDS_PER_SECOND INT64_C(1000000000)

static inline int64_t time_whole_seconds(Value time)
{
    return time.integer / NANOSECONDS_PER_SECOND - (time.integer % NANOSECONDS_PER_SECOND < 0);
}

static inline double time_seconds(Value time)
{
    return (double)((long double)time.integer / NANOSECONDS_PER_SECOND);
}

/* Refuses what does not fit in 64 bits: about 292 years either way. */
int time_from_nanoseconds(Run *run, ValueKind kind, long double nanoseconds, Value *ret_time);

/* Each gives 1, 0 if the text does not have that format, or -1. `zone` may be empty. */
int timestamp_parse(Run *run, Str text, Str format, Str zone, Value *ret_time);
int timespan_parse(Run *run, Str text, Str format, Value *ret_time);
int timespan_format(Run *run, Value span, Str format, Str *ret_text);
