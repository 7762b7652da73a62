/* From a command to a launch: its environment, program, account and directory. Only the spawner uses this. */
#pragma once

#include "sys/process/launch.h"

/* The caller closes ret_launch->cwd_fd. The first three descriptors are -1. */
int prepare_launch(Run *run, const Command *command, Launch *ret_launch);
/* Sets the error for a launch that failed, and gives -1. */
int prepare_explain(Run *run, const Command *command, LaunchResult result);
