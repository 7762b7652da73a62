/* Stored requests: those that wait, in order, and the latest that have ended. */
#pragma once

#include "request/request.h"
#include "state/db.h"

#define QUEUE_LENGTH_MAX 1000

typedef enum RequestState {
    REQUEST_QUEUED,
    REQUEST_RUNNING,
    REQUEST_APPLIED, /* Of a dry run: the plan was made. */
    REQUEST_FAILED,
    REQUEST_IGNORED, /* For another host. It is not stored. */
    /* A fleet's request that has not begun may end so, and is then as if it had never come. */
    REQUEST_CANCELLED,
    REQUEST_REFUSED,
} RequestState;

/* How a request came. */
typedef struct Delivery {
    const char *transport; /* "socket", or the name that an extension gave. */
    const char *id;        /* A second delivery with this transport and id never runs. Or NULL. */
    const char *context;   /* The transport's own text, or NULL. Dropped like config_dict, and never shown. */
    const char *asker;     /* The public key that signed it, as text; or NULL. */
} Delivery;

/* What a fleet's request asks of the worker, beyond its Request. Requests are named by their fleet's ids. */
typedef struct Terms {
    bool keeps_plan;  /* Of a dry run: a later request may be bound to its plan. */
    const char *plan; /* The dry run whose plan binds it; or NULL. */
    StrList undoes;   /* Of PURPOSE_UNDO: the requests that are taken back. */
    bool force;       /* Of PURPOSE_UNDO, or of a plan that has been applied. */
} Terms;

typedef struct QueueEntry {
    /* It names classes, and of its site only the hieradata and the personality: no more is stored. */
    Request request;
    Delivery delivery;
    Terms terms;
    /* JSON text with sorted keys; NULL for an errand. Dropped from the store once the request ends. */
    const char *config_dict;
    RequestState state;
    int64_t accepted_ms;
    int64_t run;        /* The run that served it, or 0. */
    const char *reason; /* Why it failed or was ignored, or what a rollback has left; masked. Or NULL. */
    bool would_change;  /* Of a dry run that is ending. It is not stored. */
    bool repeats_plan;  /* Of a refusal that is ending: its plan's work is done. Nor is this stored. */
} QueueEntry;

typedef VEC(QueueEntry) QueueEntries;

typedef enum Acceptance {
    ACCEPTED_NEW, /* Queued. Unless it is an errand or a dry run, the target is set and the alarm raised. */
    ACCEPTED_REPEAT,    /* Stored, but the same request is in place already: end it as applied. */
    ACCEPTED_DUPLICATE, /* This very delivery is known. Nothing was stored. */
} Acceptance;

/* Stores the request and fills in its number, state and run; a duplicate is replaced by the stored request.
 * Joins the caller's transaction. A full queue is an error, and so is a delivery id that came with another
 * request. `boot_id` is this boot's. */
int queue_accept(Run *run, State *state, QueueEntry *entry, const char *boot_id, Acceptance *ret_acceptance);
/* Before a fleet's request changes anything, its site included: from now on it cannot be withdrawn. It fails
 * if it has been. `current_site` is the host's, or NULL. It does nothing for any other request. */
int queue_begin(Run *run, State *state, const Request *request, const char *current_site);
/* Whether the request may have changed the host, so that it is too late to withdraw it: 1 or 0. */
int queue_has_begun(Run *run, State *state, const QueueEntry *entry);
/* Marks a request that waits as being served by this run. It fails if the request has had one. */
int queue_claim(Run *run, State *state, int64_t number, int64_t run_number);
/* The same for a rollback, whose last run has succeeded by now. `remark` becomes its reason, and may be
 * empty. */
int queue_conclude(Run *run, State *state, int64_t number, int64_t run_number, Str remark);
/* Stores the state, run and reason that the request now has, as its last. */
int queue_end(Run *run, State *state, const QueueEntry *entry);

/* Each gives 1, or 0 if there is none. */
int queue_get(Run *run, State *state, int64_t number, QueueEntry *ret_entry);
int queue_first(Run *run, State *state, QueueEntry *ret_entry);
/* Requests that have not ended, in order. */
int queue_list(Run *run, State *state, QueueEntries *ret_entries);
int queue_length(Run *run, State *state, int64_t *ret_length);

const char *request_state_name(RequestState state);
