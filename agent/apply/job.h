/* One run, from its inputs to its record: lock, compile, validate, apply, record, settle the alarm.
 * A manual apply and the daemon's worker both come through here. */
#pragma once

#include "apply/outcome.h"
#include "request/request.h"

typedef struct Job {
    const Config *config;
    Request request;
    bool unrecorded;     /* Really applies, with no lock, history, journal or alarm: for a rehearsal. */
    bool keeps_deferred; /* For a catalog that is only printed. */
    bool show_diffs;
    bool rollback_on_failure;
    bool starlingx; /* Behave as StarlingX's patched Puppet does, even with no platform.conf. */
    /* If not NULL, nothing is applied: the steps with these paths (Step.path, masked) count as changed, and
     * what subscribes to them is refreshed. For a rollback. */
    const StrList *changed_steps;
    /* Refreshed too, whatever they subscribe to by now. */
    StrList due_steps;
    /* Of those subscribers, the steps that are applied too: services that a refresh may have left down. */
    StrList mended_steps;
} Job;

/* Logs as it goes, errors too. Every failure, even one to start, is in the outcome.
 * After SIGTERM or SIGINT the current step ends, the rest are skipped, and the run fails. */
Outcome job_run(Run *run, const Job *job);

/* Compiles the job's catalog and no more. `errors` is as in CompileInput. */
int job_compile(Run *run, const Job *job, ErrorList *errors, Site **ret_site, Catalog **ret_catalog);
