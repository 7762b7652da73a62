/* The `schedule` type and metaparameter: whether it is time for a step. */
#pragma once

#include "types/type.h"

/* Before any change, once the catalog is whole: finds the resource's schedule, if it names one, and when the
 * step was last taken. */
int schedule_prepare(Run *run, Host *host, const Resource *resource);
/* The first answer for a resource holds for the rest of the run, so that other steps can go by it. */
bool schedule_leaves_out(Run *run, const Host *host, const Resource *resource);
/* The step has succeeded in a real run, which starts its next period. */
int schedule_note_taken(Run *run, Host *host, const Resource *resource);
