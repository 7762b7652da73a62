/* A host's plan in its document. The plan is encrypted with a key that never leaves paths.state, and that
 * also vouches for the rest of the document. So a plan gives no secret away, cannot be edited, and is good
 * only where it was made. */
#pragma once

#include "apply/plan/document.h"
#include "apply/plan/plan.h"
#include "config/config.h"

/* How many of a fleet's plans a host keeps. */
#define PLANS_KEPT 20
/* A name in the state: the id of the plan that the fleet's last work has applied, if it had one. */
#define PLAN_LAST_APPLIED "fleet.last_plan"

/* Adds the plan to a document that is otherwise complete. It makes the key if there is none. */
int plan_seal(Run *run, const Config *config, const Plan *plan, json_t *document);
/* Takes it out again. Errors do not name the file: wrap them. */
int plan_unseal(Run *run, const Config *config, json_t *document, Plan **ret_plan);

/* The plans of a fleet's dry runs, under paths.state. `id` is that of the dry run's request. */
int plan_keep(Run *run, const Config *config, const char *id, const Plan *plan);
int plan_find_kept(Run *run, const Config *config, const char *id, Plan **ret_plan);
