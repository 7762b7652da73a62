/* Refreshes that outlive a run. One is recorded before the change that calls for it, so that neither a
 * failure nor a kill can lose it, and is struck off when it is done or the change has not happened. */
#pragma once

#include "apply/outcome.h"
#include "catalog/order/graph.h"
#include "state/requests/owed_refreshes.h"

typedef struct Owing {
    State *state; /* NULL remembers nothing. */
    const char **paths;
    OwedRefreshes earlier; /* What earlier runs left owed. */
    bool *marked; /* By position: this run has recorded all that a change arriving there would refresh. */
} Owing;

int owing_load(Run *run, Owing *owing, State *state, const Graph *graph, const char **paths);
bool owing_from_earlier(const Owing *owing, const Step *step);
/* Before this vertex's step changes anything. */
int owing_record(Run *run, Owing *owing, const Vertex *source);
/* The step is owed nothing any more. */
int owing_settle(Run *run, Owing *owing, const Vertex *vertex, const Step *step);
