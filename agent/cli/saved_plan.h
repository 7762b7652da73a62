/* `agent apply --save-plan` and `--plan`: the file, and the command line that it keeps. */
#pragma once

#include "apply/outcome.h"
#include "apply/plan/plan.h"
#include "cli/command.h"

/* Writes the plan of a dry run that has succeeded to the file of --save-plan. */
int saved_plan_write(Run *run, const Args *args, const Config *config, Plan *plan, const Outcome *outcome);

/* Reads the file of --plan, goes to the directory of its dry run, and adds that run's options to the
 * arguments. An option that is given anew wins: the plan itself decides whether that makes a difference. */
int saved_plan_read(Run *run, const Args **args, const Plan **ret_plan);
