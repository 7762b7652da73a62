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

/* What the caller does inside the view, which is the only place where a rehearsal exists. */
typedef struct RehearsalHooks {
    /* Before the first run: 1 if it has filled SITE_STAGING_FOLDER, which is then no change; or 0. */
    int (*stage)(Run *run, const Job *job);
    /* Gives an exit status or -1, and may set bytes to be carried out of the view. */
    int (*report)(Run *run, const Rehearsal *rehearsal, const void *context, Str *ret_document);
    const void *context;
} RehearsalHooks;

/* Each stand-in is "NAME=PATH". The first run logs as it goes. Gives the status and document of `report`,
 * once the view and all its processes are gone. Fails, with nothing run, where the view cannot be
 * isolated. */
int rehearsal_run(Run *run, const Job *job, const StrList *stand_ins, RehearsalHooks hooks,
                  Str *ret_document);
