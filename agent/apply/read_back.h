/* Reads the host again, to see that a step's work is done and has lasted. */
#pragma once

#include "types/type.h"

/* A step that was planned, and may be read back. */
typedef struct StepWatch {
    Step *step;
    ChangeList waived;   /* Differences that the run does not set out to mend. */
    int64_t seen_at_ms;  /* When the step's turn ended, or a look found it started anew. */
    bool is_disturbed;   /* The host may have changed since. */
    bool was_warned_of;  /* Once is enough. */
    const Error *undone; /* What read_back_at_end found; or NULL. */
} StepWatch;

typedef VEC(StepWatch *) StepWatchList;

/* After the step has changed something, or was refreshed. Fails on a mismatch, unless that only warns. */
int read_back_at_once(Run *run, StepWatch *watch);
/* After the last step, for steps that have succeeded so far: sets `undone` for each mismatch. It waits at
 * most once. */
void read_back_at_end(Run *run, const StepWatchList *watches);
/* After an `apply` that failed: whether the host is known to be not as it was planned from. The run's error
 * stays. */
bool read_back_has_moved(Run *run, const Step *step);
