/* `agent fanout --save-plan` and `--plan`. Each host keeps its own plan, under the id of the dry run. The
 * operator's file names that id, the hosts and the site, and holds what the hosts showed. */
#pragma once

#include "cli/fleet/rollout.h"

/* After a dry run: writes the plan of the hosts that made one. */
int fleet_plan_write(Run *run, const Args *args, const Rollout *rollout);

/* Reads the file of --plan, and adds what it names to the arguments. */
int fleet_plan_read(Run *run, const Args **args, const json_t **ret_plan);
/* Fails unless the rollout, whose hosts have been found, is what was planned. Else binds its request. */
int fleet_plan_bind(Run *run, const Args *args, const json_t *plan, Rollout *rollout);
