/* An operator's view of a fleet, read from the broker and kept up to date through lost connections. */
#pragma once

#include "cli/command.h"
#include "daemon/loop.h"
#include "daemon/remote/streams.h"
#include "wire/fleet_request.h"
#include "wire/roster.h"

/* How long the broker may take to show more of the fleet, or to confirm what is sent. */
#define VIEW_PATIENCE_MS 60000

/* --personality, --host and --selector; and --key. */
extern const Option target_options[], key_options[];

typedef struct Outgoing {
    FleetStream stream;
    Str envelope;
    bool confirmed;
} Outgoing;

/* An ordinary request by a key that is none of the operators'. It is good only for a warning. */
typedef struct UnverifiedRequest {
    FleetRequest sent;
    int64_t offset;
} UnverifiedRequest;

typedef struct View {
    Run *run; /* All that is read lives in it. */
    const Config *config;
    const SecretKey *key; /* Or NULL. */
    Operators trusted;    /* As the operator's own settings have them. */
    Operators operators;  /* Those, and the operator's own key: an admin's, unless they list the admins. */
    Roster roster;
    Map standing;                   /* From a name to the latest FleetRequest, withdrawn or not. */
    VEC(FleetRequest) all_standing; /* Those that were replaced too, in the broker's order. */
    size_t unverified_standing;     /* Records that no key of `operators` has signed. */
    /* After view_watch_requests: the ordinary requests that `operators` have signed, in the broker's order.
     * Each wave is one. */
    VEC(FleetRequest) requests;
    VEC(int64_t) request_offsets; /* Of each of those, in its stream. */
    VEC(UnverifiedRequest) unverified_requests;
    const char *trouble; /* With the broker; or NULL. */

    /* Told of each report that its host's own key has signed, with its result opened; or NULL. */
    void (*reported)(Run *run, const Member *member, const Report *report, void *data);
    void *data;

    Link *link;
    Event pulse;
    Map feeds;         /* The streams that are read, by name. */
    size_t behind;     /* How many of them are not read to their end. */
    int64_t gained_ms; /* When a record of one of those last came. */
    VEC(Outgoing) outgoing;
    size_t unconfirmed;
} View;

/* EXIT_OK, or EXIT_USAGE with the complaint printed. */
int view_read_target(Run *run, const Args *args, Target *ret_target);

/* Connects, and reads the hosts and the standing requests. It is closed with the run. */
int view_open(Run *run, const Args *args, bool needs_key, View **ret_view);
/* Also reads this host's reports, from its latest on. */
void view_watch(View *view, const Member *member);
/* Also reads the ordinary requests that the broker still has. */
void view_watch_requests(View *view);
/* The same from the latest on. Of these three calls, the first counts. */
void view_watch_new_requests(View *view);
/* The same from this offset on, or from an earlier one. */
void view_watch_requests_from(View *view, int64_t offset);
/* Signs and sends, and sends again until the broker confirms. It takes the reference to the payload.
 * *ret_digest, which may be NULL, is what hosts call the envelope if they refuse it. */
int view_publish(View *view, FleetStream stream, const char *kind, json_t *payload, const char **ret_digest);

/* Fails if the operator has trusted_keys and signs with another key. For what no host will answer. */
int view_check_key(const View *view);

/* Waits a moment, and takes in what has come. */
int view_turn(View *view);
/* Whether all that is watched has been read, and all that was sent is confirmed. */
bool view_is_current(const View *view);
/* Waits until it is. */
int view_catch_up(View *view);

/* Whether it has missed several reports, or has sent none. */
bool view_is_silent(const Member *member);
/* "2026-01-31T09:30:00Z (12 s ago)", or "never". */
const char *view_contact_text(Run *run, const Member *member);
