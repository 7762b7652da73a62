/* Undoes what a fleet's requests have done to this host: its site, files, target and owed classes. */
#pragma once

#include "apply/job.h"

typedef struct FleetRollback {
    const Job *errand; /* Its runs are made as this job says. It names no classes. */
    StrList subjects;  /* The requests' ids. */
    bool force;
    /* Called before each job that applies classes again, with that job's own run. */
    int (*prepare)(Run *run, const Job *job);

    /* These say how far it got, also after a failure. */
    bool is_refused;  /* It has failed before any change. */
    int64_t last_run; /* The first that failed, or else the last; 0 if it made none. */
} FleetRollback;

/* The caller has the run lock. If it succeeds and has made a run, the errand is concluded in the queue. It
 * can be repeated after a failure or a kill, and then goes on from where it was. */
int fleet_rollback_run(Run *run, State *state, FleetRollback *rollback);
