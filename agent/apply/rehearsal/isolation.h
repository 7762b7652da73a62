/* Takes from the view's processes all power over the host, and leaves them root's power over the view. */
#pragma once

#include "base/run.h"

#include <sys/types.h>

/* As fork, but the child is process 1 of a new PID namespace. */
int isolation_fork(Run *run, pid_t *ret_pid);
/* In that child, once the view is built: moves into new user, network, host name and IPC namespaces. The
 * view's mounts are locked from then on, and the kernel refuses what would change the machine itself. */
int isolation_begin(Run *run);
/* In the parent, next: gives every user and group the same number in the child's namespace. */
int isolation_map_accounts(Run *run, pid_t child);
/* In the child, next. */
int isolation_finish(Run *run);

typedef enum Isolation {
    ISOLATION_OF_STEPS,
    ISOLATION_OF_SERVICES, /* systemd hardens a service by namespaces, so these may make them. */
} Isolation;

/* Last, in each process that goes on in the view, before it starts a program. */
int isolation_restrict(Run *run, Isolation isolation);
