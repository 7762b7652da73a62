/* The agent's side of a shadowed run: what it would compile, and what it would change. */
#pragma once

#include "base/json.h"
#include "base/map.h"
#include "starlingx/staging.h"

/* What to plan again once Puppet has ended: see plans.c. */
typedef struct Review {
    Map wanted;       /* The labels, as keys. */
    Map puppet_steps; /* By label. */
} Review;

/* For a process of its own, which it makes read-only. It may be killed at any moment, so it writes what it
 * has found as it goes, one JSON object a line. Together they are the `agent` of an Evidence, or with a
 * `review` its `review`. */
void planner_work(const Config *config, const ScriptCall *call, const Review *review, int fd);

/* Once Puppet has ended: marks each step `untouched` whose file is still as the planner saw it. */
void planner_mark_untouched(Run *run, json_t *planned);
