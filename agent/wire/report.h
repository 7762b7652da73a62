/* What a machine signs: who it is, and how it stands. */
#pragma once

#include "base/json.h"
#include "config/config.h"

/* A longer plan is cut. Even if JSON has to escape every byte of it, the report fits its envelope. */
#define REPORT_PLAN_SIZE_MAX (64 * KIB)

/* A result's state is one of these, or that of a stored request: "queued", "applied", "failed". */
#define RESULT_UNCHANGED "already applied"
#define RESULT_PLANNED "planned"
#define RESULT_IGNORED "ignored"
#define RESULT_REFUSED "refused"
#define RESULT_CANCELLED "cancelled"     /* Of a request that was withdrawn, and of the cancel that did it. */
#define RESULT_TOO_LATE "too late"       /* Of a cancel: a run had begun. */
#define RESULT_ROLLED_BACK "rolled back" /* Its reason, if any, lists what could not be undone. */
#define RESULT_NOT_CHANGED "not changed" /* Of a rollback: the host has nothing of its subjects to undo. */
#define RESULT_HEALTHY "healthy"
#define RESULT_UNHEALTHY "unhealthy"
#define RESULT_WAIVED "waived"
#define RESULT_NOT_OWED "not owed"

/* What a host of this version understands. Version 0.1 names no level, and has the first. */
#define FLEET_LEVEL 2

typedef struct Identity {
    HostConfig host;
    /* Made with the host's state, which holds its memory of past requests: with new state it is a new host.
     */
    const char *instance;
    int64_t serial;       /* Rises with each identity that the host sends. */
    const char *next_key; /* The machine key that replaces the signer, or NULL. */
    int64_t level;        /* Its FLEET_LEVEL. */
} Identity;

/* What became of a request on a host. */
typedef struct Result {
    const char *request; /* Its id; or, if the host could not believe that, the digest of its envelope. */
    const char *state;
    /* Each text from here on may be NULL. */
    const char *reason;
    const char *plan;   /* For an operator who has not asked to have it sealed. */
    int64_t run;        /* Or 0. */
    const char *site;   /* The digest of the site that the run read. */
    const char *signer; /* Of the request, as the host names that key. */
    const char *sealed; /* To that key: a plan, the last lines of a failed command, or a part of a log. */
    Str opened;         /* What that holds, once the operator has opened it. It does not travel. */
} Result;

typedef VEC(Result) Results;

/* All text but the instance may be NULL. */
typedef struct Report {
    const char *instance;
    int64_t sent_ms;
    int64_t interval_seconds; /* The host reports at least this often. */
    const char *config_target, *config_applied;
    const char *alarm;   /* The reason of the out-of-date alarm. */
    const char *trouble; /* What it waits for, or why it refused the last request. */
    Results standing;    /* Of each standing request that it matches. */
    Result result;       /* News, which the host sends once; its `request` is empty if there is none. */
} Report;

/* What is read points into the payload. Unknown fields are passed over, so newer hosts stay readable. */
json_t *identity_to_json(Run *run, const Identity *identity);
int identity_from_json(Run *run, const json_t *payload, Identity *ret_identity);
json_t *result_to_json(Run *run, const Result *result);
Result result_from_json(const json_t *json);
json_t *report_to_json(Run *run, const Report *report);
Report report_from_json(Run *run, const json_t *payload);

/* Or NULL. */
const Result *results_find(const Results *results, const char *request);
