/* The gate at the end of a wave: its hosts must pass the health classes, again and again, for the soak. */
#pragma once

#include "cli/fleet/rollout.h"

/* Judges the hosts before `end` that have succeeded and are not yet `soaked`, late ones of earlier waves too.
 * One that fails a check, or does not answer it, becomes unhealthy. An interrupt or a recall leaves the
 * others unjudged. */
int health_soak(Run *run, Rollout *rollout, const RolloutHost *end);
/* Takes the success from a host that has applied, and whose soak cannot be seen through. */
void health_leave_unproven(Run *run, RolloutHost *host, const char *why);
