/* What has moved between a plan and a later one. Each move is a sentence that names a thing and shows no
 * value of it, since it may travel unsealed. */
#pragma once

#include "apply/plan/plan.h"
#include "site/listing.h"

/* How much of the later plan is there. */
typedef enum Extent {
    EXTENT_INPUTS,  /* Its run failed. */
    EXTENT_CATALOG, /* Its run has compiled, and taken no step. */
    EXTENT_WHOLE,
} Extent;

/* Causes come before their effects. */
StrList moves_find(Run *run, const Plan *saved, const Plan *now, Extent extent);
StrList moves_of_site(Run *run, const SiteListing *saved, const SiteListing *now);
/* What a real run has planned for this step, whose name ends in a NUL, and the saved plan did not show,
 * other than the aspects of PLAN_CHANGES that are excused. */
StrList moves_beyond(Run *run, const Plan *saved, const Plan *now, Str step, const Map *excused);
/* Whether the plan allows the step a change with this aspect of PLAN_CHANGES. */
bool moves_were_shown(Run *run, const Plan *saved, Str step, Str aspect);

/* Sets the error that the plan no longer holds. The first moves are in its message, and more in its notes. */
int moves_refuse(Run *run, const StrList *moves);
