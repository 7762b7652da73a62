/* Sends and withdraws standing requests. */
#pragma once

#include "cli/fleet/rollout.h"

/* Both wait until the broker has confirmed. */
int standing_send(Run *run, Rollout *rollout);
int standing_withdraw(Run *run, View *view, const char *name);
