/* The classes that this host owes. The out-of-date alarm is active exactly while there is one.
 * Every change here joins the caller's transaction, and brings the alarm into line within it. */
#pragma once

#include "request/request.h"
#include "state/requests/history.h"

/* The alarm's reason names so many classes, and counts the rest. */
#define OWED_NAMED_MAX 10

/* This boot's id. */
int owed_boot_id(Run *run, const char **ret_boot_id);

/* Makes the request's config uuid the target. Its classes, or with none its manifest, are owed until a run
 * that begins later succeeds in them. With `reboot_from`, a boot id, only a run in another boot counts. */
int owed_add(Run *run, State *state, const Request *request, const char *reboot_from);
/* Makes what a run applied owed again, for a reason such as "undone by the rollback of run 7". The target
 * stays, and a class that was requested stays owed on the data of that request; any other is owed on
 * `origin`. */
int owed_renew(Run *run, State *state, const Request *applied, Origin origin, const char *reason);
/* Lets a class off, on the record. It is an error if the class is not owed. */
int owed_waive(Run *run, State *state, Str class_name, Str reason, const char *user);
/* 1 if each class was last asked for on this data and has succeeded since, not been waived; or 0. */
int owed_all_succeeded(Run *run, State *state, const StrList *classes, Origin origin);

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

/* For lifecycle.c, as a run begins and ends. */
int owed_run_begins(Run *run, State *state, const RunRecord *record);
int owed_run_ends(Run *run, State *state, const RunRecord *record, const RunEnd *end);
/* For queue.c: the request failed before its run could begin. */
int owed_request_failed(Run *run, State *state, int64_t request, Str reason);
