/* Really runs a job, twice, on a throwaway copy-on-write view of the host, and tells what it changed. */
#pragma once

#include "apply/job.h"

typedef struct RehearsedStep {
    Str label;      /* "Exec[reload]". */
    Str class_name; /* Empty outside any class. */
    StepStatus status;
    Str error; /* Rendered and masked; empty unless it failed or was skipped. */
    int64_t duration_ms;
    bool repeats; /* The second run changed it again, or failed at it: it is not idempotent. */
} RehearsedStep;

typedef struct RehearsedFile {
    Str path;
    Str change; /* "created", "removed" or "changed". */
    /* Kind, mode and owner, as in "file 0644 root:root". Empty on the side where it does not exist. */
    Str before, after;
    Str diff; /* Unified and masked; or a line that says why there is none; or empty. */
} RehearsedFile;

typedef struct Rehearsal {
    Str error; /* The first run's first failure, rendered and masked; empty if it succeeded. */
    VEC(RehearsedStep) steps;
    VEC(RehearsedFile) files; /* After the first run, sorted by path. */
    bool repeated;            /* There was a second run: the first one succeeded. */
    int64_t duration_ms;
} Rehearsal;

/* Each stand-in is "NAME=PATH". The first run logs as it goes. Fails, with nothing run, where the view cannot
 * be isolated. A failure of the job itself is in the rehearsal. */
int rehearsal_run(Run *run, const Job *job, const StrList *stand_ins, Rehearsal *ret_rehearsal);
