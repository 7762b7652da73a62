/* From what the two sides said of a run to its record. What is missing is a gap, and never an agreement. */
#pragma once

#include "base/map.h"
#include "starlingx/shadow/record.h"

/* Each is a JSON object, or NULL if it never came.
 *
 * A step has `resource`, the `properties` that it changes, and perhaps `refreshed` and `skipped`. One of
 * Puppet's also has `failed` and `duration_ms`. One of the agent's may have an `error`; or
 * `refreshes_itself`, and the `paths` of the one file that it manages, with `reads_only_paths` and
 * `untouched`. */
typedef struct Evidence {
    const json_t *compiled; /* By Puppet: its `version`, and its `catalog` or null. */
    const json_t *applied;  /* By Puppet: `steps` or null, `errors`, `duration_ms` and `held_ms`. */
    /* As far as it came: `catalog`, `second_catalog`, the labels that the plan's compile `declared`, `steps`,
     * and at the end `errors` and `duration_ms`. It stops at a `refusal`, which would have failed a real run,
     * or at a `trouble` of shadow mode's own. */
    const json_t *agent;
    const char *agent_end; /* How its process ended, such as "ran out of time". */
    const json_t *review;  /* By the agent, after the run: some `steps` again. */
} Evidence;

/* Joins a planner's lines, and teaches `run` the secrets that it met. The caller owns the result. */
json_t *evidence_read_plan(Run *run, Str lines);
/* Sets the record's findings, gap and times. They may point into the evidence. Gives, as keys, the steps that
 * are worth a review. */
Map evidence_judge(Run *run, const Evidence *evidence, ShadowRecord *record);
