/* Takes the steps in order: skips what depends on a failure, and passes refreshes on. */
#pragma once

#include "apply/outcome.h"
#include "apply/turn.h"
#include "request/request.h"

typedef struct WalkTerms {
    const Request *request; /* Names the manifest, and says whether it is a dry run and what is left out. */
    /* Does a step's work: 1 if it changed something or would, or 0. */
    int (*take_turn)(Run *run, Turn *turn, const void *context);
    const void *context;
    State *state; /* Where refreshes are owed; or NULL. */
    Trail *trail; /* Or NULL. */
} WalkTerms;

/* Fills in the outcome's steps, in the order in which they were taken, its counts, and its error if a step
 * failed. It fails only if it cannot begin. */
int walk_agenda(Run *run, Agenda *agenda, WalkTerms terms, Outcome *outcome);
