/* Checks one class for every host that the data names. */
#pragma once

#include "cli/check/samples.h"
#include "cli/check/trial.h"

/* `optional` is the class of that name in the library or a module; or NULL. */
int sweep_class(Report *report, const Samples *samples, Job job, Str name, const Definition *optional);
