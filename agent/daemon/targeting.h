/* Whether a request is for this host, and on which data it runs. */
#pragma once

#include "ipc/protocol.h"
#include "state/requests/queue.h"

typedef enum TargetingFlags {
    TARGETING_CHOSEN = 1 << 0,        /* The transport has chosen this host, whatever the dict names. */
    TARGETING_AWAITS_MOUNTS = 1 << 1, /* A `puppet_path` may be one that is yet to be mounted. */
} TargetingFlags;

/* Checks the arguments, and makes an entry of them by sysinv's rules: one to be queued, or one that is
 * ignored, with the reason. A `puppet_path` that cannot be honoured is an error. */
int targeting_make_entry(Run *run, const Config *config, const json_t *args, unsigned flags,
                         QueueEntry *ret_entry);
/* Fails if the request's own folder, now that it is mounted, leads to one that would have been refused. */
int targeting_recheck_data(Run *run, const Config *config, const Request *request);
/* The host's last that is asked for, so `worker` on an all-in-one host that is asked for as both; or NULL. */
const char *targeting_personality(Run *run, const HostConfig *host, const StrList *asked);
