/* Lets one call of apt download in a rehearsal, though it has no network. */
#pragma once

#include "sys/spawn.h"

/* As spawn_run, for apt-get or apt. Only use it for a call that runs no package's script. */
int gate_run(Run *run, const Command *command, CommandResult *ret_result);
