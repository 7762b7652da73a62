/* Really runs a job, twice, on a throwaway copy-on-write view of the host, and tells what it changed. */
#pragma once

#include "apply/job.h"
#include "apply/rehearsal/changes.h"

typedef struct Rehearsal {
    Outcome first;
    ChangedFileList files; /* After the first run. */
    /* Whatever this run changes or fails at is not idempotent. There is none after a first that failed. */
    const Outcome *second;
} Rehearsal;

/* A rehearsal exists only inside the view, so that is where it is reported. `report` gives an exit status or
 * -1, and may set bytes to be carried out of the view. */
typedef struct RehearsalReporter {
    int (*report)(Run *run, const Rehearsal *rehearsal, const void *context, Str *ret_document);
    const void *context;
} RehearsalReporter;

/* Each stand-in is "NAME=PATH". The first run logs as it goes. Gives the reporter's status and document, once
 * the view and all its processes are gone. Fails, with nothing run, where the view cannot be isolated. */
int rehearsal_run(Run *run, const Job *job, const StrList *stand_ins, RehearsalReporter reporter,
                  Str *ret_document);
