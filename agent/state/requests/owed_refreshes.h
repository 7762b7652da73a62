/* Refreshes that are owed: a step, the cause, has changed, and a step that subscribes to it, the target, has
 * not been refreshed yet. They outlive a failed or killed run. Only digests are stored, since a title may
 * hold a secret. Every change here joins the caller's transaction. */
#pragma once

#include "base/map.h"
#include "state/db.h"

/* The values of owed_refreshes.done. */
typedef enum RefreshState {
    REFRESH_OWED,
    REFRESH_DONE,      /* Kept while its cause owes another, to tell this target from a renamed one. */
    REFRESH_HANDED_ON, /* Still owed to its target, though a step elsewhere has inherited it too. */
    REFRESH_MOVED,     /* Never stored: its heirs have it, and its target may inherit it back. */
} RefreshState;

typedef struct OwedRefresh {
    Str cause, target;
    Str class; /* Where the target is declared. */
    RefreshState state;
} OwedRefresh;

typedef VEC(OwedRefresh) OwedRefreshes;

int owed_refreshes_load(Run *run, State *state, OwedRefreshes *ret_refreshes);
/* Adds, replaces or removes each, and then forgets those of their causes that owe nothing. */
int owed_refreshes_put(Run *run, State *state, const OwedRefreshes *refreshes);
/* The cause changes anew, so what was done for its last change no longer counts. */
int owed_refreshes_forget_done(Run *run, State *state, Str cause);

/* Those that a state of format 1 owed. They have no cause, and their target is any step with a certain path,
 * such as "/Stage[main]/A/Exec[x]". */
typedef struct CauselessRefreshes {
    Map digests;
} CauselessRefreshes;

int owed_refreshes_load_causeless(Run *run, State *state, CauselessRefreshes *ret_owed);
bool owed_refreshes_has_causeless(const CauselessRefreshes *owed, Str path);
int owed_refreshes_remove_causeless(Run *run, State *state, Str path);
