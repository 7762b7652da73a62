/* The options that `agent apply` shares with `puppet apply`. */
#pragma once

#include "apply/job.h"
#include "cli/command.h"

extern const Option apply_options_of_puppet[];

/* Follows --logdest and --color. */
int apply_options_direct_log(Run *run, const Args *args);
/* Follows the options for tags, diffs and a dry run. */
void apply_options_fill(Run *run, const Args *args, Job *job);
