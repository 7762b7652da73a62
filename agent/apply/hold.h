/* A step that uses a registered value, when its turn has come. It is held if it is not to be planned. */
#pragma once

#include "apply/agenda.h"
#include "apply/receipts.h"

typedef enum HoldKind {
    HOLD_NONE,
    HOLD_UNWANTED, /* Its `when` is false. */
    HOLD_UNKNOWN,  /* The command would have run, but for a dry run or `noop`. */
    HOLD_LACKING,  /* The command had no need to run. The step stands as an earlier run left it, or fails. */
} HoldKind;

typedef struct Hold {
    HoldKind kind;
    const struct Registration *cause; /* Of the last two kinds. */
} Hold;

/* What leaves the step out because it left out a command that the step uses; or NULL. */
const char *hold_left_out_by(Run *run, Agenda *agenda, const Resource *resource);
/* Tests the step's `when`, and gets the values of its postponed attributes. */
int hold_find(Run *run, Agenda *agenda, const Resource *resource, Hold *ret_hold);
/* In place of the type's `plan`. */
int hold_plan(Run *run, const Receipts *receipts, const Hold *hold, bool is_notified, Step *step);
