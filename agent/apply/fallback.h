/* Hands a whole run to the installed Puppet, when it needs something unsupported and agent.conf allows it. */
#pragma once

#include "apply/job.h"

/* The run's error says what is unsupported. Nothing may have changed yet. Puppet's output goes to the log. */
int fallback_run(Run *run, const Job *job, Outcome *outcome);
