/* How what the agent would have changed differs from what Puppet did change. */
#pragma once

#include "base/map.h"
#include "starlingx/shadow/record.h"

typedef struct Plans {
    const json_t *puppet, *agent;   /* The steps of each, as in an Evidence. */
    const json_t *review;           /* Some of the agent's steps, planned again after the run; or NULL. */
    bool is_whole;                  /* The agent's plan came to its end. */
    bool puppet_erred, agent_erred; /* It logged an error. */
    Map varying;                    /* The resources that are not the same at each compile. */
} Plans;

/* Gives, as keys, the steps whose open points a review might settle. */
Map shadow_compare_plans(Run *run, const Plans *plans, ShadowRecord *record);
/* From a label to its step. */
Map shadow_index_steps(Run *run, const json_t *steps);
/* Whether it changes or refreshes anything. */
bool shadow_step_acts(const json_t *step);
/* How long Puppet took for the steps that it changed or refreshed. The agent would have had to do that too.
 */
int64_t shadow_working_ms(const json_t *puppet_steps);
/* A time in a message, brought into a range in which sums of them are safe. */
int64_t shadow_milliseconds(const json_t *object, const char *key);
