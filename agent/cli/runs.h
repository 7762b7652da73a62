/* For the commands that show one run of the history. */
#pragma once

#include "cli/command.h"
#include "state/requests/history.h"

/* The run that the operand names, or else the latest: EXIT_OK. Anything else is what the command returns. */
int runs_find_named(Run *run, const Args *args, State **ret_state, RunRecord *ret_record);
/* Its classes or its manifest, for people. It is not yet safe to print. */
Str runs_subject(Run *run, const RunRecord *record);
