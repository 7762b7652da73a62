/* The classes that this host owes. The out-of-date alarm is active exactly while there is one.
 * Every change here joins the caller's transaction, and brings the alarm into line within it. */
#pragma once

#include "state/requests/history.h"

/* What a request that names no class owes: a run of the entry manifest. Another is owed as "main:PATH". */
#define OWED_MAIN_CLASS "main"
/* The alarm's reason names so many classes, and counts the rest. */
#define OWED_NAMED_MAX 10

/* This boot's id. */
int owed_boot_id(Run *run, const char **ret_boot_id);
/* A class's name as the catalog has it: in lower case, with no leading "::". */
Str owed_class_name(Run *run, Str name);

typedef struct Demand {
    StrList classes;
    const char *hieradata;   /* From origin_of, or a RunRecord. */
    int64_t request;         /* Or 0. */
    const char *config_uuid; /* The new target; NULL keeps the target. */
    const char *reboot_from; /* A boot id: only a run in another boot counts. Or NULL. */
    const char *reason;      /* Why they are owed, such as "undone by the rollback of run 7". Or NULL. */
    const char *manifest;    /* What is owed if there are no classes; NULL for the entry manifest. */
} Demand;

/* Makes the classes owed until a run that begins later succeeds in them. */
int owed_add(Run *run, State *state, const Demand *demand);
/* Lets a class off, on the record. It is an error if the class is not owed. */
int owed_waive(Run *run, State *state, Str class_name, Str reason, const char *user);
/* 1 if each class was last asked for on this hieradata and has succeeded since, not been waived; or 0. */
int owed_all_succeeded(Run *run, State *state, const StrList *classes, const char *hieradata);

typedef struct OwedClass {
    Str name;
    int64_t request; /* Or 0. */
    int64_t since_ms;
    bool needs_reboot;
    const char *reason; /* Its last failure, or NULL. */
} OwedClass;

typedef struct OwedSummary {
    const char *config_target, *config_applied; /* Each may be NULL. */
    VEC(OwedClass) owed;
} OwedSummary;

int owed_summary(Run *run, State *state, OwedSummary *ret_summary);

/* For history.c, as a run begins and ends. */
int owed_run_begins(Run *run, State *state, const RunRecord *record);
int owed_run_ends(Run *run, State *state, const RunRecord *record, const char *boot_id, const RunEnd *end);
/* For queue.c: the request failed before its run could begin. */
int owed_request_failed(Run *run, State *state, int64_t request, Str reason);
