/* Finds what the rollback of a fleet's requests has to undo on this host, and whether it can. It changes
 * nothing. */
#pragma once

#include "apply/recipe.h"
#include "apply/undo/restore.h"
#include "state/requests/reinstatement.h"

typedef struct UndoScope {
    Reinstatement terms; /* With no points, there is nothing to undo. */
    bool has_site;       /* A request brought a site, so the data from before it is at hand. */
    bool moves_site;
    const char *earlier_site; /* Then: the one to go back to, or NULL for none. */
    VEC(Recipe) recipes;      /* Of the runs that changed files, the oldest first. */
    Str description;          /* From the journal of the last of those. */
    RestorePlan plan;         /* Its files are those that are still to be restored. */
    StrList written_by;       /* The steps whose files the runs changed. */
    TextList unclaimed; /* The paths and classes that the ledger is to forget once the files are back. */
    StrList remarks;    /* What is passed over. */
} UndoScope;

/* `subjects` are the requests' ids. Without `force` it fails for a later request that lies on top of them,
 * and for a file that has changed since or cannot be restored. The caller has the run lock. */
int undo_scope_find(Run *run, State *state, const StrList *subjects, bool force, UndoScope *ret_scope);
