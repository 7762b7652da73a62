/* What /proc says of a process. */
#pragma once

#include "base/run.h"

#include <sys/types.h>

/* Not 0, which stands for a process that is not known. */
#define PROC_SELF (-1)

/* The file /proc/PID/NAME. Empty if it cannot be read, since a process may end at any time. */
Str proc_read(Run *run, pid_t pid, const char *name);
