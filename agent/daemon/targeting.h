/* Whether a request is for this host, and on which data it runs. */
#pragma once

#include "ipc/protocol.h"
#include "state/requests/queue.h"

/* Checks the arguments, and makes an entry of them by sysinv's rules: one to be queued, or one that is
 * ignored, with the reason. A `puppet_path` that cannot be honoured is an error. */
int targeting_make_entry(Run *run, const Config *config, const json_t *args, bool already_targeted,
                         QueueEntry *ret_entry);
/* The host's last that is asked for, so `worker` on an all-in-one host that is asked for as both; or NULL. */
const char *targeting_personality(Run *run, const HostConfig *host, const StrList *asked);
