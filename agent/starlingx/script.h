/* What StarlingX's puppet-manifest-apply.sh does around a run: locks, staging, logs and the verdict. */
#pragma once

#include "config/config.h"
#include "starlingx/staging.h"

typedef enum ScriptVerdict {
    SCRIPT_DONE,
    SCRIPT_HAD_ERRORS, /* The run ended in order, and its log has errors. */
    SCRIPT_CRASHED,
} ScriptVerdict;

typedef struct Script Script;

/* Takes the script's lock, for as long as `run` lasts, opens the log and stages the data. */
int script_prepare(Run *run, const ScriptCall *call, Script **ret_script);
/* The job that applies the call's manifest, once the data is staged. */
Job script_job(Run *run, const Config *config, const ScriptCall *call);
/* Applies the manifest in a child process, so that even its death gets a verdict. */
ScriptVerdict script_apply(Run *run, Script *script, const Config *config);
const char *script_log_path(const Script *script);

/* For a job that takes the script's place (see staging_call_of_job): takes the script's lock, for as long as
 * `run` lasts, and stages the data. Like the script, call it before taking the run lock. */
int script_stage_for_job(Run *run, const Job *job);
/* The same in two parts, for several jobs under one run lock: the first before that is taken, and the second
 * for each job. */
int script_lock_for_jobs(Run *run, const Config *config);
int script_stage_locked(Run *run, const Job *job);
