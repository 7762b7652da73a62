/* `agent apply --rehearse`. */
#pragma once

#include "cli/inputs.h"

/* --rehearse and --stand-in, for the apply command's table. */
extern const Option rehearse_options[];

/* Rehearses the job and reports, honouring apply's --json, --junit, --fail-on-change and
 * --detailed-exitcodes. Returns as a command's main does. */
int rehearse_main(Run *run, const Args *args, const Job *job);
