/* Undoing a run: restore its files, owe its classes again, and refresh what subscribes to those files. */
#pragma once

#include "apply/agenda.h"
#include "apply/record.h"
#include "apply/trail.h"
#include "apply/undo/restore.h"

typedef struct RollbackOptions {
    const Config *config;
    int64_t run; /* 0 for the latest that changed anything, other than a rollback or a check of health. */
    bool dry_run, force;
} RollbackOptions;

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
int rollback_run(Run *run, const RollbackOptions *options, Rollback *rollback);

/* For Job.after_failure: the run undoes itself, and restores what it can. */
int rollback_failed_run(Run *run, Agenda *agenda, Trail *trail, Outcome *outcome);

/* What a fleet's rollback does in the same way. */

/* It fails if the run has no sound journal. The recipe is zeroed if the run changed no file. */
int rollback_load(Run *run, State *state, int64_t number, Journal *ret_journal, Recipe *ret_recipe);
/* It does not fail for a single file: see the plan. */
int rollback_restore(Run *run, const Config *config, Tracker *tracker, RestorePlan *plan);
/* Records the end of a rollback's run. It fails with `error`, unless that is NULL. */
int rollback_finish(Run *run, Record *record, const RestorePlan *plan, const Error *error, RunEnd *end);
