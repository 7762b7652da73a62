/* What a host remembers of its fleet's signed requests, so that none runs twice.
 * Every change joins the caller's transaction. */
#pragma once

#include "state/db.h"

/* An expired request is refused anyway. Its id is kept this much longer, for a clock that is set back. */
#define SEEN_MEMORY_MS ((int64_t)365 * 24 * 60 * 60 * 1000)

/* Notes an ordinary request: 1 if it is new, or 0 if it came before. */
int seen_note(Run *run, State *state, const char *id, int64_t expires_ms);
/* 1 if it has come, or 0. */
int seen_has(Run *run, State *state, const char *id);

/* Notes that a request has run, and that its restore point is gone. */
int seen_note_forgotten(Run *run, State *state, const char *id);
/* 1 or 0. */
int seen_is_forgotten(Run *run, State *state, const char *id);

/* Notes that a request is cancelled, whether or not it has come yet. With a key, as text, that holds only for
 * a request under this key; with NULL, for any. */
int seen_cancel(Run *run, State *state, const char *id, const char *key, int64_t expires_ms);
/* 1 if the request that this key signed is cancelled, or 0. */
int seen_is_cancelled(Run *run, State *state, const char *id, const char *key);

/* This host's part in the latest standing request of one name. */
typedef struct StandingPart {
    const char *name;
    const char *id;
    int64_t issued_ms;
    bool matched;               /* It is in force, and the host matched it when last it looked. */
    int64_t rounds;             /* How often the host has come to match it. */
    const char *state, *reason; /* Of the latest round; each may be NULL. */
} StandingPart;

typedef VEC(StandingPart) StandingParts;

/* 1, or 0 if the host has seen none of that name. */
int seen_get_standing(Run *run, State *state, const char *fleet, const char *name, StandingPart *ret_part);
int seen_put_standing(Run *run, State *state, const char *fleet, const StandingPart *part);
/* Does nothing if the id is not that of a standing request. */
int seen_set_outcome(Run *run, State *state, const char *id, const char *outcome, const char *reason);
int seen_list_matched(Run *run, State *state, const char *fleet, StandingParts *ret_parts);
