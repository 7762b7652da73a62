/* What systemd says of the unit that the daemon runs in. These run systemctl, and so block: they are for
 * tasks. */
#pragma once

#include "base/run.h"

#include <sys/types.h>

typedef enum StopKind {
    STOP_PLAIN,       /* As by an operator or a shutdown. Also any that a run could not outlive. */
    STOP_BY_RUN,      /* A step waits for it. */
    STOP_FOR_RESTART, /* Whoever has asked for it. */
} StopKind;

/* Why systemd is stopping `daemon`. `run_pid` is the process of the run that is under way, or 0.
 * `obstacle` says why no run can go on beside the next daemon, or is NULL. It also keeps a restart from
 * counting towards the unit's start limit, and ends a systemctl of the run that would wait in vain. */
int own_unit_explain_stop(Run *run, pid_t daemon, pid_t run_pid, const char *obstacle, StopKind *ret_kind);
/* Waits for a restart that is under way, and fails if the unit did not come up. */
int own_unit_check_restart(Run *run);
