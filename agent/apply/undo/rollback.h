/* Undoing a run: restore its files, owe its classes again, and refresh what subscribes to those files. */
#pragma once

#include "apply/undo/recipe.h"
#include "apply/undo/restore.h"

typedef struct RollbackRequest {
    const Config *config;
    int64_t run; /* 0 for the latest that changed anything, other than a rollback. */
    bool dry_run, force;
} RollbackRequest;

typedef struct Rollback {
    int64_t undone_run;
    int64_t run; /* Its own number in the history; 0 if it changed nothing. */
    bool refused;
    RestorePlan plan;
    StrList steps;     /* Those whose subscribers are refreshed. */
    StrList classes;   /* That are owed again. */
    StrList refreshed; /* Steps. */
} Rollback;

/* Logs as it goes. *rollback, which starts zeroed, says how far it got, also after a failure. */
int rollback_run(Run *run, const RollbackRequest *request, Rollback *rollback);

/* The part that a failed run shares: owes the classes, then restores what is chosen. It fails if that could
 * not be done, and not for a single file: see the plan. */
int rollback_restore(Run *run, State *state, Tracker *tracker, const Recipe *recipe, Rollback *rollback);
