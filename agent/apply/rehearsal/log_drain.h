/* Where systemd runs, `logger` and `systemd-cat` fail if nobody takes their lines. They do not wait for an
 * answer, so they cannot be kept waiting for a boot. Until the view has a journal, a process drops the lines.
 */
#pragma once

#include "base/map.h"
#include "base/run.h"

#define LOG_DRAIN_SYSLOG "/dev/log"

/* Only inside the view. Does nothing unless systemd seems to run. Adds each path that it makes to `made`. */
int log_drain_start(Run *run, Map *made);
