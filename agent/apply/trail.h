/* What a run leaves for `agent rollback`, `drift` and `why`: a journal of its changes, and in the ledger the
 * files that it manages. A dry run or an unrecorded one leaves none. */
#pragma once

#include "apply/outcome.h"
#include "apply/recipe.h"
#include "state/files/tracker.h"

typedef struct Trail {
    State *state;
    int64_t number; /* Of the run. */
    Recipe recipe;
    Tracker *tracker;
} Trail;

/* With the run lock held, once the run has its number. Removes the temporary files of killed runs. */
int trail_begin(Run *run, State *state, int64_t run_number, Recipe recipe, Trail **ret_trail);
/* Journals this writer's changes. The owners of its batches' parts must be Steps. */
void trail_follow(Trail *trail, Writer *writer);
/* Before the `apply` or `refresh` of a step whose type has no stages_writes: rollback lists it as one that
 * it cannot undo. `notified` if it subscribes to a file that the run has changed. If this fails, the step
 * must fail without running. */
int trail_note_step(Run *run, Trail *trail, const Step *step, bool notified);
/* After the walk, whether the run succeeded or not: records the files of the steps that are now in place. */
int trail_store_claims(Run *run, const Trail *trail, const Catalog *catalog, const Outcome *outcome);
/* After the last change. */
int trail_finish(Run *run, Trail *trail);
