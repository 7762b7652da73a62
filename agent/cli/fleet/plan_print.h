/* What the hosts of a dry run have planned, for the operator. */
#pragma once

#include "cli/fleet/rollout.h"

/* As the host's dry run logged it; NULL if it has sent none. */
const char *plan_text_of(Run *run, const Rollout *rollout, const RolloutHost *host);
/* "would change" or "no change"; NULL unless the host has made a plan and says which. */
const char *plan_verdict_of(const RolloutHost *host);

/* Each plan once, under the hosts that have it. */
int plan_print_all(Run *run, const Rollout *rollout);
/* "3 of 4 hosts made a plan" goes on with this: ": 2 would change, 1 would not". */
const char *plan_tally(Run *run, const Rollout *rollout);
