/* The two ways to show a run's timings, and the words that they share. */
#pragma once

#include "base/timings.h"
#include "state/requests/history.h"

/* Tables for people, with at most `limit` rows in each list. */
Str profile_tables(Run *run, const RunRecord *record, const Timings *timings, size_t limit);
/* Prints Chrome's Trace Event JSON. */
int profile_print_trace(Run *run, const RunRecord *record, const Timings *timings);

const char *profile_phase_name(Phase phase);
const char *profile_spender_name(Spender spender);
const char *profile_tally_name(TallyKind kind);
/* Of a tally of the kind TALLY_CLASS. */
Str profile_class_name(const Tally *tally);
/* "file:line", less the parts that are unknown. */
Str profile_place(Run *run, const TimedSpan *span);
