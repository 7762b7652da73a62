/* The unprivileged process that speaks to the network for the agent. wire/link.h is its protocol. */
#pragma once

#include "ipc/channel.h"

/* The largest message that is taken from the network, and how deep its values may nest. */
#define MESSAGE_SIZE_MAX (512 * KIB)
#define MESSAGE_DEPTH_MAX 24

/* One transport. Any failure ends the connection, and the agent is told why. */
typedef struct Role {
    const char *name;
    int (*open)(Run *run, const json_t *settings);
    /* Also called after an `open` that failed. */
    void (*close)(void);
    /* Carries out a message from the agent. */
    int (*obey)(Run *run, const json_t *message);
    /* Waits for the network or for the agent, and handles some of what the network has brought. */
    int (*turn)(Run *run);
} Role;

extern const Role streams_role, parcels_role, sysinv_amqp_role, sysinv_zeromq_role;

/* Makes the stream unless it exists. `keep` is one of wire/link.h. */
int streams_declare(Run *run, const char *name, const char *keep);

/* Sends the agent a message of this type. It takes the reference to `fields`. */
void messenger_tell(Run *run, const char *type, json_t *fields);
PRINTF(2, 3) void messenger_notice(Run *run, const char *format, ...);
/* What a role's wait must include. */
int messenger_fd(void);
short messenger_poll_events(void);
