/* What happens at one step when its turn has come: plan, apply, refresh. */
#pragma once

#include "apply/owing.h"
#include "apply/trail.h"

/* Changes that call for a refresh. */
typedef struct Events {
    size_t real, simulated;
    bool unfinished; /* A step did not succeed, and may have made some of its changes. */
    bool of_file;    /* One of the real ones is a file's. */
} Events;

typedef struct Turn {
    Step step;
    Owing *owing;
    Trail *trail; /* Or NULL. */
    Events received;
    bool refresh_is_owed; /* From before this walk. */

    /* What it has done. */
    bool changed_in_part; /* Should it fail, the host may have changed all the same. */
    bool notified_itself; /* A change of its own has called for its refresh. */
    bool refreshed;
} Turn;

/* Whether something calls for its refresh, or would in a real run. */
bool turn_is_notified(const Turn *turn);
int turn_plan(Run *run, Turn *turn);
/* Applies the planned changes, and then refreshes if that is due: 1 if it changed something or would, or
 * 0. */
int turn_act(Run *run, Turn *turn);
