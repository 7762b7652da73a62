/* A real run's lock, its log file, and its entry in the history, which settles the alarm. */
#pragma once

#include "apply/job.h"
#include "state/db.h"

typedef struct Record {
    Run *run;
    State *state;
    int64_t number;
    int lock_fd, log_fd;
} Record;

#define RECORD_NONE ((Record){.lock_fd = -1, .log_fd = -1})
#define AUTO_RECORD CLEANUP(record_close)

/* Waits for the run lock. From here until record_close, the run's log also goes to the run's own file. */
int record_begin(Run *run, const Job *job, Record *record);
/* If this fails, the alarm has not cleared and the run has failed. */
int record_finish(Run *run, const Job *job, Record *record, const Outcome *outcome);
void record_close(Record *record);
