/* Who is in a group can be declared from both sides: by the group's `members`, and by a user's `groups`.
 *
 * `members` orders no steps, since a member may need the group to exist first. Whichever of the two steps
 * comes second makes the membership: a group leaves out a user who is yet to be made, and that user's step
 * joins it. */
#pragma once

#include "sys/accounts.h"
#include "types/type.h"

/* For a group's `plan`. A group that does not exist yet has only its name. */
int membership_plan(Run *run, Step *step, const Group *group);
/* For the `plan` of a user who stays or is created: joins the groups that have left them out. */
int membership_plan_joins(Run *run, Step *step, const char *user);
