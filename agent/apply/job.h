/* A request on its way from its inputs to its record: lock, compile, prepare, walk, record, settle the alarm.
 * Whatever applies a request comes through job_run. */
#pragma once

#include "apply/aftermath.h"
#include "apply/agenda.h"
#include "apply/overseer.h"
#include "apply/trail.h"

/* A request, and how this process is to run it. */
typedef struct Job {
    const Config *config;
    Request request;
    /* What run_settings_load gave for the request; or NULL, and then the run reads the settings itself. */
    const PuppetConf *conf;
    bool unrecorded;     /* Really applies, with no lock, history, journal or alarm: for a rehearsal. */
    bool keeps_deferred; /* For a catalog that is only printed. */
    bool show_diffs;
    bool is_noop_run;        /* A dry run by Puppet's `noop`, which runs its commands and leaves a summary. */
    bool takes_exempt_steps; /* If that has steps with `noop => false`, it becomes a real run of those. */
    const Hash **ret_summary; /* Or NULL. It gets last_run_summary's, if the setting `summarize` is on. */
    bool *ret_command_failed; /* Or NULL. Whether the `prerun_command` or the `postrun_command` did. */
    bool is_quiet;            /* The run is only a means, as for a rollback, and is not announced. */
    bool omits_timing;        /* Its log is to be the same on hosts that have the same to do. */
    bool starlingx;           /* Behave as StarlingX's patched Puppet does, even with no platform.conf. */
    bool is_apply_script; /* It is to end as it would under Puppet, so by default a mismatch only warns. */
    bool has_stand_ins;   /* Some programs only pretend, so a mismatch says nothing and only warns. */
    /* Or NULL. Called when a step of a recorded run has failed, after the walk and before the run's end is
     * recorded. It may take classes out of place in the outcome. */
    int (*after_failure)(Run *run, Agenda *agenda, Trail *trail, Outcome *outcome);
    /* Or NULL. Called when a run has succeeded so far, before its end is recorded. It may fail the run. */
    int (*last_check)(Run *run, const void *context);
    const void *context;
    const Overseer *overseer;   /* Or NULL. If it sees turns, the run is never handed to Puppet. */
    const Aftermath *aftermath; /* Or NULL. Of the rollback that this run follows. */
} Job;

/* Logs as it goes, errors too. Every failure, even one to start, is in the outcome.
 * After SIGTERM or SIGINT the current step ends, the rest are skipped, and the run fails. */
Outcome job_run(Run *run, const Job *job);

/* Makes it follow the settings that govern a run, as job_run does first. Fails if they forbid the run. */
int job_follow_settings(Run *run, Job *job);
/* Compiles the job's catalog and no more. */
int job_compile(Run *run, const Job *job, Site **ret_site, Catalog **ret_catalog);
/* Compiles it and makes it ready for a walk. The agenda's host has no writer yet. `state` may be NULL. */
int job_prepare(Run *run, const Job *job, State *state, Agenda **ret_agenda);
