/* The timings of each run in the history: one private file under paths.state. It is written once, after the
 * run's end is on record, and never flushed, since nothing depends on it. */
#pragma once

#include "base/timings.h"
#include "config/config.h"

/* Stores what was recorded, and stops recording. A failure is only logged, at the level debug. */
void timings_file_save(Run *run, const Config *config, int64_t number);
/* 1, or 0 if the run has none. */
int timings_file_read(Run *run, const Config *config, int64_t number, Timings *ret_timings);
void timings_file_remove(Run *run, const Config *config, int64_t number);
