/* The user's editor. It needs the terminal, so it is not started through sys/spawn.h, which takes that away.
 */
#pragma once

#include "base/run.h"

/* From now on no signal that a terminal or `kill` sends ends this process, so that it can tidy up. */
void editor_hold_signals(void);
/* After that. It fails unless the editor ends with status 0. SIGTERM and SIGHUP are passed on to it. */
int editor_run(Run *run, const char *path);
