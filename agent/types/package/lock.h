/* Waits for the locks of dpkg and apt. Only apt-get could do that itself, and it would neither say so in the
 * log nor notice that the run was interrupted. */
#pragma once

#include "types/command.h"

/* Unless apt's setting DPkg::Lock::Timeout says otherwise. */
#define LOCK_PATIENCE_S 300

/* Returns once no other program holds one. Fails at the limit, and if the run is interrupted. The limit
 * counts from when a lock was first found taken, so after one step has given up, the next do so at once. */
int lock_wait(Run *run, const Step *step);
/* Waits, and runs a command that may take the locks, again if another program got in first. As spawn_run. */
int lock_run(Run *run, const Step *step, const Command *command, CommandResult *ret_result);
