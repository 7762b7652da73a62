/* Hands a whole run to the installed Puppet, when it needs something unsupported and agent.conf allows it. */
#pragma once

#include "apply/outcome.h"
#include "request/request.h"

/* Where a dry run must do less than Puppet's `--noop`. */
typedef struct FallbackTerms {
    bool leaves_no_traces; /* The commands of puppet.conf are not run, and no report is made. */
    bool takes_no_step;    /* Not even one with `noop => false`. */
} FallbackTerms;

/* The run's error says what is unsupported. Nothing may have changed yet. Puppet's output goes to the log.
 * Even on failure `ret_summary` gets the text of Puppet's last_run_summary.yaml, if it left one. */
int fallback_run(Run *run, const Config *config, const Request *request, FallbackTerms terms,
                 Outcome *outcome, Str *ret_summary);
