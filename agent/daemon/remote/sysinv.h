/* sysinv's own RPC. sysinv.c keeps its two transports, and sysinv_requests.c does what its agent would. */
#pragma once

#include "daemon/remote/conductor.h"

/* Each of these serves the transport that `conductor` has. */

/* For the messenger's "call". */
int sysinv_take_call(Run *run, Conductor *conductor, const json_t *call);
int sysinv_request_ending(Run *run, Conductor *conductor, const QueueEntry *entry);
int sysinv_request_ended(Run *run, Conductor *conductor, const QueueEntry *entry);
/* Reports the applied config if something else than a request has changed it, or if the agent has started. */
int sysinv_audit(Run *run, Conductor *conductor, bool at_start);

/* Whether the transport has a way back to the conductor. */
bool sysinv_can_report(const Config *config, const char *transport);
