/* What a run did, step by step and class by class. */
#pragma once

#include "catalog/compile.h"
#include "types/type.h"

typedef enum StepStatus {
    STEP_UNCHANGED,
    STEP_CHANGED,
    STEP_WOULD_CHANGE, /* In a dry run, or with `noop`. */
    STEP_FAILED,
    STEP_SKIPPED,  /* After a failure of something that it needs, or an interruption. */
    STEP_LEFT_OUT, /* By what its step's `left_out_by` says. */
} StepStatus;

typedef struct StepOutcome {
    Step step;
    StepStatus status;
    bool refreshed, refresh_failed;
    bool changed_in_part; /* Should it have failed, the host may have changed all the same. */
    const Error *error;   /* Of a failed step; of a skipped one, the failure that held it back. */
    int64_t duration_ms;
} StepOutcome;

typedef struct ClassOutcome {
    Str name;
    /* Each step of it, and of all that it includes, is now in place: none failed, skipped or left out. */
    bool succeeded;
    const Error *error; /* The first failure that it met; or NULL. */
} ClassOutcome;

typedef struct Outcome {
    int64_t run;      /* Its number in the history; 0 if it has none. */
    const char *site; /* The digest of the site that it was on; or NULL. */
    /* The first failure; NULL if the run succeeded. */
    const Error *error;
    /* A failure of the walk that is no one step's, and so takes every class out of place; or NULL. */
    const Error *shared_error;
    bool started;     /* It compiled and validated, so steps were tried. */
    bool falls_short; /* See shortfall.h. Even with no error, its manifest is not in place. */
    bool by_puppet;   /* The installed Puppet made the run. It has no steps, and its counts are 0 or 1. */
    StrList puppet_classes; /* Then: those of its catalog, if it got that far. */
    VEC(StepOutcome) steps;
    VEC(ClassOutcome) classes;
    size_t counts[STEP_LEFT_OUT + 1]; /* Of steps, by status. */
    int64_t duration_ms;
} Outcome;

/* The bits of an exit status under --detailed-exitcodes, ours and Puppet's. */
enum { OUTCOME_BIT_CHANGED = 2, OUTCOME_BIT_FAILED = 4 };

/* "unchanged", "changed", "would_change", "failed", "skipped", "left_out". */
const char *step_status_name(StepStatus status);
