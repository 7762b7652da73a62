/* The state as JSON, for replies on the socket and for the commands that read the database themselves. */
#pragma once

#include "base/json.h"
#include "state/requests/history.h"
#include "state/requests/queue.h"

/* Each gives a new reference. */
json_t *report_request(Run *run, const QueueEntry *entry);
json_t *report_run(Run *run, const RunRecord *record);
/* As for an agent whose daemon is not running. The supervisor sets "daemon" and adds to "waiting". */
int report_status(Run *run, State *state, json_t **ret_status);

/* Records a run whose process has died as failed, so that a report does not call it running. */
void report_prepare(Run *run, State *state);
