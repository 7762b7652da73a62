/* A *plan* is what a dry run read, was asked for, found and would change, in a form that can be compared.
 *
 * Each of its parts is a table of subjects, such as steps or paths. A subject has aspects, such as
 * attributes, and each of those has a value, which is mostly a digest. A digest may give a short secret away,
 * so a plan leaves the process only sealed: see file.h. */
#pragma once

#include "base/map.h"
#include "base/run.h"

/* The numbers are stored. */
typedef enum PlanPart {
    PLAN_CALL,     /* The caller's own: how to ask for the same run again. It is not compared. */
    PLAN_REQUEST,  /* The classes, and the site's digest and listing. */
    PLAN_INPUTS,   /* By path: what was read, other than of that site. */
    PLAN_DECLARED, /* By step: its attributes. */
    PLAN_DEFERRED, /* By step: what its postponed attributes came to. */
    PLAN_FILES,    /* By path: the managed files, as they were found. */
    PLAN_CHANGES,  /* By step: each change with its values, and whether it is refreshed or left out. */
    PLAN_RESULTS,  /* By step: what its changes lead to, where the attributes do not tell. */
    PLAN_PART_COUNT,
} PlanPart;

typedef struct Plan {
    Run *memory;
    Map parts[PLAN_PART_COUNT]; /* From each subject to its Aspects. */
} Plan;

/* From a name to a Str. */
typedef Map Aspects;

Plan *plan_new(Run *run);
/* Copies all three, and replaces an earlier value. */
void plan_set(Plan *plan, PlanPart part, Str subject, Str aspect, Str value);
/* Each gives NULL if there is none. */
const Aspects *plan_subject(const Plan *plan, PlanPart part, Str subject);
const Str *plan_get(const Plan *plan, PlanPart part, Str subject, Str aspect);

Str plan_pack(Run *run, const Plan *plan);
/* From any bytes. */
int plan_unpack(Run *run, Str packed, Plan **ret_plan);
