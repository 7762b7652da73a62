/* Takes one request to its hosts, wave by wave, and keeps what is known of each. */
#pragma once

#include "cli/fleet/view.h"

/* A host's state is one that the host has reported (wire/report.h), or one of these. */
#define STATE_NOT_SENT "not sent"
#define STATE_MISSING "missing"
#define STATE_UNFINISHED "unfinished"
#define STATE_UNVERIFIED "unverified"

typedef struct RolloutHost {
    const char *name;
    const Member *member; /* NULL for one that was asked for by name, and has not joined. */
    const char *envelope; /* The digest of what was sent to it; NULL until then. */
    bool accepted;
    bool ended; /* The result is the host's last word, or no request can reach it. */
    Result result;
} RolloutHost;

typedef struct Rollout {
    FleetRequest sent;
    int64_t lifetime_ms; /* Of an ordinary request, from when its wave is sent. */
    int64_t timeout_ms;  /* For each wave. */
    int64_t batch;       /* 0 for all at once. */
    int64_t max_failures;

    View *view;
    VEC(RolloutHost) hosts;
    Map by_name;
    const char *stopped; /* Why later waves were not sent, or NULL. */
} Rollout;

/* Finds the targeted hosts, and reads how each stands. */
int rollout_prepare(Run *run, Rollout *rollout);
/* Afterwards every host has a result. SIGINT or SIGTERM ends the waiting. */
int rollout_carry_out(Run *run, Rollout *rollout);

/* Only on the host's own signed answer to this request. */
bool rollout_host_succeeded(const Rollout *rollout, const RolloutHost *host);
size_t rollout_count_successes(const Rollout *rollout);

/* The plans of a dry run, the table by host and the verdict; or all of that as JSON. */
int rollout_print(Run *run, const Rollout *rollout, bool as_json);
