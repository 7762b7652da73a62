/* What happens at one step when its turn has come: plan, apply, refresh, read back. */
#pragma once

#include "apply/hold.h"
#include "apply/overseer.h"
#include "apply/owing.h"
#include "apply/read_back.h"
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
    Trail *trail;             /* Or NULL. */
    const Overseer *overseer; /* Or NULL. */
    State *receipts_state;    /* Or NULL. */
    Hold hold;
    Events received;
    bool refresh_is_owed; /* From before this walk. */
    bool only_refreshes;  /* As in a rollback. So its success does not mean that it is in place. */
    bool was_restored; /* A rollback has just changed its file, which calls for refreshes as a change does. */

    /* What it has done. */
    bool has_plan;
    bool is_unseen;            /* A dry run could not ask its provider, and takes it to change. */
    StepWatch watch;           /* Its `step` is NULL until there is a plan. */
    ChangeList tried_together; /* Its changes as planned before a transaction with others (together.h). */
    bool acted;                /* Its own `apply` or `refresh` was called, for real. */
    bool changed_in_part;      /* Should it fail, the host may have changed all the same. */
    bool notified_itself;      /* A change of its own has called for its refresh. */
    bool refreshed, refresh_failed;
} Turn;

typedef VEC(Turn *) TurnList;

Receipts turn_receipts(const Turn *turn);
/* Whether something calls for its refresh, or would in a real run. */
bool turn_is_notified(const Turn *turn);
/* Does nothing if it has a plan. */
int turn_plan(Run *run, Turn *turn);
/* Before the step changes anything: records all that must outlive a kill, and has systemd load the units that
 * earlier steps changed. turn_act does it by itself. */
int turn_put_on_record(Run *run, Turn *turn);
/* Applies the planned changes, refreshes if that is due, and reads the step back: 1 if it changed something
 * or would, or 0. */
int turn_act(Run *run, Turn *turn);
