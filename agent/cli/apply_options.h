/* The options that `agent apply` shares with `puppet apply`. */
#pragma once

#include "apply/job.h"
#include "cli/command.h"

extern const Option apply_options_of_puppet[];

/* Makes the job of the arguments, and directs the log as they and puppet.conf say. */
int apply_options_job(Run *run, const Args *args, Job *ret_job);
/* Runs it, and prints the summary if that is asked for. *ret_status is as apply_exit_status gives it, except
 * that a failed step counts only with --detailed-exitcodes if `is_lenient`. */
Outcome apply_options_run(Run *run, const Args *args, const Job *job, bool is_lenient, int *ret_status);
