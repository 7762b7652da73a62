/* What is stored of each class that the host has owed: what was asked, and what is in place. The rules are in
 * owed_classes.c and settlement.c. Every change joins the caller's transaction.
 *
 * A fleet's request may be withdrawn while it waits. So it does not replace a class's demand, but *covers*
 * it. A covered demand counts for no alarm, and runs go on settling and harming it, so it is always what the
 * demand would be had that request never come. Once the request begins, the demand is *past*: it stays as it
 * is, for a rollback. */
#pragma once

#include "base/map.h"
#include "request/origin.h"
#include "state/db.h"

typedef enum DemandState { DEMAND_OWED, DEMAND_SUCCEEDED, DEMAND_WAIVED } DemandState;

typedef struct Demand {
    Str name;
    int64_t covered_by; /* The request that waits above it; 0 for the class's present demand. */
    DemandState state;
    int64_t since_ms;
    const char *reason; /* Why it is owed, if not just because it was asked for. */

    /* Its latest request. */
    int64_t request;       /* In the queue; or 0. */
    int64_t after_run;     /* Only a later run can settle it. */
    int64_t after_request; /* Only a later request in the queue is newer than its own. */
    Origin origin;
    StrList asked;      /* All that it asked for. None if nobody did, and a rollback made the class owed. */
    const char *source; /* From request_source_key. */
    const char *reboot_from; /* If it wished for a reboot: the boot in which it came. */

    /* Its latest success on the requested data. */
    Map shapes;                 /* From itself and each class that it included to what shapes_digest gave. */
    Map entry_shapes;           /* The same for what the manifest around it brought along. */
    const char *inputs;         /* From inputs_digest; or NULL. */
    const char *input_list;     /* The name of what that run read; or NULL. */
    bool is_in_place;           /* Nothing is known to have changed it since. */
    const char *ready_boot;     /* The boot in which that content was first in place; or NULL. */
    const char *disturbed_boot; /* The boot in which it has been changed since; or NULL. */
    int64_t doubted_by;         /* A run that may be changing what the class manages; or 0. */
    bool may_be_purged;         /* That run may be removing one of its files. */
} Demand;

typedef VEC(Demand) Demands;

/* Whether it is the class's own, or its latest success brought the class along. */
bool demand_answers_for(const Demand *demand, Str class);

/* 1, or 0 if the class was never owed. */
int demands_get(Run *run, State *state, Str name, Demand *ret_demand);
/* Those that are owed or have succeeded, the failed first and then the oldest. */
int demands_list(Run *run, State *state, Demands *ret_demands);
/* Only those that are owed. */
int demands_list_owed(Run *run, State *state, Demands *ret_demands);
/* As demands_list, and then the covered ones. */
int demands_list_with_covered(Run *run, State *state, Demands *ret_demands);
/* Of each class, the one that it would have without any request that waits. It may be waived. */
int demands_list_lowest(Run *run, State *state, Demands *ret_demands);
int demands_put(Run *run, State *state, const Demand *demand);
int demands_remove(Run *run, State *state, const Demand *demand);

/* The class's covered demands, the lowest first. A waived one stands in where it had none. */
int demands_list_covered(Run *run, State *state, Str name, Demands *ret_demands);
int demands_drop_covered(Run *run, State *state, Str name);
/* Puts each demand that this request covers in the place of the request's own. */
int demands_uncover(Run *run, State *state, int64_t request);
int demands_make_past(Run *run, State *state, int64_t request);
int demands_list_past(Run *run, State *state, int64_t request, Demands *ret_demands);
int demands_forget_past(Run *run, State *state, int64_t request);

/* Stores a list from inputs_pack, with the settings that say where a request reads. */
int demands_put_inputs(Run *run, State *state, Str packed, const char **ret_name);
/* 1 if a run would read all the same now, or 0. It reads files: `budget` is as for inputs_check. */
int demands_check_inputs(Run *run, State *state, const char *name, size_t *budget);
/* Drops the lists that no class names. */
int demands_sweep_inputs(Run *run, State *state);
