/* Whether a service that should run has stayed up. */
#pragma once

#include "types/service/provider.h"

/* Each of these may set the step's `needs_settling`. */

/* The step has planned, and found it running. */
void survival_note_running(Step *step, Service *service);
/* The step has started or restarted it. */
void survival_note_start(Step *step, Service *service);
/* Reads back a service that was seen or made to run, which `taken` has noted. Fails, with its journal, if it
 * has died. */
int survival_check(Run *run, Step *step, Service *service, Service *taken);
