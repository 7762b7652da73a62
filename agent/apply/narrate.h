/* A run's log lines, in the words that Puppet's operators know. */
#pragma once

#include "apply/outcome.h"

/* What the step changed or would change. */
void narrate_changes(Run *run, const Step *step);
void narrate_refresh(Run *run, const Step *step, size_t events, bool really);
void narrate_counts(Run *run, const Outcome *outcome);
void narrate_end(Run *run, const Outcome *outcome, bool dry_run, int64_t duration_ms);
