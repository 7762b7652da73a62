/* The processes below a process. */
#pragma once

#include "base/vec.h"

#include <sys/types.h>

typedef VEC(pid_t) PidList;

/* Every descendant that /proc shows. */
PidList tree_list(Run *run, pid_t top);
/* Sends the signal to every descendant of this process. All must be in sessions that descendants made. */
void tree_signal(int signal_number);
