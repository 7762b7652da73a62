/* Checks one class for every host that the data names. */
#pragma once

#include "cli/check/samples.h"
#include "cli/check/trial.h"

/* `optional` is the class of that name in the library or a module; or NULL. `wholes` starts empty, and keeps
 * for later calls what each class includes. */
int sweep_class(Report *report, const Samples *samples, Map *wholes, Job job, Str name,
                const Definition *optional);
