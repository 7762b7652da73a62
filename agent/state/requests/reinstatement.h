/* What the rollback of a fleet's requests does to the demands and the target. It works beneath any request
 * that waits, which still has its own turn afterwards. `points` are those of the requests, the oldest first.
 * Every change joins the caller's transaction, and can be made again after a kill. */
#pragma once

#include "state/requests/demands.h"
#include "state/requests/restore_points.h"

typedef struct Reinstatement {
    RestorePoints points;
    bool disturbs; /* The host is not as the earlier requests left it, so their classes are owed. */
    Map touched;   /* The names of further classes that must be applied again, if they were in place. */
    Map followers; /* The names of those that a later run has applied on a site that is to go. */
} Reinstatement;

/* Before anything is restored. The earlier target and demands come back. A class that only these requests
 * asked for is owed for now. */
int reinstatement_begin(Run *run, State *state, const Reinstatement *terms);
/* Once their files are restored, those classes are no longer owed. */
int reinstatement_drop_unasked(Run *run, State *state, const RestorePoints *points);
/* The demands that are owed now, and had succeeded before these requests or have followed them. Those of the
 * requests' own classes come first, and otherwise the oldest. */
int reinstatement_list_due(Run *run, State *state, const Reinstatement *terms, Demands *ret_demands);
/* The touched followers that are not applied again, since no request asks for them. */
int reinstatement_list_unrequested(Run *run, State *state, const Reinstatement *terms, StrList *ret_names);
/* When all is done. The requests' configs no longer count as applied, even if something stays owed. */
int reinstatement_end(Run *run, State *state, const RestorePoints *points);
/* 1 with a class of these requests that another has asked for since, or 0. */
int reinstatement_find_taken(Run *run, State *state, const RestorePoints *points, Str *ret_class);
