/* Refreshes that outlive a run. One is recorded before the change that calls for it, so that neither a
 * failure nor a kill can lose it, and is struck off when it is done or the change has not happened. */
#pragma once

#include "apply/refresh_keys.h"
#include "apply/subscribers.h"
#include "state/requests/owed_refreshes.h"

typedef VEC(struct Cause *) CauseList;

typedef struct Owing {
    State *state; /* NULL remembers nothing. */
    RefreshKeys keys;
    Subscribers subscribers;
    CauselessRefreshes causeless;
    Map targets;                 /* By their keys. */
    VEC(struct Party *) parties; /* By the vertex's index. */
    CauseList causes;            /* The steps with subscribers that this run has set out to change. */
    CauseList waiting;           /* Those of them that the next owing_flush stores. */
    Vertex **durable;            /* The last list of targets that were all found durably owed. */
    size_t lazy_pairs; /* Of a cause and a target, where the cause did not have to wait for the disk. */
} Owing;

/* Reads what earlier runs left owed, and passes on to its heirs what has lost its target. */
int owing_load(Run *run, Owing *owing, State *state, Agenda *agenda, const Request *request);
bool owing_from_earlier(Run *run, Owing *owing, const Step *step);
/* Before this step changes anything. */
int owing_record(Run *run, Owing *owing, const Step *step);
/* Before staged writes land. */
void owing_flush(Run *run, Owing *owing);
/* The step is known to have changed nothing. */
void owing_withdraw(Run *run, Owing *owing, const Step *step);
/* The step is owed nothing any more. */
int owing_settle(Run *run, Owing *owing, const Step *step);

/* A step's `verify` is owed in the same way, from before the step acts until it has passed. Otherwise a guard
 * that the step has satisfied would hide the mismatch from the next run. */
bool owing_verify_from_earlier(Run *run, Owing *owing, const Step *step);
int owing_store_verify(Run *run, Owing *owing, const Step *step, RefreshState state);

/* After the last step: leaves each refresh that is still owed with exactly the causes that it has. */
void owing_finish(Run *run, Owing *owing);
