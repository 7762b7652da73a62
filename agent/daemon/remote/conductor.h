/* Delivers the outbox to sysinv's conductor, over one transport.
 *
 * The conductor takes the last uuid that it hears for the host's, so order matters. A report leaves the
 * outbox only when it is the oldest and is answered. If the oldest goes unanswered, all are sent again. */
#pragma once

#include "daemon/extension.h"
#include "daemon/loop.h"
#include "daemon/remote/link.h"

typedef struct Conductor {
    const char *transport;
    const char *subject; /* What the agent is said to wait for. */
    Supervisor *supervisor;
    Link *link;
    Event timer;
    int64_t sent; /* The number of the last report that was sent, or 0. */
    int64_t oldest_sent_ms, last_sent_ms, pause_ms;
} Conductor;

/* Stores a report from sysinv.h, in the caller's transaction. `cause` is {"call", "context"}. */
int conductor_queue(Run *run, Conductor *conductor, json_t *call, json_t *cause);
/* Sends what is due, and sees to it that the rest follows. */
int conductor_send(Run *run, Conductor *conductor);
/* For the messenger's "reported" and "undelivered". */
int conductor_take_message(Run *run, Conductor *conductor, const json_t *message);
/* When the connection is new or gone: nothing counts as sent. */
void conductor_reset(Conductor *conductor);
