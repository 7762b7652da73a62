/* A fleet's requests that the host has read and not yet taken up. They wait here until all that the broker
 * holds is read, since a later record may cancel one, and until their site has come. Nothing is owed for
 * them. Every change joins the caller's transaction. */
#pragma once

#include "state/db.h"

typedef struct InboxItem {
    int64_t number;
    const char *id;
    const char *asker; /* The key that signed it, as text. */
    int64_t round;     /* Of a standing request: how often the host has come to match it before. */
    Str envelope;
} InboxItem;

typedef VEC(InboxItem) InboxItems;

int inbox_add(Run *run, State *state, const char *fleet, const InboxItem *item);
/* The oldest `count`, in order. */
int inbox_list(Run *run, State *state, const char *fleet, int64_t count, InboxItems *ret_items);
int inbox_length(Run *run, State *state, const char *fleet, int64_t *ret_length);
int inbox_remove(Run *run, State *state, int64_t number);
/* Removes those with this id that this key signed, or with NULL any key. Gives their number, or -1. */
int inbox_remove_request(Run *run, State *state, const char *id, const char *asker);
