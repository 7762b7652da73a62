/* What lets a run pass over a step whose registered value it lacks.
 *
 * No output is stored. A command's *stamp* is a digest of what it last registered. A step's *receipt* is a
 * digest of its declaration, the stamps that it used and its claims, as they were when it last succeeded. If
 * the same digest comes out today, and the claims hold, the step would have nothing to do.
 *
 * Before a command runs, its stamp is voided and gets a *mark* for each step that uses it. A step takes its
 * mark off when it succeeds. So one that is still marked has missed its turn, by a failure or a kill. */
#pragma once

#include "apply/refresh_keys.h"

typedef struct Receipts {
    State *state; /* Or NULL; see receipt_store.h. */
    RefreshKeys *keys;
} Receipts;

/* Before a step that registers acts: whatever comes of it, the old receipts are void. */
int receipts_void_stamp(Run *run, const Receipts *receipts, const Resource *step);
/* These three cannot fail the step. Without what they store, a later run fails it or finds it undone. */
void receipts_store_stamp(Run *run, const Receipts *receipts, const Resource *step, bool has_succeeded);
void receipts_store(Run *run, const Receipts *receipts, const Step *step, bool was_wanted);
void receipts_void(Run *run, const Receipts *receipts, const Resource *step);

typedef struct Redemption {
    const char *obstacle; /* Why the step is not as it was left; or NULL. */
    bool was_wanted;      /* Its `when` held then. */
} Redemption;

/* The step gets its claims again. */
int receipts_redeem(Run *run, const Receipts *receipts, Step *step, Redemption *ret_redemption);
/* Finds a command that has not run this time, and whose last run the step has missed; or NULL. */
int receipts_find_missed(Run *run, const Receipts *receipts, const Resource *step,
                         const struct Registration **ret_missed);
