/* The run of a request from the queue, with what a fleet's rollback must later know of it. */
#pragma once

#include "apply/job.h"

/* As job_run. It fails if the request has been withdrawn meanwhile. The caller has the run lock. */
const Error *undoable_run(Run *run, State *state, const Job *job);
