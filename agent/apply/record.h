/* A real run's lock, its log file, and its entry in the history, which settles the alarm. */
#pragma once

#include "apply/outcome.h"
#include "request/request.h"
#include "state/requests/settlement.h"

typedef struct Record {
    Run *run;
    State *state;
    int64_t number;
    bool for_daemon; /* It serves a queued request. */
    const Error
        *site_error; /* Why the run cannot be made on its site; or NULL. It is recorded all the same. */
    int lock_fd, log_fd;
} Record;

#define RECORD_NONE ((Record){.lock_fd = -1, .log_fd = -1})
#define AUTO_RECORD CLEANUP(record_close)

/* Waits for the run lock, and enters the request's site. From here until record_close, the run's log also
 * goes to the run's own file. */
int record_begin(Run *run, const Config *config, Request *request, Record *record);
/* The same for a rollback, whose caller has filled in the state and taken the lock. `errand` is the fleet's
 * request, or NULL. */
int record_begin_rollback(Run *run, const Request *errand, int64_t undone_run, Record *record);
/* If this fails, the alarm has not cleared and the run has failed. */
int record_finish(Run *run, Record *record, RunEnd *end);
/* Adds to `end` what the outcome says. */
void record_summarise(Run *run, const Outcome *outcome, RunEnd *end);
void record_close(Record *record);
