/* The things that `agent fanout` does, and the options that they share. */
#pragma once

#include "cli/fleet/rollout.h"

/* Each gives an exit status, or -1. */
int fanout_apply(Run *run, const Args *args);
int fanout_cancel(Run *run, const Args *args);
int fanout_rollback(Run *run, const Args *args);
int fanout_waive(Run *run, const Args *args);

/* These two give EXIT_OK, or EXIT_USAGE with the complaint printed. */

/* A new request with its target, times, waves and health classes. The default times are the action's. */
int fanout_read_rollout(Run *run, const Args *args, Action action, Rollout *ret_rollout);
/* By the hosts' own rules, so that a slip of the keyboard is one message here and not one from each. */
int fanout_read_classes(Run *run, const Args *args, const char *option, StrList *ret_classes);

/* Says so if the operator's own settings show that the key may not ask for this. The hosts decide, so it is
 * only a warning; but a standing request, which none may be there to refuse, fails. */
int fanout_check_right(Run *run, const Rollout *rollout);
/* Fails, naming the target, if the rollout has no host. */
int fanout_check_hosts(Run *run, const Rollout *rollout);
