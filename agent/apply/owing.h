/* Refreshes that outlive a run. One is recorded before the change that calls for it, so that neither a
 * failure nor a kill can lose it, and is struck off when it is done or the change has not happened. */
#pragma once

#include "apply/agenda.h"
#include "state/requests/owed_refreshes.h"

typedef struct Owing {
    State *state; /* NULL remembers nothing. */
    Agenda *agenda;
    OwedRefreshes earlier; /* What earlier runs left owed. */
    /* By the vertex's index: this run has recorded all that a change arriving there would refresh. */
    VEC(bool) marked;
} Owing;

int owing_load(Run *run, Owing *owing, State *state, Agenda *agenda);
bool owing_from_earlier(const Owing *owing, const Step *step);
/* Before this step changes anything. */
int owing_record(Run *run, Owing *owing, const Step *step);
/* The step is owed nothing any more. */
int owing_settle(Run *run, Owing *owing, const Step *step);
