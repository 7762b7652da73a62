/* What lets a run pass over a step whose registered value it lacks.
 *
 * No output is stored. A command's *stamp* is a digest of what it last registered. A step's *receipt* is a
 * digest of its declaration, the stamps that it used and its claims, as they were when it last succeeded. If
 * the same digest comes out today, and the claims hold, the step would have nothing to do. */
#pragma once

#include "apply/refresh_keys.h"

typedef struct Receipts {
    State *state; /* NULL remembers nothing, and takes every step to be in place. */
    RefreshKeys *keys;
} Receipts;

/* Before a step that registers acts: whatever comes of it, the old receipts are void. */
int receipts_void_stamp(Run *run, const Receipts *receipts, const Resource *step);
/* These three cannot fail the step. Without what they store, a later run fails it or finds it undone. */
void receipts_store_stamp(Run *run, const Receipts *receipts, const Resource *step);
void receipts_store(Run *run, const Receipts *receipts, const Step *step);
void receipts_void(Run *run, const Receipts *receipts, const Resource *step);

/* If the step is as it was left, it gets its claims again and the obstacle is NULL. Otherwise that says why
 * it is not. */
int receipts_redeem(Run *run, const Receipts *receipts, Step *step, const char **ret_obstacle);
