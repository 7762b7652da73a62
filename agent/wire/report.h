/* What a machine signs: who it is, and how it stands. */
#pragma once

#include "base/json.h"
#include "config/config.h"
#include "wire/fleet_request.h"

/* A longer plan is cut. Even if JSON has to escape every byte of it, the report fits its envelope. */
#define REPORT_PLAN_SIZE_MAX (64 * KIB)

/* Of the rest of a report: so many paths, requests and sites are listed, and free text is cut so. */
#define REPORT_DRIFT_MAX 100
#define REPORT_WAITING_MAX 20
#define REPORT_SITES_MAX 32
#define REPORT_TEXT_SIZE_MAX 2048
#define REPORT_DRIFT_SIZE_MAX (16 * KIB) /* All the paths, as JSON. */
/* Of a longer log the end is sent. It travels in parts, one to a report. */
#define REPORT_LOG_SIZE_MAX (8 * MIB)
#define REPORT_LOG_PART_SIZE (128 * KIB)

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
#define RESULT_LOG "log" /* It holds one part of a log. */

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

/* Whether a dry run has found anything to change. A host of version 0.1 does not say. */
typedef enum Prospect { PROSPECT_UNKNOWN, PROSPECT_NO_CHANGE, PROSPECT_CHANGE } Prospect;

/* What became of a request on a host. */
typedef struct Result {
    const char *request; /* Its id; or, if the host could not believe that, the digest of its envelope. */
    const char *state;
    /* Each text from here on may be NULL. */
    const char *reason;
    const char *plan;    /* For an operator who has not asked to have it sealed. */
    int64_t run;         /* Or 0. */
    const char *site;    /* The digest of the site that the run read. */
    const char *signer;  /* Of the request, as the host names that key. */
    const char *sealed;  /* To that key: a plan, the last lines of a failed command, or a part of a log. */
    int64_t part, parts; /* Of a log: which this is, from 1, and how many there are. */
    Prospect prospect;
    Str opened; /* What that holds, once the operator has opened it. It does not travel. */
} Result;

typedef VEC(Result) Results;

/* A request that a host has yet to finish. Each text may be NULL. */
typedef struct Waiting {
    const char *request; /* Its id in the fleet; NULL if it came another way. */
    const char *action;  /* "apply", "dry run", "rollback" and so on. */
    const char *config_uuid;
    const char *state; /* WAITING_SENT, WAITING_RECEIVED, "queued" or "running". */
} Waiting;

#define WAITING_DRY_RUN "dry run"
#define WAITING_SENT "sent"         /* The broker holds it, and the host has not read it. */
#define WAITING_RECEIVED "received" /* It is in the host's inbox. */

typedef VEC(Waiting) WaitingList;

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

    /* A host of version 0.1 sends none of the rest. */
    const char *site;        /* The digest of its current site. */
    StrList sites;           /* Of those that it holds, the current one included. */
    const char *signer;      /* Of the last run that anyone asked for. */
    const char *unhealthy;   /* If that run was a check of health and failed: why. */
    const char *other_alarm; /* The reasons of its other alarms, such as that of drift. */
    bool knows_drift;        /* Something watches its files, so no path means no drift. */
    StrList drift;           /* The first of the paths that differ. */
    int64_t drift_count;
    WaitingList waiting; /* The first of them, in the order in which they will run. */
    int64_t waiting_count;
    const char *held_up; /* What the first of them waits for, such as its site. */
    int64_t next_offset; /* In the stream of requests: it has read all before this. */
} Report;

/* What is read points into the payload. Unknown fields are passed over, so newer hosts stay readable. */
json_t *identity_to_json(Run *run, const Identity *identity);
int identity_from_json(Run *run, const json_t *payload, Identity *ret_identity);
/* True, false, or NULL if it is unknown. */
json_t *prospect_to_json(Prospect prospect);
json_t *result_to_json(Run *run, const Result *result);
Result result_from_json(const json_t *json);
json_t *waiting_to_json(Run *run, const WaitingList *list);
json_t *report_to_json(Run *run, const Report *report);
Report report_from_json(Run *run, const json_t *payload);

Waiting waiting_of_request(const FleetRequest *sent, const char *state);

/* Or NULL. */
const Result *results_find(const Results *results, const char *request);
