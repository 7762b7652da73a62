/* Takes the steps in order: skips what depends on a failure, applies, and passes refreshes on. */
#pragma once

#include "apply/job.h"
#include "apply/undo.h"
#include "catalog/order/graph.h"

/* Fills in the outcome's steps and counts, and its error if a step failed. `state` and `undo` may be NULL.
 * It fails only if it cannot begin. */
int walk_graph(Run *run, const Job *job, Host *host, const Graph *graph, State *state, Undo *undo,
               Outcome *outcome);
