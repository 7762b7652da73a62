/* Refreshes that are owed: a step's source has changed, and the step has not been refreshed yet.
 * They outlive a failed or killed run, and are keyed by the step's path, such as "/Stage[main]/A/Exec[x]". */
#pragma once

#include "state/state.h"

int refresh_list(Run *run, State *state, StrList *ret_labels);
/* Durable on return. It waits for the disk only if a label is new. */
int refresh_add(Run *run, State *state, const StrList *labels);
/* Lazy: after a power cut the refresh may be made once more. */
int refresh_remove(Run *run, State *state, Str label);
