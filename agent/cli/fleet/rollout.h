/* One request, the hosts that it is for, and what is known of each. waves.h takes it to them. */
#pragma once

#include "cli/fleet/ship.h"
#include "cli/fleet/view.h"

/* A host's state is one that the host has reported (wire/report.h), or one of these. */
#define STATE_NOT_SENT "not sent"
#define STATE_MISSING "missing"
#define STATE_UNFINISHED "unfinished"
#define STATE_UNVERIFIED "unverified"
#define STATE_WILL_DROP "will drop" /* It is down, and will read a cancel before it runs anything. */

typedef struct RolloutHost {
    const char *name;
    const Member *member; /* NULL for one that was asked for by name, and has not joined. */
    const char *envelope; /* The digest of what was sent to it; NULL until then. */
    bool seems_down;      /* It is waited for only briefly, unless it accepts the request. */
    bool accepted;
    bool ended;    /* The result is the host's last word, or no request can reach it. */
    bool soaked;   /* Its health has been judged, and no later answer changes the result. */
    bool was_late; /* It had not ended when a rollback was set on it. */
    Result result;
    Result rollback; /* What became of --rollback-on-failure. Its state is NULL if there was none. */
} RolloutHost;

typedef struct Rollout {
    FleetRequest sent;
    Ship ship;           /* Of --site; its digest is NULL without one. */
    int64_t lifetime_ms; /* Of an ordinary request, from when its wave is sent. */
    int64_t timeout_ms;  /* For each wave, and for each check of health. */
    int64_t batch;       /* 0 for all at once. */
    int64_t max_failures;
    StrList health; /* The classes that a wave's hosts must pass; or none. */
    int64_t soak_ms;

    View *view;
    VEC(RolloutHost) hosts;
    Map by_name;
    const char *stopped; /* Why later waves were not sent, or NULL. */

    /* A *sequel* is a request that this one sends to some of its hosts: a check, or a rollback. */
    struct Rollout *sequel; /* The latest; or NULL. */
    Map sequel_ids;
    size_t requests_read; /* How many of the view's have been searched for a recall. */
    const char *recall;   /* Why it must not go on, such as who has cancelled it, as a sentence; or NULL. */
} Rollout;

/* Finds the targeted hosts, and reads how each stands. */
int rollout_prepare(Run *run, Rollout *rollout);
/* The same for `hosts` that the caller has filled in. */
int rollout_listen(Run *run, Rollout *rollout);

typedef VEC(RolloutHost *) RolloutHosts;
/* Its hosts are in step with `chosen`, which must all have joined. It inherits the rollout's times. */
Rollout *rollout_make_sequel(Run *run, Rollout *rollout, Action action, const RolloutHosts *chosen);

/* Gives the host its result, and says so if that is news. */
void rollout_end_host(Run *run, RolloutHost *host, Result result);
/* Sets its `recall`, and says so, unless it has one. */
void rollout_recall(Run *run, Rollout *rollout, const char *why);
/* Looks whether the rollout has been cancelled or rolled back from elsewhere, and gives its `recall`. */
const char *rollout_find_recall(Run *run, Rollout *rollout);

/* Whether its agent will refuse the request, for asking what it does not know. */
bool rollout_host_is_too_old(const Rollout *rollout, const RolloutHost *host);

bool result_is(const Result *result, const char *state);
bool rollout_answer_is_success(const Rollout *rollout, const Result *result);
/* Its answer is a success, and no rollback has been set on it since. */
bool rollout_host_succeeded(const Rollout *rollout, const RolloutHost *host);
size_t rollout_count_successes(const Rollout *rollout);
size_t rollout_count_state(const Rollout *rollout, const char *state);
/* Whether more of the hosts before `end` have failed than the operator tolerates. If so, how many; or 0. */
int64_t rollout_excess_failures(const Rollout *rollout, const RolloutHost *end);
bool rollout_succeeded(const Rollout *rollout);

/* The plans of a dry run, the table by host and the verdict; or all of that as JSON. Gives the exit status.
 */
int rollout_print(Run *run, const Rollout *rollout, bool as_json);
