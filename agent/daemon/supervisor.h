/* The daemon's privileged process. It owns the queue and the alarms, and forks a worker for each run. */
#pragma once

#include "base/run.h"

/* Serves until SIGTERM or SIGINT, after which the current step ends first. SIGHUP reads the file again.
 * `config_path` is NULL for the default. */
int supervisor_serve(Run *run, const char *config_path);
