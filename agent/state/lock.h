/* The lock that lets one run at a time change the host. It lives under paths.state.
 * It belongs to the process: no child inherits it, and it ends with the process, however that dies. */
#pragma once

#include "config/config.h"

#include <sys/types.h>

#define LOCK_RUN "run.lock"
#define LOCK_DAEMON "daemon.lock"
/* A holder in another namespace of processes. */
#define LOCK_HOLDER_UNKNOWN (-1)

/* Takes the run lock. If it has to wait, it logs for whom; it also waits for the step of a killed run to end.
 * A signal whose handler lacks SA_RESTART ends the wait with an error. A process that has the lock gets it at
 * once, and keeps it until each taker has released it. The run's timings start here, if they have not yet. */
int lock_take_run(Run *run, const Config *config, int *ret_fd);
void lock_release_run(int *fd);
#define AUTO_RUN_LOCK CLEANUP(lock_release_run)

/* Any lock by its file's name. Without `wait`: 1, or 0 if another process has it. */
int lock_take(Run *run, const Config *config, const char *name, bool wait, int *ret_fd);

/* The other process that has the lock, or 0. Except for the run lock, one that has it must not ask: it would
 * lose the lock. */
pid_t lock_holder(Run *run, const Config *config, const char *name);

/* Makes a folder of the agent's own, such as paths.state, and sees that nobody else can enter it. */
int lock_make_private_folder(Run *run, const char *path);
