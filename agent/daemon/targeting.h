/* Whether a request is for this host, and on which data it runs. */
#pragma once

#include "ipc/protocol.h"
#include "state/requests/queue.h"

/* Makes a request of the arguments, by sysinv's rules: one to be queued, or one that is ignored, with the
 * reason. A `puppet_path` that cannot be honoured is an error. */
int targeting_make_request(Run *run, const Config *config, const ApplyArgs *apply, bool already_targeted,
                           Request *ret_request);
/* The host's last that is asked for, so `worker` on an all-in-one host that is asked for as both; or NULL. */
const char *targeting_personality(Run *run, const HostConfig *host, const StrList *asked);
