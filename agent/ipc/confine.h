/* The first thing that a child of the supervisor does. daemon/child.h is the supervisor's side. */
#pragma once

#include "ipc/channel.h"

#include <seccomp.h>

/* Where the program finds its end of the channel. */
#define CONFINE_CHANNEL_FD 3
/* And its end of a lifeline (sys/lifeline.h). */
#define CONFINE_LIFELINE_FD 0

/* Adds the program's own SCMP_ACT_ALLOW rules: 0, or a negative errno. */
typedef int ConfineRules(scmp_filter_ctx filter);

/* Becomes the user that the arguments name, with no groups, capabilities or way to gain any, and loads the
 * allow-list. That has what memory, the clock, the channel and stderr need, and `more_rules` unless it is
 * NULL. Any other call kills the process. Then it tells the supervisor, and gives the channel to it.
 *
 * Before this call the program is as privileged as the supervisor, and must read no outside bytes. */
int confine_child(Run *run, int argc, char **argv, ConfineRules *more_rules, Channel *ret_channel);
