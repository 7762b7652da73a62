/* A file that the agent leaves for other programs, such as a monitor. It is no managed file. */
#pragma once

#include "base/run.h"

#include <sys/types.h>

/* Replaces it atomically, and makes the folders that it lacks, whatever the umask. A link is followed. `path`
 * is absolute. */
int publish_file(Run *run, const char *path, mode_t mode, Str text);
