#pragma once

#include "apply/outcome.h"
#include "cli/command.h"

/* How `agent apply` exits after this outcome, given --detailed-exitcodes and --fail-on-change. */
int apply_exit_status(const Args *args, const Outcome *outcome);
bool apply_exit_is_detailed(const Args *args);
