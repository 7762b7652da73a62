/* Stored requests: those that wait, in order, and the latest that have ended. */
#pragma once

#include "state/db.h"

#define QUEUE_LENGTH_MAX 1000

typedef enum RequestState {
    REQUEST_QUEUED,
    REQUEST_RUNNING,
    REQUEST_APPLIED, /* Of a dry run: the plan was made. */
    REQUEST_FAILED,
    REQUEST_IGNORED, /* For another host. It is not stored. */
} RequestState;

typedef struct Request {
    int64_t number;
    RequestState state;
    const char *config_uuid;
    const char *config_dict; /* JSON text with sorted keys. Dropped from the store once the request ends. */
    StrList classes;
    const char *personality; /* NULL for the host's default. */
    const char *hieradata;   /* A folder; NULL for paths.hieradata. */
    bool reboot_required;
    bool dry_run;
    const char *transport;   /* "socket", or the name that an extension gave. */
    const char *delivery_id; /* Or NULL. */
    const char *context; /* The transport's own text, or NULL. Dropped like config_dict, and never shown. */
    int64_t accepted_ms;
    int64_t run;        /* The run that served it, or 0. */
    const char *reason; /* Why it failed or was ignored, masked; or NULL. */
} Request;

typedef enum Acceptance {
    ACCEPTED_NEW,       /* Queued: the target is set and the alarm raised. */
    ACCEPTED_REPEAT,    /* Stored, but the same request is in place already: end it as applied. */
    ACCEPTED_DUPLICATE, /* This very delivery is known. Nothing was stored. */
} Acceptance;

/* Stores the request and fills in its number, state and run; a duplicate is replaced by the stored request.
 * Joins the caller's transaction. A full queue is an error, and so is a delivery id that came with another
 * request. `boot_id` is this boot's. */
int queue_accept(Run *run, State *state, Request *request, const char *boot_id, Acceptance *ret_acceptance);
/* Stores the state, run and reason that the request now has, as its last. */
int queue_end(Run *run, State *state, const Request *request);

/* Each gives 1, or 0 if there is none. */
int queue_get(Run *run, State *state, int64_t number, Request *ret_request);
int queue_first(Run *run, State *state, Request *ret_request);
/* Requests that have not ended. */
int queue_length(Run *run, State *state, int64_t *ret_length);

const char *request_state_name(RequestState state);
