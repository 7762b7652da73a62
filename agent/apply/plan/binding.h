/* Making a plan with a dry run, and holding a real run to it. */
#pragma once

#include "apply/job.h"
#include "apply/plan/plan.h"

/* Makes the job, a dry run, fill in the plan. plan_complete must follow its job_run, in the same run. */
void plan_attend(Run *run, Job *job, Plan *plan);
void plan_complete(Run *run, const Job *job, const Outcome *outcome);

/* Plans the job again, in silence, and fails, naming what has moved, unless that gives the same plan. It
 * records and changes nothing. The caller of a real run holds the run lock from before this until its end.
 *
 * From then on the job makes no change that the plan did not show: such a step fails. */
int plan_bind(Run *run, Job *job, const Plan *plan);
/* The same check for a plan that has been applied: its inputs are as they were, and nothing is left to do. */
int plan_check_applied(Run *run, const Job *job, const Plan *plan);
