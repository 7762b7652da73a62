/* Takes a request to its hosts, wave by wave, and decides after each whether to go on, stop or go back. */
#pragma once

#include "cli/fleet/rollout.h"

/* Afterwards every host has a result. SIGINT or SIGTERM ends the waiting. */
int waves_carry_out(Run *run, Rollout *rollout);
