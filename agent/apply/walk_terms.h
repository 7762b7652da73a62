/* What the caller of a walk decides. */
#pragma once

#include "apply/turn.h"
#include "request/request.h"

typedef struct WalkTerms {
    const Request *request; /* Names the manifest, and says whether it is a dry run and what is left out. */
    /* Does a step's work: 1 if it changed something or would, or 0. */
    int (*take_turn)(Run *run, Turn *turn, const void *context);
    const void *context;
    bool joins_steps; /* Steps may share a transaction (together.h), which comes before their turns. */
    State *state;     /* Where refreshes are owed; or NULL. */
    State
        *receipts_state; /* Or NULL. For a walk that has no `state`, and may run a command that registers. */
    Trail *trail;        /* Or NULL. */
    const Overseer *overseer; /* Or NULL. */
} WalkTerms;
