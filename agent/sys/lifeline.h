/* A pipe that carries nothing. The process at its read end gets a signal once the write end is closed, as
 * when its owner dies. Unlike PR_SET_PDEATHSIG, it lets the owner go on in a fork of itself. */
#pragma once

#include "base/run.h"

/* Both ends are the caller's to close. */
int lifeline_make(Run *run, int *ret_read_fd, int *ret_write_fd);
/* Has the signal sent to this process, which must keep `read_fd` open. False if that is no lifeline, or if it
 * is cut already. */
bool lifeline_hold(int read_fd, int signal_number);
