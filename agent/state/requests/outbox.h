/* Reports that wait, in order, until their transport has delivered them. Every change joins the caller's
 * transaction, so a report is stored together with what it tells of. */
#pragma once

#include "base/json.h"
#include "state/db.h"

typedef struct Letter {
    int64_t number; /* Never used twice. */
    Str text;
} Letter;

int outbox_add(Run *run, State *state, const char *transport, const json_t *report);
/* The oldest whose number is above `after`: 1, or 0 if there is none. */
int outbox_next(Run *run, State *state, const char *transport, int64_t after, Letter *ret_letter);
/* It does not wait for the disk: after a power cut, the report is only sent again. */
int outbox_remove(Run *run, State *state, const char *transport, int64_t number);
