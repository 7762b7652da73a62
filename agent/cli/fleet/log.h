/* `agent fleet --log`: asks one host for the log of a run. */
#pragma once

#include "cli/command.h"

/* `number` is 0 for the host's latest run. */
int fleet_log(Run *run, const Args *args, const char *host, int64_t number);
