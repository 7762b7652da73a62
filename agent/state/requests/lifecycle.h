/* A run's beginning and end, each of which changes the history, the queue and the owed classes in one
 * transaction. A real run goes:
 *
 *     lock_take_run, state_open, lifecycle_begin, (compile and apply), lifecycle_finish, lock_release_run,
 *     and, if it serves no queued request, alarm_notify.
 *
 * Only lifecycle_finish waits for the disk, unless the request is a queued one or has a config uuid. */
#pragma once

#include "request/request.h"
#include "state/requests/settlement.h"

/* The caller has the run lock, so any run that is still open was cut short, and is recorded as failed. A
 * request that has a config uuid and did not come through the queue sets the target now, and its classes are
 * owed. *ret_log_fd is a new private file, for a LogSink; the caller closes it. */
int lifecycle_begin(Run *run, State *state, const Request *request, const char *boot_id, int64_t *ret_number,
                    int *ret_log_fd);
/* The same for a rollback. `signer` is as in Request. `undone_run` is 0 if what it undoes had no run. */
int lifecycle_begin_rollback(Run *run, State *state, const char *signer, int64_t undone_run,
                             int64_t *ret_number, int *ret_log_fd);

/* Records the end and settles the alarm in one durable transaction, and drops the oldest history.
 * If this fails the run must be reported as failed: the alarm has not cleared. */
int lifecycle_finish(Run *run, State *state, int64_t number, const RunEnd *end);

/* While nobody else has the run lock: records as failed a run that is open, and any that the database has
 * lost. `cause` is NULL if unknown. */
int lifecycle_recover(Run *run, State *state, bool caller_has_lock, const char *cause);
