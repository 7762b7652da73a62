/* What a run leaves for `agent rollback`, `drift` and `why`: a journal of its changes, and a record of the
 * files that it manages. Not for a dry run or an unrecorded one. */
#pragma once

#include "apply/job.h"
#include "apply/prepare.h"

typedef struct State State;
typedef struct Undo Undo;

/* With the run lock held, once the run has its number and host->writer is set, before the first step.
 * Removes the temporary files of killed runs, and becomes the writer's observer. The writer's owners must
 * be the Steps. */
int undo_begin(Run *run, const Job *job, State *state, Host *host, int64_t run_number, Undo **ret_undo);
/* Before the `apply` or `refresh` of a step whose type has no stages_writes: rollback lists it as one that
 * it cannot undo. `notified` if it subscribes to a file that the run has changed. If this fails, the step
 * must fail without running. */
int undo_note_step(Run *run, Undo *undo, const Step *step, bool notified);
/* After the last commit, whether the run succeeded or not. Records the files of the steps that are now in
 * place, and drops the journals that are past their bounds. */
int undo_finish(Run *run, Undo *undo, const Graph *graph, Outcome *outcome);
