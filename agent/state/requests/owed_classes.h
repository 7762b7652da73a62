/* The classes that this host owes. The out-of-date alarm is active exactly while there is one. Every change
 * here joins the caller's transaction, and brings the alarm into line within it. */
#pragma once

#include "request/request.h"
#include "state/requests/demands.h"

/* The alarm's reason names so many classes, and counts the rest. */
#define OWED_NAMED_MAX 10
/* Owed, until it is waived, in place of requests that the database has lost. No class can have this name. */
#define OWED_LOST_HISTORY "lost-history"

/* This boot's id. */
int owed_boot_id(Run *run, const char **ret_boot_id);
/* The name under which a manifest is owed as a whole: "main" for the entry manifest, for which NULL stands
 * too, and "main:PATH" for another. `source` is as from request_source. */
Str owed_main_name(Run *run, const Config *config, const char *source);
bool owed_is_main_name(Str name);
/* What a request owes: its classes, or with none its manifest. */
StrList owed_names(Run *run, const Config *config, const StrList *classes, const char *source);

/* Whether the demand's request named just these. One class may alter what another does. */
bool owed_was_asked_with(Run *run, const Demand *demand, const StrList *names);

/* Makes the request's config uuid the target, and what it asks for owed. `boot_id` is this boot's, if the
 * request wishes for a reboot. Unless it `came_in_earlier_boot`, what is in place already needs that reboot
 * too. */
int owed_add(Run *run, State *state, const Request *request, const char *boot_id, bool came_in_earlier_boot);
/* Makes what a run applied owed again, for a reason such as "undone by the rollback of run 7". The target
 * stays, and a class that was requested stays owed on the data of that request; any other is owed on
 * `origin`. */
int owed_renew(Run *run, State *state, const Request *applied, Origin origin, const char *reason);
/* Lets a class off, on the record: 1, or 0 if it is not owed. `who` is a user, or if `is_signed` a signer. */
int owed_waive(Run *run, State *state, Str class_name, Str reason, const char *who, bool is_signed);
/* 1 if each class is in place on this data: it was last asked for on it, with the same others, its latest run
 * succeeded, nothing has disturbed it since, and that run's inputs are as they were. Or 0. It reads those
 * inputs. With `needs_reboot`, the host must also have booted with that content. */
int owed_all_succeeded(Run *run, State *state, const StrList *classes, Origin origin, bool needs_reboot);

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

/* For queue.c: puts the target and the demands back as if this request, which has not begun, had never come.
 */
int owed_withdraw(Run *run, State *state, int64_t request);
/* For queue.c: the request failed before its run could begin. */
int owed_request_failed(Run *run, State *state, int64_t request, Str reason);
/* For settlement.c. Makes the demand owed, in memory. `reason` may be empty, and is masked here. */
void owed_reopen(Run *run, Demand *demand, Str reason);
/* Whether the content of its latest success was in place when this boot began. */
bool owed_was_booted_with(const Demand *demand, const char *boot_id);
/* Brings the alarm, and config_applied, into line with what is owed. */
int owed_settle_alarm(Run *run, State *state);
