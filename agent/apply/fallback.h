/* Hands a whole run to the installed Puppet, when it needs something unsupported and agent.conf allows it. */
#pragma once

#include "apply/outcome.h"
#include "request/request.h"

/* The run's error says what is unsupported. Nothing may have changed yet. Puppet's output goes to the log. */
int fallback_run(Run *run, const Config *config, const Request *request, Outcome *outcome);
