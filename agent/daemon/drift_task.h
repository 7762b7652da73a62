/* Compares files with their claims in a process of its own, since reading one can take any time. */
#pragma once

#include "daemon/task.h"
#include "state/files/drift.h"

/* Positions in a baseline's claims. */
typedef VEC(size_t) ClaimNumbers;

typedef struct DriftFinding {
    size_t claim;
    bool too_large; /* It was not compared. */
    Str difference; /* Empty if the claim holds. */
} DriftFinding;

typedef VEC(DriftFinding) DriftFindings;

/* The owner sets `task.ended`, whose callback calls drift_task_finish. */
typedef struct DriftTask {
    Task task;
    int findings_fd; /* While the task runs. */
    size_t count;    /* Of the findings that it owes. */
} DriftTask;

typedef struct DriftWork {
    const Baseline *baseline;
    ClaimNumbers claims;
    uint64_t size_max; /* Of a file that is read. */
} DriftWork;

int drift_task_start(Run *run, DriftTask *task, State *state, DriftWork work);
/* A finding for each claim. Fails, with none, unless the process got through them all. */
int drift_task_finish(Run *run, DriftTask *task, DriftFindings *ret_findings);
/* Ends the process at once, if there is one. */
void drift_task_cancel(DriftTask *task);
