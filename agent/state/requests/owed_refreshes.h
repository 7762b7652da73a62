/* Refreshes that are owed: a step's source has changed, and the step has not been refreshed yet.
 * They outlive a failed or killed run. A step is known by its path, such as "/Stage[main]/A/Exec[x]", of
 * which only a digest is stored, since a title may hold a secret. */
#pragma once

#include "base/map.h"
#include "state/db.h"

typedef struct OwedRefreshes {
    Map digests;
} OwedRefreshes;

int owed_refreshes_load(Run *run, State *state, OwedRefreshes *ret_owed);
bool owed_refreshes_has(const OwedRefreshes *owed, Str path);
/* Durable on return. It waits for the disk only if a path is new. */
int owed_refreshes_add(Run *run, State *state, const StrList *paths);
/* Lazy: after a power cut the refresh may be made once more. */
int owed_refreshes_remove(Run *run, State *state, Str path);
