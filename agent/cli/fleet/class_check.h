/* Finds a misspelt class before it is sent, since each host would owe it and raise its alarm. */
#pragma once

#include "cli/fleet/rollout.h"
#include "site/tree.h"

/* Fails unless the site, or the agent itself, defines each of the rollout's classes and health classes for
 * each of its hosts. It evaluates nothing, so where facts or settings would choose among files, any will do.
 */
int class_check_rollout(Run *run, const SiteTree *site, const Rollout *rollout);
