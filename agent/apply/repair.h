/* What a run that repairs drift applies. The caller has the run lock. */
#pragma once

#include "apply/job.h"

/* The job names the one class whose file has drifted. This gives it the whole request that the class was
 * applied by. It fails if that is not to be repeated, or if the class's files are right by now. */
int repair_aim(Run *run, State *state, Job *job);
/* Leaves of that request only the class, or else one class that includes it, if that does the same for it. */
int repair_narrow(Run *run, State *state, Str class, Job *job);
