/* Holds a run against the classes that were requested: which it has put in place, and which it has taken out.
 * Every change joins the caller's transaction. */
#pragma once

#include "state/requests/demands.h"
#include "state/requests/history.h"

/* A class in the run's catalog, or one that was asked for. */
typedef struct ClassResult {
    Str name;
    bool succeeded; /* All of it is in place: nothing failed, or was skipped or left out. */
    Str failure;    /* The step and the cause. Empty if it succeeded, or was only left out. */
} ClassResult;

/* What a run that compiled has meant for one demand, as far as only its catalog and its changes can tell.
 * Zeroed, it says that the run was the demand's own request, or has not touched it. Each text may be NULL. */
typedef struct Bearing {
    Str name;
    int64_t request;       /* As in the demand. It tells the class's demands apart, if some are covered. */
    bool is_other_code;    /* The demand is for code given with -e, and the run's was not that. */
    const char *variance;  /* How the run's steps for the class are not known to be those of its request. */
    bool has_same_content; /* They are known to be, though the run read them from another place. */
    const char *deviation; /* How it has left something that the class manages other than as requested. */
    bool is_purged;        /* That was by removing a file on nobody's claim. */
    bool is_displaced;     /* Whatever the cause, the class may no longer be as its last success left it. */
    bool is_rewritten;     /* It has changed the class's files, or applied other steps than before. */
    Map shapes, entry_shapes; /* As in Demand, if the class is in the catalog. */
} Bearing;

typedef struct RunEnd {
    RunSummary summary;    /* A class that was asked for and is not listed below gets its failure. */
    bool counts_for_alarm; /* Nothing was left out by tags or `noop`. */
    bool falls_short;      /* Its manifest as a whole is not in place, even if it has not failed. */
    bool has_started;      /* It got as far as its steps. */
    bool is_cut_short;     /* It was killed, so how far it got is not known. */
    bool is_assessed;      /* `bearings` accounts for all that it changed. */
    bool displaces_all;    /* It may have changed what any class manages. */
    VEC(ClassResult) classes;
    VEC(Bearing) bearings;
    Str input_list; /* From inputs_pack, if summary.inputs is set. */
} RunEnd;

/* As the run of a queued request begins. */
int settlement_begin(Run *run, State *state, const RunRecord *record);
/* Before a run changes what these classes manage: durably marks the demands that answer for any of them.
 * Should the run not live to be assessed, they count as changed. The keys of `classes` are as in
 * Demand.shapes. `is_removal` says that a file of theirs is to go. */
int settlement_doubt(Run *run, State *state, int64_t run_number, const Map *classes, bool is_removal);
int settlement_end(Run *run, State *state, const RunRecord *record, const RunEnd *end);
/* The database has lost this run and any after it, and so whatever was requested meanwhile. */
int settlement_lose_history(Run *run, State *state, int64_t first_run);
